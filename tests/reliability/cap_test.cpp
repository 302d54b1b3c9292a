// A plan keeps the cap on its workspace, or names the least that it needs.
#include "mpi/support/checks.hpp"

namespace repencil::test {
namespace {

std::int64_t workspace_of(const Plan& plan) {
  return Communicator::world().allreduce(plan.report().workspace_bytes, max);
}

class Cap : public testing::Test {
 protected:
  void SetUp() override {
    if (world_size() == 1) GTEST_SKIP() << "this needs several ranks";
  }

  FftCase test_{{16 * world_size(), 16 * world_size(), 6}};
};

TEST_F(Cap, TheLeastThatIsNamedCanBeMetAndLessCannot) {
  for (const char* nodes : {"auto", "2"}) {
    test_.options = with({{"ranks_per_node", nodes}});
    const std::int64_t usual = workspace_of(test_.plan());
    const std::int64_t least = least_workspace(test_.problem(), test_.options);
    EXPECT_LT(least, usual);
    for (const std::int64_t cap : {least, (least + usual) / 2, usual}) {
      test_.options.workspace = cap;
      Plan plan = test_.plan();
      EXPECT_LE(workspace_of(plan), cap);
      EXPECT_EQ(plan.report().choice.find("rounds") == std::string::npos, cap == usual);
      check_fft(plan, test_);
    }
    test_.options.workspace = least - 1;
    expect_error([&] { test_.plan(); }, {"workspace", "at least " + std::to_string(least)});
  }
}

TEST_F(Cap, CallsThatNeedMoreAreRefusedAndThePlanStaysUsable) {
  test_.options.workspace = least_workspace(test_.problem(), test_.options);
  Plan plan = test_.plan();
  const Mirror field(plan.input_layout(), complex128);
  expect_error([&] { forward(plan, field, field); }, {"in place", "workspace"});
  const Operator multiplier{.form = Operator::Form::complex_multiplier, .multiplier = field.data()};
  expect_error([&] { plan.apply(field, field, multiplier); }, {"apply", "workspace"});
  check_fft(plan, test_);
}

TEST_F(Cap, ItHoldsForTunedAndPinnedChoices) {
  const std::int64_t cap = (least_workspace(test_.problem(), test_.options) + workspace_of(test_.plan())) / 2;
  for (const Options& options : {with({{"effort", "measure"},
                                       {"tune_iterations", "1"},
                                       {"tune_transports", "shared,p2p"},
                                       {"chunks", "2"}}),
                                 with({{"choice", "forward=p2p/2 backward=p2p/2"}})}) {
    test_.options = options;
    test_.options.workspace = cap;
    Plan plan = test_.plan();
    EXPECT_LE(workspace_of(plan), cap);
    check_fft(plan, test_);
  }
}

TEST_F(Cap, ARedistributionRunsInRounds) {
  const Shape shape{8 * world_size(), 12, 10};
  const RedistributionProblem move{real64, slabs(shape, 0), slabs(shape, 2, {.order = {2, 1, 0}}), 2};
  Options capped = options();
  capped.workspace = least_workspace(move, capped);
  EXPECT_LT(*capped.workspace, workspace_of(Plan(MPI_COMM_WORLD, move, options())));
  check_redistribution(move, capped);
}

}  // namespace
}  // namespace repencil::test
