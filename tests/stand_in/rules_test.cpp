// The stand-in keeps each rule of docs/gpu-testing.md, and aborts a program that breaks one.
#include <cufftXt.h>
#include <gtest/gtest.h>
#include <nccl.h>
#include <nvshmem_host.h>
#include <sys/wait.h>

#include <array>
#include <cmath>
#include <thread>

#include "cuda/compiler.hpp"
#include "cuda/launch.hpp"
#include "stand_in/setting.hpp"

namespace stand_in {
namespace {

namespace gpu = repencil::core::gpu;
using repencil::Box;

void expect_breach(int rule, const std::string& words, const std::function<void()>& work) {
  EXPECT_DEATH(work(), "rule " + std::to_string(rule) + " .* is broken: .*" + words);
}

class Rules : public testing::Test {
 protected:
  static constexpr int count = 512;
  static constexpr int bytes = count * sizeof(double);

  Rules() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  static cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking) {
    cudaStream_t stream = nullptr;
    cudaStreamCreateWithFlags(&stream, flags);
    return stream;
  }
  static cudaEvent_t new_event(unsigned flags = cudaEventDisableTiming) {
    cudaEvent_t event = nullptr;
    cudaEventCreateWithFlags(&event, flags);
    return event;
  }
  static double* on_device() {
    void* memory = nullptr;
    cudaMalloc(&memory, bytes);
    return static_cast<double*>(memory);
  }
  /// The host may look at this without a wait.
  static double* pinned(double first = 1) {
    void* memory = nullptr;
    cudaHostAlloc(&memory, bytes, 0);
    return &(*static_cast<double*>(memory) = first);
  }
  static void zero(void* memory, cudaStream_t stream) { cudaMemsetAsync(memory, 0, bytes, stream); }
  double first_of(const double* memory) const {
    double value = 0;
    cudaMemcpyAsync(&value, memory, sizeof value, cudaMemcpyDefault, stream_);
    return value;
  }

  /// A kernel that copies `count` doubles.
  void launch_copy(void* from, void* to, const std::function<void(gpu::Launch&)>& change = {}) const {
    const Box box = Box::whole({count});
    gpu::Launch launch =
        gpu::copy_launches({{{0, box, 0, {1}}, {1, box, 0, {1}}}}, {sizeof(double)}, false, 1, {})[0];
    launch.spec.buffers = 2;
    cudaLibrary_t library = nullptr;
    cudaKernel_t kernel = nullptr;
    cudaLibraryLoadData(&library, ("sm_90\n" + gpu::source_of(launch.spec, "")).c_str(), nullptr, nullptr, 0,
                        nullptr, nullptr, 0);
    cudaLibraryGetKernel(&kernel, library, gpu::kernel_name);
    if (change) change(launch);
    double* tables = on_device();
    cudaMemcpyAsync(tables, launch.tables.data(), launch.tables.size(), cudaMemcpyDefault, stream_);
    const std::array arrays{from, to};
    std::array buffers{arrays.at(launch.buffers[0]), arrays.at(launch.buffers[1])};
    std::array<void*, 3> arguments{&launch.arguments, &tables, buffers.data()};
    cudaLaunchKernel(kernel, launch.blocks, launch.spec.threads, arguments.data(), launch.shared_bytes,
                     stream_);
  }

  /// Of 8 points.
  static cufftHandle fourier(cufftType type, void* work) {
    cufftHandle plan = 0;
    long long length = 8;
    std::size_t work_bytes = 0;
    cufftCreate(&plan);
    cufftSetAutoAllocation(plan, 0);
    cufftMakePlanMany64(plan, 1, &length, &length, 1, 8, &length, 1, 8, type, 1, &work_bytes);
    cufftSetWorkArea(plan, work);
    return plan;
  }

  static ncclComm_t nccl_alone() {
    ncclUniqueId id;
    ncclComm_t comm = nullptr;
    ncclGetUniqueId(&id);
    ncclCommInitRank(&comm, 1, id, 0);
    return comm;
  }

  static void start_nvshmem() {
    nvshmemx_uniqueid_t id{};
    nvshmemx_init_attr_t attributes{};
    nvshmemx_get_uniqueid(&id);
    nvshmemx_set_attr_uniqueid_args(0, 1, &id, &attributes);
    nvshmemx_hostlib_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attributes);
  }

  const Setting lazy_{&Settings::lazy, 1};
  cudaStream_t stream_ = new_stream();
};

