// CUDA's errors, memory, streams and events.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <optional>

#include "cuda/cuda.hpp"

namespace repencil::core::gpu {

void check(cudaError_t status, const char* action);

/// Throws `unavailable` if there is none.
int current_device();

/// Owns a handle of the current GPU, and frees it with that GPU current, on whatever thread.
template <class T, class Free>
std::shared_ptr<T> owned(T* handle, Free free) {
  return {handle, [free = std::move(free), device = current_device()](T* held) {
            const DeviceScope scope(device);
            free(held);
          }};
}

/// For tear-down, so it ignores errors.
void synchronize_device(int device) noexcept;

/// Freeing either kind waits for the device. Both are null for no bytes.
Memory allocate_device(std::int64_t bytes);
/// Host memory that kernels can read and write.
Memory allocate_pinned(std::int64_t bytes);

/// Throws unless `data` lies in the memory of the current GPU, or is managed.
void require_device_memory(const char* what, const void* data);

bool is_idle(cudaStream_t stream);
bool is_capturing(cudaStream_t stream);

/// Throws, with that code, if NCCL has failed: see cuda/nccl.hpp.
void require_nccl_works(ErrorCode code = ErrorCode::external);

/// Whether MPI is given device pointers: as asked, or else as the library says. Throws if asked in vain.
bool mpi_takes_device_memory(std::optional<bool> asked);

using Stream = std::shared_ptr<CUstream_st>;
using Event = std::shared_ptr<CUevent_st>;

/// Of the highest priority, so that transfers start while kernels run.
Stream make_stream();
Event make_event(unsigned flags = 0);
std::unique_ptr<Marker> make_marker(cudaStream_t stream);

}  // namespace repencil::core::gpu
