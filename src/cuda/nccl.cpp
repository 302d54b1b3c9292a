#include "cuda/nccl.hpp"

#include <repencil/communicator.hpp>

#include "comm/agree.hpp"
#include "comm/mpi.hpp"
#include "comm/retire.hpp"
#include "cuda/embedded.hpp"
#include "cuda/runtime.hpp"

namespace repencil::core::gpu {

Nccl::Nccl()
    : Library("libnccl.so.2", nccl_folder,
              "NCCL 2.19 or later (the package libnccl2, or NVIDIA's nvidia-nccl wheel)") {}

const Nccl& nccl() {
  static const Nccl loaded;
  return loaded;
}

void check(ncclResult_t status, const char* action) {
  if (status == ncclSuccess) return;
  fail(ErrorCode::external, "NCCL failed in {}: {}. {}", action, nccl().ncclGetErrorString(status),
       nccl().ncclGetLastError(nullptr));
}

std::shared_ptr<ncclComm> make_nccl_communicator(MPI_Comm comm) {
  ncclUniqueId id{};
  agree(comm, [&] {
    nccl();
    check(cudaSetDevice(current_device()), "cudaSetDevice");
    if (rank_in(comm) == 0) check(nccl().ncclGetUniqueId(&id), "ncclGetUniqueId");
  });
  Communicator::wrap(comm).broadcast(id, 0);
  ncclComm_t made = nullptr;
  const ncclResult_t status = nccl().ncclCommInitRank(&made, size_of(comm), id, rank_in(comm));
  agree(comm, [&] {
    if (status != ncclInvalidUsage) return check(status, "ncclCommInitRank");
    fail(ErrorCode::unavailable,
         "NCCL refuses ranks that share a GPU; give each rank its own, or use ipc or MPI");
  });
  const std::shared_ptr<void> handle = free_jointly(comm, [made] {
    cudaDeviceSynchronize();
    nccl().ncclCommFinalize(made);
    nccl().ncclCommDestroy(made);
  });
  return {handle, made};
}

}  // namespace repencil::core::gpu