TEST_F(Rules, 1StreamsAreAsynchronous) {
  double* const own = pinned();
  double* const blocking = pinned();
  zero(own, stream_);
  zero(blocking, new_stream(cudaStreamDefault));
  cudaStreamSynchronize(nullptr);
  EXPECT_EQ(*blocking, 0);
  EXPECT_EQ(*own, 1);
  cudaStreamSynchronize(stream_);
  EXPECT_EQ(*own, 0);
  expect_breach(1, "capturing", [&] {
    cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal);
    cudaStreamQuery(stream_);
  });
}

TEST_F(Rules, 2HostAndDeviceKeepToTheirOwnMemory) {
  expect_breach(2, "the host touched", [] { *static_cast<volatile double*>(on_device()) = 1; });
  expect_breach(2, "pageable", [&] { launch_copy(std::vector<double>(count).data(), on_device()); });
}

TEST_F(Rules, 3MemoryStartsAsNanAndEndsWhenItIsFreed) {
  double* const memory = on_device();
  EXPECT_TRUE(std::isnan(first_of(memory)));
  expect_breach(3, "past the end|past its end", [&] {
    launch_copy(memory + 1, on_device());
    cudaDeviceSynchronize();
  });
  cudaFree(memory);
  expect_breach(3, "freed", [&] { zero(memory, stream_); });
  expect_breach(3, "after it was freed", [&] {
    void* pooled = nullptr;
    cudaMallocAsync(&pooled, bytes, stream_);
    zero(pooled, new_stream());
    cudaFreeAsync(pooled, stream_);
    cudaStreamSynchronize(stream_);
    cudaDeviceSynchronize();
  });
}

TEST_F(Rules, 4AWaitTakesTheLatestRecordAtItsCall) {
  const std::array values{pinned(), pinned(), pinned()};
  cudaEvent_t event = new_event();
  cudaStream_t follower = new_stream();
  zero(values[0], stream_);
  cudaStreamWaitEvent(follower, event);
  cudaStreamSynchronize(follower);
  EXPECT_EQ(*values[0], 1) << "an event that was never recorded held a stream";
  cudaEventRecord(event, stream_);
  zero(values[1], stream_);
  cudaEventRecord(event, stream_);
  cudaStreamWaitEvent(follower, event);
  zero(values[2], stream_);
  cudaEventRecord(event, stream_);
  cudaStreamSynchronize(follower);
  EXPECT_EQ((std::array{*values[0], *values[1], *values[2]}), (std::array{0.0, 0.0, 1.0}));
}

TEST_F(Rules, 5IpcIsForWholeBlocksOfOtherProcesses) {
  double* const memory = on_device();
  cudaIpcMemHandle_t handle;
  cudaIpcEventHandle_t event_handle;
  void* opened = nullptr;
  expect_breach(5, "start of a block", [&] { cudaIpcGetMemHandle(&handle, memory + 1); });
  expect_breach(5, "cudaEventInterprocess", [&] { cudaIpcGetEventHandle(&event_handle, new_event()); });
  cudaIpcGetMemHandle(&handle, memory);
  expect_breach(5, "its own", [&] { cudaIpcOpenMemHandle(&opened, handle, 0); });
  expect_breach(5, "a peer had it open", [&] {
    if (fork() == 0) _exit(cudaIpcOpenMemHandle(&opened, handle, 0));
    wait(nullptr);
    cudaFree(memory);
  });
}

TEST_F(Rules, 6HandlesBelongToTheirDeviceAndEachThreadStartsOnTheFirst) {
  cudaSetDevice(1);
  double* const memory = on_device();
  expect_breach(6, "the stream belongs to GPU 0", [&] { zero(memory, stream_); });
  expect_breach(6, "the memory belongs to GPU 1",
                [&] { std::thread([&] { zero(memory, stream_); }).join(); });
  cudaSetDevice(0);
  cudaStreamDestroy(stream_);
  expect_breach(6, "destroyed", [&] { cudaStreamQuery(stream_); });
}

TEST_F(Rules, 7LaunchesKeepTheLimitsOfAGpu) {
  double* const from = pinned(5);
  double* const to = on_device();
  launch_copy(from, to);
  EXPECT_EQ(first_of(to), 5);
  expect_breach(7, "0 blocks", [&] { launch_copy(from, to, [](auto& launch) { launch.blocks = 0; }); });
  expect_breach(7, "2048 threads",
                [&] { launch_copy(from, to, [](auto& launch) { launch.spec.threads = 2048; }); });
  expect_breach(7, "shared memory",
                [&] { launch_copy(from, to, [](auto& launch) { launch.shared_bytes = 49 << 10; }); });
  expect_breach(7, "not aligned", [&] {
    launch_copy(reinterpret_cast<char*>(from) + 4, to);
    cudaDeviceSynchronize();
  });
}

