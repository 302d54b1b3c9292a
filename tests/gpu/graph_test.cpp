// A call becomes part of a CUDA graph where a replay can repeat it, and is refused elsewhere.
#include "gpu/support.hpp"

namespace repencil::test {
namespace {

class GpuGraph : public OnGpu {
 protected:
  /// Gives a function that replays what `calls` enqueues.
  static std::function<void()> capture(const std::function<void()>& calls) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    cudaStreamBeginCapture(stream(), cudaStreamCaptureModeThreadLocal);
    EXPECT_NO_THROW(calls());
    EXPECT_EQ(cudaStreamEndCapture(stream(), &graph), cudaSuccess);
    cudaGraphInstantiate(&ready, graph, 0);
    cudaGraphDestroy(graph);
    return [owner = std::shared_ptr<CUgraphExec_st>(ready, cudaGraphExecDestroy)] {
      EXPECT_EQ(cudaGraphLaunch(owner.get(), stream()), cudaSuccess);
    };
  }
};

TEST_F(GpuGraph, APlanIsReplayedOnOneRankOrOverNcclAndElseRefused) {
  const FftCase test{{12, 11, 10}, {{Kind::rfft}}};
  Plan plan = test.plan();
  Mirror field(plan.input_layout(), real64);
  const Mirror spectrum(plan.output_layout(), complex128);
  forward(plan, field, spectrum);
  if (world_size() > 1 && pinned_transport() != "nccl") {
    capture([&] {
      expect_error([&] { forward(plan, field, spectrum); }, {"capturing a graph", "use nccl"});
    });
  } else {
    const auto replay = capture([&] { forward(plan, field, spectrum); });
    for (const int seed : {2, 3, 4}) {
      const Batch values = random_batch(test.shape, false, 1, seed);
      field.set(values);
      replay();
      spectrum.expect_near(reference_forward(values, test.transform));
    }
  }
  check_fft(plan, test);
}

TEST_F(GpuGraph, ACollectiveIsReplayedOverNcclAndElseRefused) {
  const Remote<int> value({1});
  const auto add_on = [&](const Communicator& comm) {
    comm.on(Device::cuda, stream()).allreduce(value.span, value.span, sum);
  };
  Communicator comm = Communicator::world().duplicate();
  comm.set_device_route(DeviceRoute::nccl);
  add_on(comm);
  const auto replay = capture([&] { add_on(comm); });
  replay();
  replay();
  EXPECT_EQ(value.values()[0], world_size() * world_size() * world_size());

  Communicator staged = Communicator::world().duplicate();
  staged.set_device_route(DeviceRoute::staged);
  add_on(staged);
  capture([&] { expect_error([&] { add_on(staged); }, {"capturing a graph"}); });
}

}  // namespace
}  // namespace repencil::test
