// What collective calls need from a GPU, free of CUDA. src/cuda implements and registers it.
//
// A call on device memory is checked and sized on the host as any other, and then takes the first route that
// is open to it:
//   1. `can_enqueue`: `enqueue` puts it on the stream (NCCL), and no rank waits for the stream;
//   2. `mpi_can_move`: once the stream is idle, MPI is given the device pointers;
//   3. staging: `copy` to `host_memory`, wait until the stream is idle, MPI, `copy` back, wait again.
// Reductions never take the second route, since MPI would compute on the host.
// tests/collective/device_test.cpp has a model of this interface on host memory.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>

#include "collective/transfer.hpp"

namespace repencil::core::collective {

/// One for each communicator that has made a call on device memory, for the GPU that was current then.
/// Methods throw Error and, but for `enqueue`, involve no other rank. They may be called from inside any wait
/// (mpi/progress.hpp), so they must not wait through it themselves. The destructor must be local and safe
/// after MPI_Finalize.
class DeviceLink {
 public:
  virtual ~DeviceLink() = default;

  /// Throws `invalid_argument`, naming `what`, unless the device can use this memory. Called only with checks
  /// on, and never for an empty buffer.
  virtual void require_device_memory(const void* data, const char* what) = 0;

  /// Throws if the call cannot be made now: its network has failed, or its stream is capturing a graph that
  /// the call cannot be part of.
  virtual void require_ready(const Transfer& /*transfer*/) {}

  /// Must give one answer on all ranks, so it may look at `verb`, `datatype` and `operation.reduction` alone.
  /// Never asked about `barrier`. Integer sums wrap round.
  virtual bool can_enqueue(const Transfer& transfer) const = 0;

  /// Enqueues the call on `transfer.stream`. All ranks call it in one order, also with nothing to move.
  /// Every move can be a group of sends and receives: `transfer.sent(peer)` is matched by that peer's
  /// `transfer.received(rank)`, and empty pieces are empty on both sides. The piece for this rank itself is a
  /// plain copy, to be skipped if its two addresses are equal. If `transfer.overlaps()`, the `in_bytes` of
  /// input must be copied aside on the stream first. Otherwise the buffers are disjoint or in place as NCCL
  /// defines it.
  virtual void enqueue(const Transfer& transfer) = 0;

  /// Whether MPI takes device pointers in a blocking, or else a non-blocking, call that only moves data.
  virtual bool mpi_can_move(bool blocking) const = 0;

  /// Host memory for staging, at best pinned and reused: it is asked for in every call. `bytes` is positive.
  virtual std::shared_ptr<void> host_memory(std::int64_t bytes) = 0;

  /// Enqueues a copy between host and device, in either direction. `bytes` is positive.
  virtual void copy(void* to, const void* from, std::int64_t bytes, void* stream) = 0;

  /// Whether all work on the stream is done. Must not block.
  virtual bool is_idle(void* stream) = 0;
};

/// Collective, and must throw alike on all ranks (mpi/agree.hpp): `unavailable` if a rank has no GPU, or if
/// the route names NCCL or CUDA-aware MPI and that is missing. The link opens only the route that is named;
/// `automatic` opens all that work, and `staged` none. `comm` may be used during this call only.
using DeviceLinkFactory = std::unique_ptr<DeviceLink> (*)(MPI_Comm comm, DeviceRoute route);

/// Null in a build without a device. src/cuda sets it from the initialiser of a static variable.
inline DeviceLinkFactory make_device_link = nullptr;

}  // namespace repencil::core::collective