TEST_F(Rules, 8CufftDemandsItsBuffersAndSpoilsSome) {
  double* const data = pinned();
  double* const work = pinned();
  const auto run = [](cufftHandle plan, double* in, double* out) {
    cufftXtExec(plan, in, out, CUFFT_INVERSE);
    cudaDeviceSynchronize();
  };
  expect_breach(8, "no work area", [&] { run(fourier(CUFFT_Z2Z, nullptr), data, data); });
  expect_breach(8, "alignment", [&] { run(fourier(CUFFT_Z2Z, work), data + 1, data + 1); });
  expect_breach(8, "neither equal nor disjoint", [&] { run(fourier(CUFFT_Z2Z, work), data, data + 2); });
  std::fill_n(data, count, 0);
  data[1] = 1;
  expect_breach(8, "not Hermitian", [&] { run(fourier(CUFFT_Z2D, work), data, data + 32); });
  std::swap(data[0], data[1]);
  run(fourier(CUFFT_Z2D, work), data, data + 32);
  EXPECT_EQ(data[32 + 7], 1);
  EXPECT_TRUE(std::isnan(data[0]) && std::isnan(work[0]));
}

TEST_F(Rules, 9NcclMatchesItsMessagesAtTheOutermostEndOfAGroup) {
  ncclComm_t comm = nccl_alone();
  double* const to = pinned();
  const auto exchange = [&](int received) {
    ncclGroupStart();
    ncclSend(pinned(5), 1, ncclFloat64, 0, comm, stream_);
    ncclRecv(to, received, ncclFloat64, 0, comm, stream_);
    ncclGroupEnd();
    cudaStreamSynchronize(stream_);
  };
  expect_breach(9, "sends 8 bytes", [&] { exchange(2); });
  ncclGroupStart();
  exchange(1);
  EXPECT_EQ(*to, 1);
  ncclGroupEnd();
  EXPECT_EQ(first_of(to), 5);
}

TEST_F(Rules, 10NvshmemPutsIntoItsHeapByTheNextBarrier) {
  start_nvshmem();
  expect_breach(10, "one set of PEs", start_nvshmem);
  auto* const heap = static_cast<double*>(nvshmem_malloc(2 * bytes));
  expect_breach(10, "outside the heap",
                [&] { nvshmemx_putmem_nbi_on_stream(heap, on_device(), bytes, 0, stream_); });
  zero(heap, stream_);
  nvshmemx_putmem_nbi_on_stream(heap + count, heap, bytes, 0, stream_);
  EXPECT_TRUE(std::isnan(first_of(heap + count)));
  nvshmemx_barrier_all_on_stream(stream_);
  EXPECT_EQ(first_of(heap + count), 0);
}

TEST_F(Rules, 11AStreamThatIsHeldForEverIsNamed) {
  const Setting impatient(&Settings::watchdog_seconds, 1);
  expect_breach(11, "held by an NCCL group of rank 0", [&] {
    ncclSend(on_device(), 1, ncclFloat64, 0, nccl_alone(), stream_);
    cudaStreamSynchronize(stream_);
  });
}

TEST_F(Rules, 12FaultsStrikeWhenTheirCountEnds) {
  const Setting second(&Settings::fail_allocation, 2);
  EXPECT_NE(on_device(), nullptr);
  EXPECT_EQ(on_device(), nullptr);
  double* const memory = on_device();
  ASSERT_NE(memory, nullptr);

  const Setting first(&Settings::fail_nccl, 1);
  ncclComm_t comm = nccl_alone();
  ncclAllReduce(memory, memory, 1, ncclFloat64, ncclSum, comm, stream_);
  for (ncclResult_t error = ncclSuccess; error == ncclSuccess; ncclCommGetAsyncError(comm, &error))
    ASSERT_EQ(cudaStreamQuery(stream_), cudaErrorNotReady);
  EXPECT_EQ(cudaStreamQuery(stream_), cudaErrorNotReady);
  ncclCommAbort(comm);
  EXPECT_EQ(cudaStreamSynchronize(stream_), cudaSuccess);
}

TEST_F(Rules, 13AStreamLogsItsKernelsAndWaits) {
  cudaStream_t follower = new_stream();
  cudaEvent_t event = new_event();
  start_log(stream_);
  start_log(follower);
  launch_copy(on_device(), on_device());
  cudaEventRecord(event, stream_);
  launch_copy(on_device(), on_device());
  cudaStreamWaitEvent(follower, event);
  cudaStreamSynchronize(follower);
  EXPECT_EQ(log_of(stream_).kernels, 2);
  EXPECT_EQ(log_of(stream_).kernels_run, 1);
  EXPECT_EQ(log_of(follower).waits.at(0).their_kernels, 1);
}

}  // namespace
}  // namespace stand_in
