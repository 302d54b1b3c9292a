// Plans, arrays and communicators on a GPU may be used from any thread, and end in any order.
#include <algorithm>
#include <array>
#include <numeric>

#include "gpu/support.hpp"

namespace repencil::test {
namespace {

using GpuLifetime = OnGpu;

/// A new thread starts on GPU 0, and must be left there. Only one thread is in MPI at a time.
void on_new_thread(const std::function<void()>& work) {
  std::thread([&] {
    EXPECT_NO_THROW(work());
    int device = -1;
    cudaGetDevice(&device);
    EXPECT_EQ(device, 0);
  }).join();
}

TEST_F(GpuLifetime, AnotherThreadMayFinishACallAndEndThePlan) {
  const FftCase test{{12, 10, 8}};
  std::optional<Plan> plan = test.plan();
  const Batch values = random_batch(test.shape, true);
  Mirror field(plan->input_layout(), complex128);
  const Mirror spectrum(plan->output_layout(), complex128);
  field.set(values);
  Request request = plan->start(Direction::forward, field, spectrum);
  on_new_thread([&] { request.wait(); });
  spectrum.expect_near(reference_forward(values, test.transform));
  on_new_thread([&] { backward(*plan, spectrum, field); });
  field.expect_near(values);

  Array<Value> array;
  on_new_thread([&] { array = plan->allocate<Value>(plan->input_layout()); });
  forward(*plan, Mirror(plan->input_layout(), complex128), spectrum);
  const Buffer allocated{array.data()};
  plan->start(Direction::backward, spectrum, {&allocated, 1}).wait();
  on_new_thread([&] {
    array = {};
    plan->close();
  });
  plan = test.plan();
  on_new_thread([&] { plan.reset(); });
}

TEST_F(GpuLifetime, AnotherThreadMayFinishACollective) {
  for (const DeviceRoute route : {DeviceRoute::automatic, DeviceRoute::staged}) {
    Communicator comm = Communicator::world().duplicate();
    comm.set_device_route(route);
    Remote<int> value({1});
    auto request = comm.on(Device::cuda, stream()).start().allreduce(value.span, value.span, sum);
    on_new_thread([&] { request.wait(); });
    EXPECT_EQ(value.values()[0], world_size());
    on_new_thread([&] { comm = {}; });
  }
}

TEST_F(GpuLifetime, ThingsEndInEveryOrderWhileTheirWorkIsOnTheStream) {
  const FftCase test{{6, 5, 4}};
  const Batch values = random_batch(test.shape, true);
  std::array order{0, 1, 2, 3};
  do {
    std::optional<Plan> dropped = test.plan();
    Plan closed = test.plan();
    Array<Value> between = dropped->allocate<Value>(dropped->output_layout());
    Communicator comm = Communicator::world().duplicate();
    Remote<int> count({1});
    Mirror field(closed.input_layout(), complex128);
    const Mirror result(closed.input_layout(), complex128);
    const Buffer spectrum{between.data()};
    field.set(values);
    delay_stream(2);
    dropped->start(Direction::forward, field, {&spectrum, 1}).wait();
    closed.start(Direction::backward, {&spectrum, 1}, result).wait();
    comm.on(Device::cuda, stream()).allreduce(count.span, count.span, sum);

    const std::array<std::function<void()>, 4> ends{[&] { dropped.reset(); }, [&] { closed.close(); },
                                                    [&] { between = {}; }, [&] { comm = {}; }};
    // Only `close` is collective, so the ranks need not agree on the order.
    for (int i = 0; i < 4; ++i) ends[order[(i + world_rank()) % 4]]();
    result.expect_near(values);
    EXPECT_EQ(count.values()[0], world_size());
  } while (std::next_permutation(order.begin(), order.end()));
}

}  // namespace
}  // namespace repencil::test
