// Calls in flight reach the GPU in one order on all ranks, however the hosts are timed. A fault is a hang.
#include <span>

#include "gpu/support.hpp"

namespace repencil::test {
namespace {

class GpuOrder : public OnGpu {
 protected:
  /// Calls `work` many times, with the ranks apart by chance.
  static void repeat(const std::function<void(int turn)>& work) {
    for (int turn = 0; turn < 60; ++turn) {
      dawdle();
      work(turn);
      gpu_synchronize(stream());
    }
  }

  static void dawdle() {
    static Dice dice(world_rank());
    if (dice.flip()) std::this_thread::sleep_for(std::chrono::microseconds(dice.roll(1, 1000)));
  }

  /// A transform with its arrays.
  struct Job {
    explicit Job(const Options& options) : test{.shape = {8, 8, 4}, .options = options} { field.set(values); }

    Request start() { return plan.start(Direction::forward, field, spectrum); }
    void expect_right() const { spectrum.expect_near(reference_forward(values, test.transform)); }

    FftCase test;
    Plan plan = test.plan();
    Batch values = random_batch(test.shape, true);
    Mirror field{plan.input_layout(), complex128};
    Mirror spectrum{plan.output_layout(), complex128};
  };

  /// A sum over the ranks on a communicator of its own.
  struct Sum {
    Sum() { comm.set_device_route(DeviceRoute::nccl); }

    auto start() { return comm.on(Device::cuda, stream()).start().allreduce(in.span, out.span, sum); }
    void expect_right() const { EXPECT_EQ(out.values(), std::vector{world_size()}); }

    Communicator comm = Communicator::world().duplicate();
    Remote<int> in{{1}};
    Remote<int> out{{0}};
  };

  /// Starts both, and waits for them in either order.
  template <class First, class Second>
  static void overlap(First& first, Second& second) {
    repeat([&](int turn) {
      auto earlier = first.start();
      dawdle();
      auto later = second.start();
      dawdle();
      if ((turn + world_rank()) % 2 == 0) later.wait();
      earlier.wait();
      if ((turn + world_rank()) % 2 == 1) later.wait();
    });
    first.expect_right();
    second.expect_right();
  }
};

TEST_F(GpuOrder, AnIpcRequestMayBeInFlightBeforeACallOfThisTransport) {
  Job ipc(with({{"transport", "ipc"}}));
  Job other(options());
  overlap(ipc, other);
}

TEST_F(GpuOrder, ARequestMayBeInFlightBeforeAndAfterAnNcclCollective) {
  Job job(options());
  Sum sum;
  overlap(job, sum);
  overlap(sum, job);
}

TEST_F(GpuOrder, NcclCollectivesMayBeInFlightOnTwoCommunicators) {
  Sum first;
  Sum second;
  overlap(first, second);
}

TEST_F(GpuOrder, IpcMayShareAPlanWithThisTransportWhereARankSendsItsNeighbourNothing) {
  const std::string way = "ipc+" + (pinned_transport() == "ipc" ? "p2p" : pinned_transport());
  // Each rank's rows go to the next rank alone.
  const Shape shape{2 * world_size(), 3};
  const auto rows_of = [&](int rank) { return Layout(shape, {{2 * rank, 0}, {2 * rank + 2, 3}}); };
  const RedistributionProblem shift{real64, rows_of(world_rank()),
                                    rows_of((world_rank() + 1) % world_size())};
  Plan plan(
      MPI_COMM_WORLD, shift,
      with({{"check", "off"}, {"ranks_per_node", "2"}, {"choice", "forward=" + way + " backward=" + way}}));
  const Batch values = random_batch(shape, false);
  Mirror from(shift.from, real64);
  const Mirror to(shift.to, real64);
  from.set(values);
  repeat([&](int /*turn*/) { forward(plan, from, to); });
  to.expect_exactly(values);
}

}  // namespace
}  // namespace repencil::test
