// Finds out whether a CUDA-aware MPI can work between the ranks of a host.
#include <span>

#include "base/log.hpp"
#include "cuda/cuda.hpp"
#include "cuda/runtime.hpp"
#include "mpi/agree.hpp"

namespace repencil::core::gpu {

bool mpi_can_take_device_memory(const Communicator& comm, const Communicator& host) {
  bool aware = false;
  agree(comm, [&] {
    require_gpu();
    aware = mpi_takes_device_memory({});
  });
  if (comm.allreduce(aware ? 1 : 0, min) == 0) return false;

  Memory memory;
  cudaIpcMemHandle_t own{};
  cudaError_t status = cudaSuccess;
  std::vector<cudaIpcMemHandle_t> handles(host.size());
  agree(comm, [&] {
    if (host.size() == 1) return;
    memory = allocate_device(1);
    status = cudaIpcGetMemHandle(&own, memory.get());
  });
  host.allgather(std::span(&own, 1), handles);
  if (memory && status == cudaSuccess) {
    void* opened = nullptr;
    status = cudaIpcOpenMemHandle(&opened, handles[(host.rank() + 1) % host.size()],
                                  cudaIpcMemLazyEnablePeerAccess);
    if (status == cudaSuccess) cudaIpcCloseMemHandle(opened);
  }
  cudaGetLastError();
  if (comm.allreduce(status == cudaSuccess ? 1 : 0, min) == 1) return true;
  if (comm.rank() == 0)
    warn(fmt::format("MPI gets GPU data through host memory, since {}", unreachable_peers));
  return false;
}

}  // namespace repencil::core::gpu
