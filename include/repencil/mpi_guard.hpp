// Keeps MPI running for the length of a scope.
#pragma once

#include <mpi.h>

#include <repencil/export.h>

namespace repencil::inline REPENCIL_ABI {

/// MPI's thread levels, from least to most.
enum class ThreadLevel { single, funneled, serialized, multiple };

/// Starts MPI unless it is running, and stops it only if it started it.
class REPENCIL_API MpiGuard {
 public:
  /// MPI may give less than is `wanted`, which is no error.
  explicit MpiGuard(ThreadLevel wanted = ThreadLevel::funneled);
  MpiGuard(const MpiGuard&) = delete;
  MpiGuard& operator=(const MpiGuard&) = delete;
  /// If an exception passes that the other ranks do not follow within seconds, MPI is left running: the
  /// launcher then ends the job when this process exits, where MPI_Finalize would hang.
  ~MpiGuard();

  ThreadLevel thread_level() const { return level_; }
  bool started_mpi() const { return exit_ != MPI_COMM_NULL; }

 private:
  ThreadLevel level_ = ThreadLevel::single;
  MPI_Comm exit_ = MPI_COMM_NULL;
};

}  // namespace repencil::inline REPENCIL_ABI
