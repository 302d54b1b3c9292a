// One of repencil's plans, which serves all of FFTW's plans for a problem and for its inverse.
#pragma once

#include <mpi.h>

#include <repencil/plan.hpp>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "passes.hpp"

namespace repencil::fftw_mpi {

class SharedPlan {
 public:
  /// Collective: an earlier plan if it serves and no rank has dropped it yet, and else a new one. If
  /// `hurried`, a new one waits for its first run to claim its buffers, as FFTW's plans do.
  static std::shared_ptr<SharedPlan> find_or_make(MPI_Comm comm, const Pass& pass, const Options& options,
                                                  bool hurried);
  /// Lets go of the small plans that are kept for programs that plan anew for each transform.
  static void drop_kept();

  SharedPlan(MPI_Comm comm, const Pass& pass, Options options);

  /// Collective. Threads that run this plan at once must each give a communicator of their own.
  void run(Direction direction, void* in, void* out, MPI_Comm comm);

 private:
  std::unique_lock<std::mutex> wait_for_turn(MPI_Comm comm);

  Problem problem_;
  Options options_;
  std::optional<Plan> plan_;

  bool takes_turns_ = false;
  std::mutex mutex_;
  std::condition_variable finished_one_;
  std::atomic<std::int64_t> issued_ = 0;
  std::int64_t finished_ = 0;
};

/// Collective: whether `condition` holds on all ranks.
bool on_all_ranks(MPI_Comm comm, bool condition);

}  // namespace repencil::fftw_mpi
