// With a timeout, a rank that does not arrive is named, and one that is only slow is no error.
#include <chrono>
#include <thread>

#include "mpi/support/checks.hpp"

namespace repencil::test {
namespace {

using namespace std::chrono_literals;

class Timeout : public testing::Test {
 protected:
  void SetUp() override {
    if (world_size() == 1) GTEST_SKIP() << "one rank waits for nobody";
    test_.options.timeout = 0.3;
  }

  using Call = std::function<void(Plan&, const Mirror& in, const Mirror& out)>;

  /// All ranks but the last make the call, and the last makes it once they have given up.
  void expect_last_to_be_named(const Call& call) {
    Plan plan = test_.plan();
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
  Plan plan = test_.plan();
  if (!is_last())
    expect_local_error([&] { plan.close(); }, ErrorCode::timed_out, "waiting for " + last_rank());
  MPI_Barrier(MPI_COMM_WORLD);
}

TEST_F(Timeout, CountsNeitherTheCallersOwnWorkNorEarlierWaits) {
  test_.options.timeout = 2;
  Plan plan = test_.plan();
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

}  // namespace
}  // namespace repencil::test
