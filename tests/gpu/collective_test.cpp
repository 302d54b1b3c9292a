// Collective calls on GPU memory, over every route.
#include <array>
#include <numeric>
#include <span>

#include "gpu/support.hpp"

namespace repencil::test {
namespace {

template <class T = int>
std::vector<T> listed(int count, const std::function<T(int)>& value) {
  std::vector<T> values(count);
  for (int i = 0; i < count; ++i) values[i] = value(i);
  return values;
}

class GpuCollective : public OnGpu, public testing::WithParamInterface<DeviceRoute> {
 protected:
  void SetUp() override {
    OnGpu::SetUp();
    if (IsSkipped()) return;
    comm_.set_device_route(GetParam());
    try {
      Remote<int> one({1});
      comm_.on(Device::cuda, stream()).allreduce(one.span, one.span, sum);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unavailable) throw;
      GTEST_SKIP() << error.what();
    }
  }

  Communicator comm_ = Communicator::world().duplicate();
  const int rank_ = world_rank();
  const int ranks_ = world_size();
  const int last_ = ranks_ - 1;
};

TEST_P(GpuCollective, MovesDeliverEveryPart) {
  const Collectives gpu = comm_.on(Device::cuda, stream());
  const std::vector<int> blank(ranks_, -1);
  const Remote<int> mine(listed<int>(ranks_, [&](int peer) { return 10 * rank_ + peer; }));
  const std::vector<int> firsts = listed<int>(ranks_, [](int peer) { return 10 * peer; });
  const std::vector<int> turned = listed<int>(ranks_, [&](int peer) { return 10 * peer + rank_; });

  Remote<int> out(blank);
  gpu.gather(mine.span.first(1), out.span, last_);
  EXPECT_EQ(out.values(), rank_ == last_ ? firsts : blank);
  gpu.broadcast(out.span, last_);
  EXPECT_EQ(out.values(), firsts);
  gpu.alltoall(mine.span, out.span);
  EXPECT_EQ(out.values(), turned);
  gpu.alltoall(out.span, out.span);
  EXPECT_EQ(out.values(), mine.values());
  gpu.start().allgather(mine.span.first(1), out.span).wait();
  EXPECT_EQ(out.values(), firsts);
  gpu.scatter(mine.span, out.span.first(1), last_);
  EXPECT_EQ(out.values()[0], 10 * last_ + rank_);

  // Rank r gives r values, so rank 0 gives none.
  std::vector<int> joined;
  for (int peer = 0; peer < ranks_; ++peer) {
    for (int i = 0; i < peer; ++i) joined.push_back(10 * peer + i);
  }
  Remote<int> all(std::vector<int>(joined.size(), -1));
  gpu.allgatherv(mine.span.first(rank_), all.span);
  EXPECT_EQ(all.values(), joined);
}

TEST_P(GpuCollective, ReductionsAreRight) {
  const Collectives gpu = comm_.on(Device::cuda, stream());
  const double total = ranks_ * last_ / 2.0;
  Remote<Value> values({{1, 1.0 * rank_}, {-2, 0}});
  gpu.allreduce(values.span, values.span, sum);
  EXPECT_EQ(values.values(), (std::vector<Value>{{1.0 * ranks_, total}, {-2.0 * ranks_, 0}}));

  const Remote<int> mine({rank_ + 1});
  Remote<int> out({-1});
  gpu.reduce(mine.span, out.span, max, last_);
  EXPECT_EQ(out.values()[0], rank_ == last_ ? ranks_ : -1);
  gpu.scan(mine.span, out.span, sum);
  EXPECT_EQ(out.values()[0], (rank_ + 1) * (rank_ + 2) / 2);
  gpu.allreduce(mine.span, out.span, [](int left, int) { return left; });
  EXPECT_EQ(out.values()[0], 1);

  std::vector<int> host{1};
  expect_error([&] { gpu.allreduce(rank_ == last_ ? std::span(host) : mine.span, out.span, sum); },
               {"host memory"});
}

TEST_P(GpuCollective, CallsAreOrderedOnTheStream) {
  const Remote<double> produced({rank_ + 1.0});
  Remote<double> value({0});
  copy_late(value.span.data(), produced.span.data(), sizeof(double));
  comm_.on(Device::cuda, stream()).allreduce(value.span, value.span, sum);
  EXPECT_EQ(value.values()[0], ranks_ * (ranks_ + 1) / 2.0);
}

const char* name_of(const testing::TestParamInfo<DeviceRoute>& route) {
  return std::array{"automatic", "nccl", "mpi", "staged"}.at(route.index);
}

INSTANTIATE_TEST_SUITE_P(Routes, GpuCollective,
                         testing::Values(DeviceRoute::automatic, DeviceRoute::nccl, DeviceRoute::mpi,
                                         DeviceRoute::staged),
                         name_of);

}  // namespace
}  // namespace repencil::test
