// What a plan asks of MPI and of the system stays small, whatever the size of the job.
#include <fstream>

#include "spy.hpp"

namespace repencil::test {
namespace {

class Cluster : public testing::Test {
 protected:
  void SetUp() override {
    if (world_size() < 4) GTEST_SKIP() << "this runs on four ranks";
    spy = {};
  }
};

TEST_F(Cluster, APlanIsMadeInAFewCollectiveCalls) {
  for (const char* nodes : {"auto", "2"}) {
    FftCase{{4, 4}}.plan().close();  // Frees what earlier tests have left.
    spy = {};
    const Plan plan = FftCase{.shape = {8, 8, 8}, .options = with({{"ranks_per_node", nodes}})}.plan();
    EXPECT_EQ(spy.communicators, 2);
    EXPECT_EQ(spy.collectives, 6);
  }
}

TEST_F(Cluster, TwoNodesExchangeOneMessageUnlessItIsLargeEnoughToShareOut) {
  for (const auto& [side, messages] : {std::pair{16, 2}, {64, 4}}) {
    const FftCase test{
        .shape = {side, side, side},
        .options = with({{"ranks_per_node", "2"}, {"choice", "aggregate=on forward=shared+p2p/1"}})};
    Plan plan = test.plan();
    const Mirror field(plan.input_layout(), complex128);
    const Mirror spectrum(plan.output_layout(), complex128);
    spy = {};
    forward(plan, field, spectrum);
    EXPECT_EQ(Communicator::world().allreduce(spy.starts, sum), 2 * messages) << "sends and receives";
    check_fft(plan, test);
  }
}

TEST_F(Cluster, APreviewCountsTheMessagesThatARunSends) {
  for (const char* choice : {"aggregate=on", "aggregate=off", "aggregate=on forward=shared+p2p/7",
                             "aggregate=off forward=shared+p2p/7", "rounds=3 aggregate=off"}) {
    const FftCase test{.shape = {32, 32, 8}, .options = with({{"ranks_per_node", "2"}, {"choice", choice}})};
    Plan plan = test.plan();
    const Mirror field(plan.input_layout(), complex128);
    const Mirror spectrum(plan.output_layout(), complex128);
    spy = {};
    forward(plan, field, spectrum);
    const int starts = Communicator::world().allreduce(spy.starts, sum);
    const Preview expected = detail::preview_summary(test.problem(), world_size(), test.options);
    EXPECT_EQ(starts, 4 * expected.node_messages) << choice;
    EXPECT_EQ(expected.node_bytes, expected.local_bytes) << "half of what two ranks hold";
  }
}

TEST_F(Cluster, AHaloCanTellOnlyItsNeighboursOfAnError) {
  const HaloProblem problem{complex128, slabs({8, 3}, 0, {.ghosts = {1, 1}}), {{false, true}}};
  const Batch values = random_batch({8, 3}, true);
  for (const char* transport : {"auto", "p2p", "datatype"}) {
    Plan plan(MPI_COMM_WORLD, problem, with({{"halo_check", "Neighbors"}, {"transport", transport}}));
    Mirror array(problem.layout, complex128);
    array.set(values);
    const Buffer null{};
    const Buffers given = world_rank() == 0 ? Buffers(&null, 1) : Buffers(array);
    const auto fill = [&] { plan.start(Direction::forward, given, given).wait(); };
    spy = {};
    if (world_rank() <= 1) {
      expect_local_error(fill, ErrorCode::invalid_argument, "rank 0: the array is null");
      array.expect_exactly(values);
    } else {
      fill();
      array.expect(filled(problem, values));
    }
    forward(plan, array, array);
    array.expect(filled(problem, values));
    EXPECT_EQ(spy.collectives, 0);
  }
}

TEST_F(Cluster, NeighboursInDifferentCallsOfAHaloAreNamed) {
  const HaloProblem problem{complex128, slabs({8, 3}, 0, {.ghosts = {1, 1}}), {{true}}};
  Plan plan(MPI_COMM_WORLD, problem, with({{"halo_check", "neighbours"}}));
  const Mirror array(problem.layout, complex128);
  expect_local_error([&] { (world_rank() % 2 == 0 ? forward : backward)(plan, array, array); },
                     ErrorCode::misuse, "is in accumulate");
  MPI_Barrier(MPI_COMM_WORLD);
}

TEST_F(Cluster, ATimeOutSendsAFewMessagesForEachRank) {
  Plan plan = FftCase{.shape = {8, 8}, .options = with({{"timeout", "1"}})}.plan();
  const Mirror field(plan.input_layout(), complex128);
  const Mirror spectrum(plan.output_layout(), complex128);
  spy = {};
  if (!is_last())
    expect_local_error([&] { forward(plan, field, spectrum); }, ErrorCode::timed_out, last_rank());
  EXPECT_LE(Communicator::world().allreduce(spy.notes, sum), 3 * world_size());
}

/// Of this process, with what it maps of other ranks.
std::int64_t mapped_bytes() {
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * getpagesize();
}

TEST_F(Cluster, PlansThatShareAWorkspaceHoldOnlyTheLargest) {
  const auto added_by_four_plans = [](const char* name) {
    const std::int64_t before = mapped_bytes();
    std::vector<Plan> plans;
    for (const int planes : {104, 112, 128, 120})
      plans.push_back(
          FftCase{.shape = {planes, 128, 256}, .options = with({{"shared_workspace", name}})}.plan());
    return mapped_bytes() - before;
  };
  EXPECT_LT(2 * added_by_four_plans("solver"), added_by_four_plans("auto"));
}

}  // namespace
}  // namespace repencil::test
