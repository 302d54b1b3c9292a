#include "cuda/runtime.hpp"

#include <dlfcn.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cuda/cuda.hpp"
#include "device/host_memory.hpp"

namespace repencil::core::gpu {
namespace {

std::string find_obstacle() {
  int count = 0;
  int driver = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess) return "";
  cudaGetLastError();
  cudaDriverGetVersion(&driver);
  return driver == 0 ? "no NVIDIA driver is installed" : cudaGetErrorString(status);
}

void check_allocation(cudaError_t status, const char* where, std::int64_t bytes) {
  if (status != cudaErrorMemoryAllocation) return check(status, "allocating memory");
  cudaGetLastError();
  fail(ErrorCode::out_of_memory, "too large for memory: cannot allocate {} {}",
       bytes_text(static_cast<double>(bytes)), where);
}

}  // namespace

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  fail(status == cudaErrorMemoryAllocation ? ErrorCode::out_of_memory : ErrorCode::external,
       "CUDA failed in {}: {}", action, cudaGetErrorString(status));
}

const std::string& obstacle() {
  static const std::string reason = find_obstacle();
  return reason;
}

int current_device() {
  require_gpu();
  int device = 0;
  check(cudaGetDevice(&device), "cudaGetDevice");
  return device;
}

Feature feature() {
  if (!obstacle().empty()) return {"cuda", false, obstacle()};
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, current_device()), "cudaGetDeviceProperties");
  return {"cuda", true,
          fmt::format("{}, sm_{}{}, {}; MPI is {}CUDA-aware", properties.name, properties.major,
                      properties.minor, bytes_text(static_cast<double>(properties.totalGlobalMem)),
                      mpi_takes_device_memory({}) ? "" : "not ")};
}

int select(int place) {
  require_gpu();
  int count = 0;
  check(cudaGetDeviceCount(&count), "cudaGetDeviceCount");
  check(cudaSetDevice(place % count), "cudaSetDevice");
  return place % count;
}

Memory allocate_device(std::int64_t bytes) {
  if (bytes == 0) return nullptr;
  void* memory = nullptr;
  check_allocation(cudaMalloc(&memory, bytes), "on the GPU", bytes);
  return {memory, cudaFree};
}

Memory allocate_pinned(std::int64_t bytes) {
  if (bytes == 0) return nullptr;
  require_host_memory("staging for MPI", static_cast<double>(bytes));
  void* memory = nullptr;
  check_allocation(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped), "of pinned host memory", bytes);
  return {memory, cudaFreeHost};
}

Memory allocate_zeroed(std::int64_t bytes) {
  require_gpu();
  Memory memory = allocate_device(bytes);
  if (bytes > 0) check(cudaMemsetAsync(memory.get(), 0, bytes, cudaStreamPerThread), "cudaMemsetAsync");
  synchronize(cudaStreamPerThread);
  return memory;
}

void copy(void* to, const void* from, std::size_t bytes, void* stream) {
  require_gpu();
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, static_cast<cudaStream_t>(stream)), "a copy");
  synchronize(stream);
}

void synchronize(void* stream) {
  require_gpu();
  check(cudaStreamSynchronize(static_cast<cudaStream_t>(stream)), "the work on the stream");
}

bool is_idle(cudaStream_t stream) {
  const cudaError_t status = cudaStreamQuery(stream);
  if (status != cudaErrorNotReady) check(status, "the work on the stream");
  return status == cudaSuccess;
}

void require_device_memory(const char* what, const void* data) {
  cudaPointerAttributes found{};
  check(cudaPointerGetAttributes(&found, data), "cudaPointerGetAttributes");
  if (found.type == cudaMemoryTypeManaged) return;
  require(found.type == cudaMemoryTypeDevice, "{} is in host memory, but device cuda needs GPU memory", what);
  require(found.device == current_device(), "{} is on GPU {}, but GPU {} is in use", what, found.device,
          current_device());
}

bool mpi_takes_device_memory(std::optional<bool> asked) {
  // Open MPI and MPICH answer this question. With another library, only the caller knows.
  const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
  if (asked == false || query == nullptr) return asked.value_or(false);
  if (asked && query() == 0)
    fail(ErrorCode::unavailable, "CUDA-aware MPI was asked for, but this MPI library is not CUDA-aware");
  return query() != 0;
}

Stream make_stream() {
  int lowest = 0;
  int highest = 0;
  cudaStream_t stream = nullptr;
  check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "cudaDeviceGetStreamPriorityRange");
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, highest), "cudaStreamCreate");
  return {stream, cudaStreamDestroy};
}

Event make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags | cudaEventDisableTiming), "cudaEventCreate");
  return {event, cudaEventDestroy};
}

}  // namespace repencil::core::gpu
