// Carries the collective calls on device memory: through NCCL, CUDA-aware MPI or pinned host memory.
#include <algorithm>
#include <mutex>

#include "collective/device_link.hpp"
#include "cuda/link.hpp"
#include "mpi/agree.hpp"
#include "mpi/retire.hpp"

namespace repencil::core::gpu {

void CudaLink::require_device_memory(const void* data, const char* what) {
  const DeviceScope scope(device_);
  gpu::require_device_memory(what, data);
}

void CudaLink::require_ready(const collective::Transfer& transfer) {
  if (can_enqueue(transfer)) return require_nccl_works();
  const DeviceScope scope(device_);
  require(!is_capturing(static_cast<cudaStream_t>(transfer.stream)),
          "the stream is capturing a graph, which can hold only the calls that NCCL carries");
}

bool CudaLink::mpi_can_move(bool blocking) const {
  // Open MPI's non-blocking collectives copy and compute on the host.
  return aware_ && blocking;
}

std::shared_ptr<void> CudaLink::host_memory(std::int64_t bytes) {
  const DeviceScope scope(device_);
  const std::lock_guard lock(mutex_);
  const auto is_free = [](const auto& block) { return block.second.use_count() == 1; };
  const auto fitting = std::find_if(pinned_.lower_bound(bytes), pinned_.end(), is_free);
  if (fitting != pinned_.end()) return fitting->second;
  std::erase_if(pinned_, is_free);
  return pinned_.emplace(bytes, allocate_pinned(bytes))->second;
}

void CudaLink::copy(void* to, const void* from, std::int64_t bytes, void* stream) {
  const DeviceScope scope(device_);
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, static_cast<cudaStream_t>(stream)), "a copy");
}

bool CudaLink::is_idle(void* stream) {
  const DeviceScope scope(device_);
  return gpu::is_idle(static_cast<cudaStream_t>(stream));
}

namespace {

std::unique_ptr<collective::DeviceLink> make_link(MPI_Comm comm, DeviceRoute route) {
  const bool automatic = route == DeviceRoute::automatic;
  bool aware = false;
  free_retired(comm);
  agree(comm, [&] {
    current_device();
    aware = mpi_takes_device_memory(route == DeviceRoute::mpi);
    if (route == DeviceRoute::nccl && make_nccl_link == nullptr)
      fail(ErrorCode::unavailable, "NCCL is not in this build");
  });
  if (automatic) {
    const Communicator all = Communicator::wrap(comm);
    Communicator host = all.split_by_node();
    host.set_checks(false);
    aware = mpi_can_take_device_memory(all, host);
  }
  try {
    if ((automatic || route == DeviceRoute::nccl) && make_nccl_link != nullptr)
      return make_nccl_link(comm, aware);
  } catch (const Error& error) {
    if (!automatic || error.code() != ErrorCode::unavailable) throw;
  }
  return std::make_unique<CudaLink>(aware);
}

const bool link_registered = (collective::make_device_link = make_link) != nullptr;

}  // namespace
}  // namespace repencil::core::gpu
