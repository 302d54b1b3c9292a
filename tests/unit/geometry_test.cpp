// Layouts, grids and the routes that the planner takes.
#include <gtest/gtest.h>

#include <repencil/error.hpp>
#include <repencil/report.hpp>

#include "geometry/box_list.hpp"
#include "plan/build.hpp"

namespace repencil::test {
namespace {

template <class Call>
void expect_refused(Call call, const std::string& words) {
  try {
    call();
    ADD_FAILURE() << "accepted, but expected: " << words;
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
  }
}

Preview complex_preview(const Shape& shape, int ranks, const Transform& transform = {}) {
  const Element element = Element::of<std::complex<double>>();
  return preview({element, element, shape, transform}, ranks);
}

TEST(Geometry, StridesFollowOrderGhostsAndPadding) {
  const Layout layout({10, 10}, {{2, 3}, {6, 8}}, {.ghosts = {1, 2}, .order = {1, 0}, .padding = {3, 0}});
  EXPECT_EQ(layout.strides(), (Index{1, 9}));
  EXPECT_EQ(layout.size(), 81);
  EXPECT_EQ(layout.offset({2, 3}), 19);
  EXPECT_EQ(layout.transposed({1, 0}).offset({7, 4}), layout.offset({4, 7}));
  EXPECT_EQ(layout.transposed({1, 0}).order(), (Index{0, 1}));
}

TEST(Geometry, FaultyLayoutsAreNamed) {
  const Box box{{0, 0}, {4, 4}};
  expect_refused([] { Layout({8}, {{-2}, {6}}).validate(); }, "indices start at 0");
  expect_refused([] { Layout({1, 1, 1, 1, 1, 1, 1, 1, 1, 1}, {}).validate(); }, "1 to 8 axes");
  expect_refused([] { Layout({1LL << 40, 1LL << 40}, {}).validate(); }, "too large");
  expect_refused([&] { Layout({4, 4}, box, {.order = {0, 0}}).validate(); }, "each axis");
  expect_refused([&] { Layout({4, 4}, box, {.strides = {3, 1}}).validate(); }, "share memory");
  expect_refused([&] { Layout({4, 4}, box, {.ghosts = {1}}).validate(); }, "an entry for each");
}

TEST(Geometry, GhostsOfManyPeriodsAreRefused) {
  const Layout layout({2}, {{0}, {2}}, {.ghosts = {1000000000}});
  expect_refused(
      [&] {
        core::make_job(HaloProblem{Element::of<char>(), layout, {.periodic = {true}}});
      },
      "64 times");
}

TEST(Geometry, TheScaleOfAHugeTransformDoesNotOverflow) {
  const Element element = Element::of<std::complex<float>>();
  core::Job job = core::make_job(FftProblem{element, element, Shape{1536, 1536, 1536}, {}});
  job.set_nodes({2, 2});
  const core::ExchangeConfig config{"shared", "p2p"};
  const core::Schedule schedule = core::build(job, {.configs = {{{config}, {config}}}}, 0);
  EXPECT_EQ(schedule.program(core::Operation::backward).stages.back().transforms.back().scale,
            1 / 3623878656.0);
}

TEST(Geometry, AGapIsNamedByACell) {
  const core::BoxList boxes({4, 4}, {0, 0, 4, 2, 0, 2, 3, 4, 3, 2, 4, 3});
  expect_refused([&] { boxes.check_cover("the layout"); }, "cell (3, 3)");
}

TEST(Geometry, SlabsTakeTwoStagesAndPencilsThree) {
  EXPECT_EQ(complex_preview({256, 256, 256}, 16).report.stages.size(), 2U);
  const Report pencils = complex_preview({256, 256, 256}, 1024).report;
  ASSERT_EQ(pencils.stages.size(), 3U);
  EXPECT_EQ(pencils.stages[0].messages, 31) << "an exchange stays within a row of the grid";
  EXPECT_EQ(pencils.stages[1].messages, 31);
}

TEST(Geometry, AnUntransformedAxisIsCutFirst) {
  const Report report = complex_preview({64, 64, 8}, 4, {.kinds = {Kind::fft, Kind::fft, Kind::none}}).report;
  ASSERT_EQ(report.stages.size(), 1U);
  EXPECT_EQ(report.stages[0].box.shape(), (Shape{64, 64, 2}));
}

TEST(Geometry, SlabsNeedOneArrayOfWorkspace) {
  const double local_bytes = 16.0 * 256 * 256 * 128;
  EXPECT_LE(complex_preview({256, 256, 256}, 2).report.workspace_bytes, 1.1 * local_bytes);
}

}  // namespace
}  // namespace repencil::test
