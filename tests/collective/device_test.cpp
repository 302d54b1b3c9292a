// Runs the device routes against a model of a GPU whose stream does its work late.
#include <cstring>
#include <deque>
#include <span>

#include "collective/device_link.hpp"
#include "collective/ways.hpp"

namespace repencil::test {
namespace {

struct Stream {
  std::deque<std::function<void()>> work;

  /// Does one piece of work; true if there was none.
  bool step() {
    if (work.empty()) return true;
    work.front()();
    work.pop_front();
    return false;
  }
  void synchronize() {
    while (!step()) {
    }
  }
};

struct Tally {
  int copies = 0;
  int enqueued = 0;
  const void* host_pointer = nullptr;  ///< The one address that the model refuses.
} tally;

class ModelLink : public inner::DeviceLink {
 public:
  ModelLink(MPI_Comm comm, DeviceRoute route) : comm_(Communicator::wrap(comm).duplicate()), route_(route) {}

  void require_device_memory(const void* data, const char* what) override {
    core::require(data != tally.host_pointer, "{} is not device memory", what);
  }
  bool can_enqueue(const inner::Transfer& transfer) const override {
    return route_ == DeviceRoute::nccl && !inner::is_reduction(transfer.verb);
  }
  bool mpi_can_move(bool /*blocking*/) const override { return route_ == DeviceRoute::mpi; }
  bool is_idle(void* stream) override { return static_cast<Stream*>(stream)->step(); }

  std::shared_ptr<void> host_memory(std::int64_t bytes) override {
    return std::shared_ptr<char[]>(new char[bytes]());
  }

  void copy(void* to, const void* from, std::int64_t bytes, void* stream) override {
    ++tally.copies;
    static_cast<Stream*>(stream)->work.emplace_back([=] { std::memcpy(to, from, bytes); });
  }

  void enqueue(const inner::Transfer& transfer) override {
    ++tally.enqueued;
    static_cast<Stream*>(transfer.stream)->work.emplace_back([this, transfer] {
      const std::vector<char> aside(transfer.in, transfer.in + (transfer.overlaps() ? transfer.in_bytes : 0));
      const char* in = aside.empty() ? transfer.in : aside.data();
      std::vector<MPI_Request> requests;
      for (int peer = 0; peer < transfer.ranks; ++peer) {
        const auto [from, sent] = transfer.sent(peer);
        const auto [to, received] = transfer.received(peer);
        if (peer == transfer.rank && sent > 0 && in + from == transfer.out + to) continue;
        if (sent > 0)
          MPI_Isend(in + from, static_cast<int>(sent), MPI_BYTE, peer, 0, comm_, &requests.emplace_back());
        if (received == 0) continue;
        MPI_Irecv(transfer.out + to, static_cast<int>(received), MPI_BYTE, peer, 0, comm_,
                  &requests.emplace_back());
      }
      MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    });
  }

 private:
  Communicator comm_;
  DeviceRoute route_;
};

class OnDevice : public testing::TestWithParam<DeviceRoute> {
 protected:
  void SetUp() override {
    tally = {};
    comm.set_device_route(GetParam());
    real_ = std::exchange(inner::make_device_link, [](MPI_Comm handle, DeviceRoute route) {
      return std::unique_ptr<inner::DeviceLink>(new ModelLink(handle, route));
    });
  }
  void TearDown() override { inner::make_device_link = real_; }

  Communicator comm = Communicator::world();
  const int rank = comm.rank();
  const int ranks = comm.size();
  Stream stream;

 private:
  inner::DeviceLinkFactory real_ = nullptr;
};

TEST_P(OnDevice, MovesMatchASerialModel) {
  int calls = 0;
  check_moves(
      [&](Collective call) {
        call.device = Device::cuda;
        call.stream = &stream;
        comm.set_checks(++calls % 3 == 0);
        calls % 2 == 0 ? comm.run(call) : comm.start(call).wait();
        stream.synchronize();
      },
      Datatype::of<int>());
  EXPECT_EQ(tally.enqueued, GetParam() == DeviceRoute::nccl ? calls : 0);
}

TEST_P(OnDevice, CallsAreOrderedOnTheStream) {
  Ints values(2, -1);
  Ints all(2 * ranks);
  Ints seen;
  const Collectives device = comm.on(Device::cuda, &stream);
  stream.work.emplace_back([] {});
  stream.work.emplace_back([&] { std::iota(values.begin(), values.end(), 2 * rank); });
  device.allgather(std::span(values), std::span(all));
  EXPECT_EQ(tally.copies, GetParam() == DeviceRoute::staged ? 2 : 0);
  EXPECT_EQ(stream.work.size(), GetParam() == DeviceRoute::nccl ? 3 : 0) << "only NCCL need not wait";
  stream.work.emplace_back([&] { ++all[0]; });
  auto request = device.start().exscan(std::span(all), std::span(all), sum);
  request.wait();
  stream.work.emplace_back([&] { seen = all; });
  stream.synchronize();
  Ints expected = run_of(0, 2 * ranks);
  ++expected[0];
  for (int& value : expected) value *= rank;
  EXPECT_EQ(seen, expected);
}

TEST_P(OnDevice, HostMemoryIsRefused) {
  Ints values(1);
  const Collectives device = comm.on(Device::cuda, &stream);
  expect_error([&] { device.broadcast(values, 0); }, {"is in host memory"});
  expect_error([&] { device.allreduce(std::span(values), sum); }, {"needs an output"});
  if (rank == ranks - 1) tally.host_pointer = values.data();
  expect_error([&] { device.allreduce(std::span(values), std::span(values), sum); },
               {"input is not device memory"});
  if (ranks == 1) return;
  expect_error(
      [&] { comm.on(rank == 0 ? Device::cpu : Device::cuda, &stream).broadcast(std::span(values), 0); },
      {"but on the host on rank 0"});
}

TEST_P(OnDevice, ABuildWithoutADeviceSaysSo) {
  inner::make_device_link = nullptr;
  Ints values(1);
  expect_error([&] { comm.on(Device::cuda).broadcast(std::span(values), 0); }, {"no CUDA support"});
}

INSTANTIATE_TEST_SUITE_P(Routes, OnDevice,
                         testing::Values(DeviceRoute::nccl, DeviceRoute::mpi, DeviceRoute::staged));

}  // namespace
}  // namespace repencil::test
