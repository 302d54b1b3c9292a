// An NCCL communicator, from a library that is loaded at run time.
//
// A fault in the network shows only after its call has returned, as a stream that never ends. So a thread
// polls each communicator. When one fails, all are aborted, which frees the streams, and NCCL is then out of
// use in this process. The next vote tells the other ranks, whose threads do the same. One thread would not
// do: an abort waits for the device, which another communicator may be holding.
#pragma once

#include <mpi.h>
#include <nccl.h>

#include <memory>
#include <mutex>
#include <string>

#include "cuda/library.hpp"
#include "cuda/runtime.hpp"

namespace repencil::core::gpu {

struct Nccl : Library {
  Nccl();

  REPENCIL_IMPORT(ncclGetErrorString);
  REPENCIL_IMPORT(ncclGetLastError);
  REPENCIL_IMPORT(ncclGetUniqueId);
  REPENCIL_IMPORT(ncclCommInitRank);
  REPENCIL_IMPORT(ncclCommGetAsyncError);
  REPENCIL_IMPORT(ncclCommAbort);
  REPENCIL_IMPORT(ncclCommFinalize);
  REPENCIL_IMPORT(ncclCommDestroy);
  REPENCIL_IMPORT(ncclCommRegister);
  REPENCIL_IMPORT(ncclCommDeregister);
  REPENCIL_IMPORT(ncclMemAlloc);
  REPENCIL_IMPORT(ncclMemFree);
  REPENCIL_IMPORT(ncclGroupStart);
  REPENCIL_IMPORT(ncclGroupEnd);
  REPENCIL_IMPORT(ncclSend);
  REPENCIL_IMPORT(ncclRecv);
  REPENCIL_IMPORT(ncclReduce);
  REPENCIL_IMPORT(ncclAllReduce);
  REPENCIL_IMPORT(ncclBroadcast);
  REPENCIL_IMPORT(ncclAllGather);
};

/// Throws `unavailable` if the library is absent.
const Nccl& nccl();

void check(ncclResult_t status, const char* action);

class NcclCommunicator {
 public:
  /// Collective, and fails alike on all ranks. Dropping it is local: see mpi/retire.hpp.
  static std::shared_ptr<NcclCommunicator> make(MPI_Comm comm);

  /// Calls `work(ncclComm_t)`, unless the communicator has been aborted.
  template <class Work>
  void use(Work work) {
    const DeviceScope scope(device_);
    const std::lock_guard lock(mutex_);
    if (handle_ != nullptr) work(handle_);
  }

 private:
  static void watch(const std::shared_ptr<NcclCommunicator>& communicator);
  void poll();
  void destroy();

  int device_ = current_device();
  std::mutex mutex_;
  ncclComm_t handle_ = nullptr;
};

/// Calls `post`, whose sends and receives then progress together.
template <class Post>
void in_group(Post post) {
  check(nccl().ncclGroupStart(), "ncclGroupStart");
  // A group that stayed open would swallow this thread's later calls.
  const std::optional<Error> error = attempt(post);
  const ncclResult_t status = nccl().ncclGroupEnd();
  if (error) throw Error(*error);
  check(status, "ncclGroupEnd");
}

}  // namespace repencil::core::gpu
