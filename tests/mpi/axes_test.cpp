// `whole_axes` and `pencils` decide along which axes a transform is cut.
#include "mpi/support/call.hpp"

namespace repencil::test {
namespace {

using enum Kind;

/// The axes along which some box differs from the others.
Index cut_axes(const Decomposition& boxes) {
  Index result;
  const auto owns = [](const Box& box) { return !box.empty(); };
  for (int axis = 0; axis < std::find_if(boxes.begin(), boxes.end(), owns)->axes(); ++axis) {
    const auto starts_later = [&](const Box& box) { return owns(box) && box.lower[axis] > 0; };
    if (std::any_of(boxes.begin(), boxes.end(), starts_later)) result.push_back(axis);
  }
  return result;
}

void check_whole_axes(const FftCase& test) {
  SCOPED_TRACE(text(test));
  Plan plan = test.plan();
  for (const Layout& layout : {plan.input_layout(), plan.output_layout(), plan.operator_layout()}) {
    for (const std::int64_t axis : test.transform.whole_axes)
      EXPECT_TRUE(layout.box().empty() || layout.box().extent(axis) == layout.shape()[axis])
          << "axis " << axis;
  }
  check_fft(plan, test);
  check_call(plan, test, {Verb::product, 1, 1, Action::times({{}}), {}, {Action::times({{}})}});
}

TEST(WholeAxes, AVectorsComponentsStayOnOneRank) {
  FftCase test{{3, 16, 16, 16}, {.kinds = {none, fft, fft, rfft}, .grid = {1, 0, 1, 1}, .whole_axes = {0}}};
  for (const int ranks : {2, 3, 6, 12}) {
    for (const Decomposition& boxes : preview(test.problem(), ranks, options()).decompositions) {
      for (const Box& box : boxes) EXPECT_TRUE(box.empty() || box.extent(0) == 3) << ranks << " ranks";
    }
  }
  test.shape = {3, 5, 4, 4};
  check_whole_axes(test);
}

TEST(WholeAxes, AnyAxesMayBeNamed) {
  for (const Index& axes : {Index{0}, {1}, {2}, {2, 0}, {0, 1, 2}}) {
    check_whole_axes({{6, 7, 4}, {.kinds = {rfft}, .whole_axes = axes}});
    check_whole_axes({{4, 3, 5}, {.kinds = {dct2, none, fft}, .lengths = {7, 3, 5}, .whole_axes = axes}});
  }
}

TEST(WholeAxes, WhatCannotBeKeptIsRefused) {
  const auto refused = [](const FftCase& test, const std::string& word) {
    expect_error([&] { test.plan(); }, {"whole_axes", word});
  };
  const Shape shape{8, 8};
  refused({shape, {.kinds = {fft}, .whole_axes = {2}}}, "axis 2");
  refused({shape, {.kinds = {fft}, .whole_axes = {-1}}}, "-1");
  if (world_size() == 1) return;
  refused({shape, {.kinds = {fft}, .grid = {1, world_size()}, .whole_axes = {1}}}, "grid");
  refused({shape, {.kinds = {fft}, .whole_axes = {0}}, slabs(shape, 0)}, "axis 0");
  refused({shape, {.kinds = {fft}, .spectrum = slabs(shape, 1), .whole_axes = {1}}}, "axis 1");
  refused({shape, {.kinds = {fft}, .whole_axes = {is_last() ? 1 : 0}}}, last_rank());
}

TEST(Pencils, EveryStageIsCutAlongTwoAxesWhereSlabsWouldDo) {
  for (const Kind kind : {fft, rfft}) {
    for (const int ranks : {4, 6, 12}) {
      FftCase test{{24, 24, 24}, {{kind}}};
      EXPECT_EQ(preview(test.problem(), ranks, options()).decompositions.size(), 2);
      test.transform.pencils = true;
      const std::vector<Decomposition> stages = preview(test.problem(), ranks, options()).decompositions;
      EXPECT_EQ(stages.size(), 3) << ranks << " ranks";
      for (const Decomposition& boxes : stages) EXPECT_EQ(cut_axes(boxes).size(), 2) << ranks << " ranks";
    }
  }
}

TEST(Pencils, EveryCallIsRight) {
  for (const Kind kind : {fft, rfft}) {
    const FftCase test{{6, 8, 6}, {.kinds = {kind}, .modes = {4, 6, 6}, .fields = 2, .pencils = true}};
    check_fft(test);
    for (const Verb verb : all_verbs) check_calls(test, {{verb, 2, 1, Action::mix()}});
  }
  for (const Shape& shape : {Shape{12}, Shape{6, 5}, Shape{2, 1, 2}, Shape{3, 4, 2, 5}})
    check_fft({shape, {.kinds = {rfft}, .pencils = true}});
  check_whole_axes({{3, 6, 4, 4}, {.kinds = {none, fft, fft, rfft}, .whole_axes = {0}, .pencils = true}});
}

}  // namespace
}  // namespace repencil::test
