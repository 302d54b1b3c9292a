#include "cuda/nccl.hpp"

#include <repencil/communicator.hpp>

#include <thread>
#include <utility>

#include "base/log.hpp"
#include "cuda/embedded.hpp"
#include "mpi/agree.hpp"
#include "mpi/mpi.hpp"
#include "mpi/retire.hpp"

namespace repencil::core::gpu {

Nccl::Nccl()
    : Library("libnccl.so.2", nccl_folder,
              "NCCL 2.19 or later (the package libnccl2, or NVIDIA's nvidia-nccl wheel)") {}

const Nccl& nccl() {
  static const Nccl& loaded = *new Nccl;  // Never destroyed, since a thread may still poll at exit.
  return loaded;
}

void check(ncclResult_t status, const char* action) {
  if (status == ncclSuccess) return;
  fail(ErrorCode::external, "NCCL failed in {}: {}. {}", action, nccl().ncclGetErrorString(status),
       nccl().ncclGetLastError(nullptr));
}

std::shared_ptr<NcclCommunicator> NcclCommunicator::make(MPI_Comm comm) {
  std::shared_ptr<NcclCommunicator> own;
  ncclUniqueId id{};
  agree(comm, [&] {
    nccl();
    require_nccl_works(ErrorCode::unavailable);
    watch(own = std::make_shared<NcclCommunicator>());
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
  const std::shared_ptr<void> handle = free_jointly(comm, [own] { own->destroy(); });
  const std::lock_guard lock(own->mutex_);
  own->handle_ = made;
  return {handle, own.get()};
}

void NcclCommunicator::watch(const std::shared_ptr<NcclCommunicator>& communicator) {
  std::thread([watched = std::weak_ptr(communicator)] {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(100))) {
      const auto alive = watched.lock();
      if (!alive) return;
      attempt([&] { alive->poll(); });
    }
  }).detach();
}

void NcclCommunicator::poll() {
  const std::lock_guard lock(mutex_);
  if (handle_ == nullptr) return;
  ncclResult_t status = ncclSuccess;
  nccl().ncclCommGetAsyncError(handle_, &status);
  if (status != ncclSuccess && !nccl_has_failed.exchange(true)) {
    warn(fmt::format("NCCL is being aborted, and the results of its unfinished calls are lost: {}. {}",
                     nccl().ncclGetErrorString(status), nccl().ncclGetLastError(handle_)));
  }
  if (!nccl_has_failed) return;
  switch_to(device_);
  nccl().ncclCommAbort(std::exchange(handle_, nullptr));
}

void NcclCommunicator::destroy() {
  synchronize_device(device_);  // Without the lock, so that an abort can end it.
  use([this](ncclComm_t handle) {
    handle_ = nullptr;
    if (nccl_has_failed) return void(nccl().ncclCommAbort(handle));
    nccl().ncclCommFinalize(handle);
    nccl().ncclCommDestroy(handle);
  });
}

}  // namespace repencil::core::gpu
