// The code in which threads meet, for ThreadSanitizer to watch.
#include <thread>

#include "mpi/support/operators.hpp"
#include "transport/node_clock.hpp"

namespace repencil::test {
namespace {

using enum Kind;

// ThreadSanitizer sees one process, so two threads stand for two ranks.
TEST(Signalling, AClockOrdersPlainStoresBothWays) {
  std::array<std::array<std::int64_t, core::NodeClock::header_size>, 2> headers{};
  core::NodeClock sender({headers[0].data(), headers[1].data()}, 0);
  core::NodeClock receiver({headers[0].data(), headers[1].data()}, 1);
  constexpr int turns = 500;
  std::array<int, 2> slots{};
  std::jthread sending([&] {
    for (int tick = 0; tick < turns; ++tick) {
      while (!sender.has_reached(1, tick - 1)) std::this_thread::yield();
      slots[tick % 2] = tick;
      sender.publish(core::NodeClock::stages, tick + 1);
    }
  });
  for (int tick = 0; tick < turns; ++tick) {
    while (!receiver.has_reached(0, tick + 1)) std::this_thread::yield();
    EXPECT_EQ(slots[tick % 2], tick);
    receiver.publish(core::NodeClock::stages, tick + 1);
  }
}

TEST(Team, SharesEveryJobWithoutARace) {
  const Shape shape{18, 16, 20};
  const Layout bricks = slabs(shape, 1, {.ghosts = {2, 1, 2}});
  for (const char* transport : {"auto", "p2p"}) {
    const Options options{.transport = transport, .threads = 3, .tile_bytes = 4096};
    check_fft({.shape = shape, .transform = {{dct2, fft, rfft}}, .in_place = true, .options = options});
    check_fft({.shape = {67, 3, 9},
               .transform = {.kinds = {fft}, .modes = {20, 3, 6}, .fields = 2},
               .options = options});
    check_multiplier({.shape = shape, .field = bricks, .options = options}, false, weight);
    check_redistribution({real64, bricks, slabs(shape, 2, {.order = {2, 1, 0}})}, options);
    check_halo({real64, bricks, {{true}}}, options);
  }
}

class Callers : public testing::Test {
 protected:
  void SetUp() override {
    int level = 0;
    MPI_Query_thread(&level);
    if (level < MPI_THREAD_MULTIPLE)
      GTEST_SKIP() << "this needs MPI_THREAD_MULTIPLE, which TEST_THREAD_MULTIPLE asks for";
  }
};

TEST_F(Callers, EachThreadMayRunItsOwnPlansAndCollectives) {
  const FftCase test{{6, 5, 4}};
  const Batch values = random_batch(test.shape, true);
  const Batch spectra = reference_forward(values, test.transform);
  std::vector<std::jthread> threads;
  for (const char* transport : {"auto", "auto", "p2p"}) {
    threads.emplace_back([&, transport, comm = Communicator::world().duplicate()] {
      for (int plans = 0; plans < 3; ++plans) {
        Plan plan(comm, test.problem(), {.transport = transport, .timeout = 600});
        Mirror in(plan.input_layout(), complex128), out(plan.output_layout(), complex128);
        for (int turn = 0; turn < 20; ++turn) {
          in.set(values);
          out.set(values);
          Request request = plan.start(Direction::forward, in, out);
          EXPECT_EQ(comm.start().allreduce(turn, sum).wait(), turn * comm.size());
          request.wait();
          out.expect_near(spectra);
        }
        plan.close();
      }
    });
  }
}

// Windows are freed by the next plan of the same ranks, whichever thread makes it.
TEST_F(Callers, ThreadsMayMakeAndDropPlansWithWindows) {
  const FftCase test{{6, 5, 4}};
  const Batch values = random_batch(test.shape, true);
  const Batch spectra = reference_forward(values, test.transform);
  const Options tuned =
      with({{"effort", "measure"}, {"tune_iterations", "1"}, {"tune_transports", "p2p,rma"}});
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, thread, comm = Communicator::world().duplicate()] {
      for (int plans = 0; plans < (thread == 0 ? 2 : 8); ++plans) {
        Plan plan(comm, test.problem(), thread == 0 ? tuned : Options{.transport = "rma"});
        Mirror in(plan.input_layout(), complex128), out(plan.output_layout(), complex128);
        in.set(values);
        forward(plan, in, out);
        out.expect_near(spectra);
        if (plans % 2 == 1) plan.close();
      }
    });
  }
}

}  // namespace
}  // namespace repencil::test
