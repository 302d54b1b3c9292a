// Odd jobs take time and memory in proportion to their arrays.
#include <malloc.h>

#include "mpi/support/checks.hpp"

namespace repencil::test {
namespace {

std::int64_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
}

TEST(Scale, ALongPrimeTakesAFewTimesItsLineAndReportsThat) {
  if (world_size() > 1) GTEST_SKIP() << "this needs one rank";
  // The sanitizers' builds have one instruction set, and a line alone would take a whole vector of lines.
  if (system_info().instruction_sets.back().starts_with("avx")) GTEST_SKIP() << "this needs narrow vectors";
  const FftCase test{{1'000'003}};
  const std::int64_t line_bytes = test.shape[0] * complex128.bytes;
  const std::int64_t before = heap_bytes();
  Plan plan = test.plan();
  const std::int64_t reported = plan.report().workspace_bytes;
  EXPECT_GT(reported, 4 * line_bytes);
  EXPECT_LT(reported, 24 * line_bytes);
  EXPECT_LT(heap_bytes() - before, reported + line_bytes);
  check_fft(plan, test);
}

TEST(Scale, LongPrimesOfEveryKindAreRight) {
  for (const Kind kind :
       {Kind::fft, Kind::rfft, Kind::dct1, Kind::dct2, Kind::dst4, Kind::r2hc, Kind::hc2r, Kind::dht}) {
    check_fft({.shape = {3, 32'771},
               .transform = {.kinds = {Kind::none, kind}},
               .single = kind == Kind::dct2,
               .options = with({{"threads", "2"}})});
  }
}

TEST(Scale, TablesThatCannotFitAreRefusedBeforeTheyAreMade) {
  expect_error(
      [] {
        FftCase{.shape = {134'217'689}, .options = with({{"threads", "1024"}})}.plan();
      },
      {"memory"});
}

TEST(Scale, GhostsOfManyPeriodsTakeASmallPlan) {
  for (const auto& [shape, ghosts] : {std::pair{Index::filled(8, 1), 3}, {Shape{2, 2, 2}, 128}}) {
    const Layout layout = slabs(shape, 0, {.ghosts = Index::filled(shape.size(), ghosts)});
    const std::int64_t before = heap_bytes();
    Halo<std::int8_t> halo(MPI_COMM_WORLD, layout, {{true}});
    EXPECT_LT(heap_bytes() - before, 16 << 20);

    std::vector<std::int8_t> cells(layout.size());
    each_cell(layout.box(), [&](const Index& cell) { cells[layout.offset(cell)] = 1; });
    halo.fill(cells.data());
    EXPECT_EQ(std::ranges::count(cells, 1), layout.size());
  }
}

}  // namespace
}  // namespace repencil::test
