// NVSHMEM, from a library that is loaded at run time. It serves one group of ranks in a process, from its
// first use until MPI_Finalize.
#pragma once

#include <nvshmem_host.h>

#include <repencil/communicator.hpp>

#include <map>

#include "cuda/library.hpp"
#include "cuda/runtime.hpp"

namespace repencil::core::gpu {

class Nvshmem : public Library {
 public:
  /// Throws `unavailable` if the library is absent.
  static Nvshmem& loaded();

  /// Collective: starts it for these ranks, unless it runs for them already. Throws if it serves others.
  void join(const Communicator& comm);

  /// Collective: that many bytes, the same on all ranks, of the symmetric heap. Dropping them is local.
  Memory allocate(const Communicator& comm, std::int64_t bytes);

  /// All plans share it, since only one barrier may be in flight.
  cudaStream_t stream() const { return stream_.get(); }

  REPENCIL_IMPORT(nvshmemx_putmem_nbi_on_stream);
  REPENCIL_IMPORT(nvshmemx_barrier_all_on_stream);

 private:
  Nvshmem();

  void start(const Communicator& comm);
  static int stop(MPI_Comm self, int key, void* value, void* state);
  void grow(const Communicator& comm, std::int64_t bytes);
  void add_room(std::byte* start, std::int64_t bytes);

  REPENCIL_IMPORT(nvshmemx_get_uniqueid);
  REPENCIL_IMPORT(nvshmemx_set_attr_uniqueid_args);
  REPENCIL_IMPORT(nvshmemx_hostlib_init_attr);
  REPENCIL_IMPORT(nvshmemx_hostlib_finalize);
  REPENCIL_IMPORT(nvshmemx_init_status);
  REPENCIL_IMPORT(nvshmem_my_pe);
  REPENCIL_IMPORT(nvshmem_n_pes);
  REPENCIL_IMPORT(nvshmem_malloc);

  std::vector<int> members_;  // Their ranks in MPI_COMM_WORLD; empty until it runs.
  int device_ = -1;
  Stream stream_;
  /// NVSHMEM does not tell how much of its heap is free, and hangs if the heap cannot grow on one rank. So
  /// the heap is taken in whole steps of growth, and divided here. These are the free parts, by their start.
  std::map<std::byte*, std::int64_t> room_;
};

}  // namespace repencil::core::gpu
