// An NCCL communicator, from a library that is loaded at run time.
#pragma once

#include <mpi.h>
#include <nccl.h>

#include <memory>
#include <string>

#include "cuda/library.hpp"

namespace repencil::core::gpu {

struct Nccl : Library {
  Nccl();

  REPENCIL_IMPORT(ncclGetErrorString);
  REPENCIL_IMPORT(ncclGetLastError);
  REPENCIL_IMPORT(ncclGetUniqueId);
  REPENCIL_IMPORT(ncclCommInitRank);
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

/// Collective, and fails alike on all ranks. Dropping it is local: see comm/retire.hpp.
std::shared_ptr<ncclComm> make_nccl_communicator(MPI_Comm comm);

/// Calls `post`, whose sends and receives then progress together.
template <class Post>
void in_group(Post post) {
  check(nccl().ncclGroupStart(), "ncclGroupStart");
  post();
  check(nccl().ncclGroupEnd(), "ncclGroupEnd");
}

}  // namespace repencil::core::gpu
