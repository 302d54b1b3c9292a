// Plans that run in rounds through a small workspace, and plans that share one.
#include "mpi/support/checks.hpp"

namespace repencil::test {
namespace {

using enum Kind;

TEST(Rounds, TransformsAndRedistributionsAreRight) {
  const Shape shape{12, 12, 6};
  for (const char* nodes : {"auto", "2"}) {
    const Options rounds = with({{"choice", "rounds=3"}, {"ranks_per_node", nodes}});
    check_fft({.shape = shape, .options = rounds});
    check_redistribution({real64, slabs(shape, 0), slabs(shape, 2, {.order = {2, 1, 0}}), 2}, rounds);
  }
}

TEST(Rounds, TheLeastCapIsKeptAndASmallerOneRefused) {
  const RedistributionProblem move{real64, slabs({12, 12, 64}, 0), slabs({12, 12, 64}, 1)};
  Options capped = options();
  const std::int64_t least = *(capped.workspace = least_workspace(move, capped));
  Plan plan(MPI_COMM_WORLD, move, capped);
  EXPECT_LE(plan.report().workspace_bytes, least);
  check_redistribution(plan, move);
  capped.workspace = least - 1;
  if (least > 0)
    expect_error([&] { Plan(MPI_COMM_WORLD, move, capped); }, {"at least " + std::to_string(least)});
}

TEST(SharedWorkspace, PlansTakeTurnsAlsoAfterItHasGrown) {
  for (const char* nodes : {"auto", "2"}) {
    const Options shared =
        with({{"shared_workspace", "Solver"}, {"ranks_per_node", nodes}, {"check", "off"}});
    const FftCase small{.shape = {6, 7, 8}, .options = shared};
    const FftCase large{
        .shape = {20, 18, 16}, .transform = {.kinds = {rfft}, .grid = grid_over(2, 3)}, .options = shared};
    Plan first = small.plan();
    check_fft(first, small);
    Plan second = large.plan();
    for (int turn = 0; turn < 3; ++turn) {
      check_fft(first, small);
      check_halo({real64, slabs({9, 8, 7}, 1, {.ghosts = {1, 2, 1}}), {{true}}}, shared);
      check_fft(second, large);
    }
    second.close();
    check_fft(first, small);
    first.close();
  }
}

TEST(SharedWorkspace, RanksMayDropEarlierPlansAtDifferentTimes) {
  const Options shared = with({{"shared_workspace", "solver"}, {"ranks_per_node", "2"}});
  std::optional<Plan> large = FftCase{.shape = {40, 40, 16}, .options = shared}.plan();
  if (world_rank() % 2 == 1) large.reset();
  check_fft({.shape = {20, 20, 16}, .options = shared});
}

TEST(SharedWorkspace, TwoCallsAtOnceAreRefused) {
  const FftCase test{.shape = {6, 7, 8}, .options = with({{"shared_workspace", "solver"}})};
  Plan first = test.plan();
  Plan second = test.plan();
  const Mirror in(first.input_layout(), complex128);
  const Mirror out(first.output_layout(), complex128);
  Request request = first.start(Direction::forward, in, out);
  expect_error([&] { forward(second, in, out); }, {"shared_workspace 'solver'", "wait"});
  expect_error([&] { test.plan(); }, {"shared_workspace 'solver'"});
  request.wait();
  check_fft(second, test);
}

}  // namespace
}  // namespace repencil::test
