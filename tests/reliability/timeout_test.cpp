// With a timeout, a rank that does not arrive is named, and one that is only slow is no error.
#include <chrono>
#include <thread>

#include "calls.hpp"

namespace repencil::test {
namespace {

using namespace std::chrono_literals;

class Timeout : public testing::Test {
 protected:
  void SetUp() override {
    if (world_size() == 1) GTEST_SKIP() << "this needs several ranks";
    test_.options.timeout = 0.3;
  }

  using Call = std::function<void(Plan&, const Mirror& in, const Mirror& out)>;

  /// The limit holds for planning too.
  Plan planned_together() const {
    MPI_Barrier(MPI_COMM_WORLD);
    return test_.plan();
  }

  /// All ranks but the last make the call, and the last makes it once they have given up.
  void expect_last_to_be_named(const Call& call) {
    Plan plan = planned_together();
    const Mirror in(plan.input_layout(), complex128);
    const Mirror out(plan.output_layout(), complex128);
    if (!is_last()) {
      expect_local_error([&] { call(plan, in, out); }, ErrorCode::timed_out,
                         "0.3 s passed waiting for " + last_rank() + ";");
    }
    MPI_Barrier(MPI_COMM_WORLD);
    // The others may have sent all that one call needs.
    const auto twice = [&] { forward(plan, in, out), forward(plan, in, out); };
    if (is_last()) expect_local_error(twice, ErrorCode::timed_out, "0.3 s passed");
    expect_local_error(twice, ErrorCode::misuse, "closed");
    plan.close();
    check_fft({{4, 5, 6}});
  }

  FftCase test_{{8, 9, 6}};
};

TEST_F(Timeout, NamesTheAbsentRankOnEveryTransport) {
  for (const char* transport : {"auto", "p2p", "alltoall", "datatype", "rma"}) {
    SCOPED_TRACE(transport);
    test_.options.transport = transport;
    expect_last_to_be_named(forward);
  }
}

TEST_F(Timeout, NamesItWithoutChecksAndNotTheRanksThatWaitForIt) {
  test_.options.check = false;
  test_.transform.grid = grid_over(2, 3);
  expect_last_to_be_named(forward);
}

TEST_F(Timeout, EndsALoopOfTests) {
  expect_last_to_be_named([](Plan& plan, const Mirror& in, const Mirror& out) {
    for (Request request = plan.start(Direction::forward, in, out); !request.test();)
      std::this_thread::sleep_for(1ms);
  });
}

TEST_F(Timeout, EndsAClose) {
  Plan plan = planned_together();
  if (!is_last())
    expect_local_error([&] { plan.close(); }, ErrorCode::timed_out, "waiting for " + last_rank());
  MPI_Barrier(MPI_COMM_WORLD);
}

TEST_F(Timeout, CountsNeitherTheCallersOwnWorkNorEarlierWaits) {
  test_.options.timeout = 2;
  Plan plan = planned_together();
  const Batch values = random_batch(test_.shape, true);
  Mirror in(plan.input_layout(), complex128);
  const Mirror out(plan.output_layout(), complex128);
  in.set(values);
  Request request = plan.start(Direction::forward, in, out);
  std::this_thread::sleep_for(2100ms);
  request.wait();
  for (int turn = 0; turn < 5; ++turn) {
    if (is_last()) std::this_thread::sleep_for(450ms);
    forward(plan, in, out);
  }
  out.expect_near(reference_forward(values, test_.transform));
  plan.close();
}

TEST_F(Timeout, OfAPlanCoversItsMaking) {
  const Communicator comm = Communicator::world().duplicate();
  const auto make = [&] { Plan(comm, test_.problem(), test_.options); };
  if (!is_last()) expect_local_error(make, ErrorCode::timed_out, "for " + last_rank() + "; plan creation");
  MPI_Barrier(MPI_COMM_WORLD);
  if (is_last()) expect_local_error(make, ErrorCode::timed_out, "for " + last_rank());
}

using TimeoutOfACommunicator = EveryCall;

TEST_F(TimeoutOfACommunicator, EndsEveryCallAndThenRefusesTheCommunicator) {
  for (const Call& call : calls_) {
    SCOPED_TRACE(call.name);
    Communicator comm = Communicator::world().duplicate();
    comm.set_timeout(0.1);
    const auto make = [&] { call.make(comm); };
    if (!is_last()) expect_local_error(make, ErrorCode::timed_out, "for " + last_rank() + "; " + call.name);
    MPI_Barrier(MPI_COMM_WORLD);
    if (is_last()) expect_local_error(make, ErrorCode::timed_out, "for " + last_rank());
    expect_local_error(make, ErrorCode::misuse, "its timeout passed");
  }
  for (const Call& call : calls_) call.make(MPI_COMM_WORLD);
}

TEST_F(TimeoutOfACommunicator, EndsRequestsAndCallsWithoutChecks) {
  for (const int form : {0, 1, 2}) {
    Communicator comm = Communicator::world().duplicate();
    comm.set_checks(form == 0);
    comm.start().barrier().wait();
    comm.set_timeout(0.1);
    const auto make = [&] { form == 1 ? comm.allreduce(1, sum) : comm.start().allreduce(1, sum).wait(); };
    if (!is_last()) expect_local_error(make, ErrorCode::timed_out, "for " + last_rank());
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

TEST_F(TimeoutOfACommunicator, IsInheritedAndHarmlessWhenAllArrive) {
  Communicator comm = Communicator::world().duplicate();
  EXPECT_EQ(comm.timeout(), HUGE_VAL);
  expect_local_error([&] { comm.set_timeout(0); }, ErrorCode::invalid_argument, "positive");
  comm.set_timeout(600);
  EXPECT_EQ(comm.split(0).timeout(), 600);
  EXPECT_EQ(Communicator::wrap(comm).timeout(), 600);
  for (const Call& call : calls_) call.make(comm);
}

TEST_F(TimeoutOfACommunicator, ComesFromTheVariableByDefault) {
  const Communicator comm = Communicator::world().duplicate();
  setenv("REPENCIL_TIMEOUT", "0.1", 1);
  if (!is_last()) expect_local_error([&] { npy_info(comm, path_); }, ErrorCode::timed_out, "0.1 s");
  setenv("REPENCIL_TIMEOUT", is_last() ? "soon" : "600", 1);
  MPI_Barrier(MPI_COMM_WORLD);
  expect_error([&] { npy_info(MPI_COMM_WORLD, path_); }, {last_rank(), "soon"});
  unsetenv("REPENCIL_TIMEOUT");
}

}  // namespace
}  // namespace repencil::test
