// One of repencil's plans, which serves all of FFTW's plans for a problem and for its inverse.
#pragma once

#include <mpi.h>

#include <repencil/plan.hpp>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "passes.hpp"

namespace repencil::fftw_mpi {

class SharedPlan {
 public:
  /// Collective: an earlier plan if it serves and no rank has dropped it yet, and else a new one.
  static std::shared_ptr<SharedPlan> find_or_make(MPI_Comm comm, const Pass& pass, const Options& options);

  SharedPlan(MPI_Comm comm, const Pass& pass, const Options& options);

  /// Collective over `turns`, unless that is null. If threads may run this plan at once, each gives a
  /// communicator of its own, on which the ranks settle one order for the runs.
  void run(Direction direction, void* in, void* out, MPI_Comm turns);

  /// What repencil chose, and the workspace on this rank.
  const std::string& summary() const { return summary_; }

 private:
  Options options_;
  Plan plan_;
  std::string summary_;

  std::mutex mutex_;
  std::condition_variable finished_one_;
  std::atomic<std::int64_t> issued_ = 0;
  std::int64_t finished_ = 0;
};

/// Collective: whether `condition` holds on all ranks.
bool on_all_ranks(MPI_Comm comm, bool condition);

}  // namespace repencil::fftw_mpi
