#include <repencil/mpi_guard.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <exception>
#include <thread>

#include "base/error.hpp"
#include "mpi/mpi.hpp"
#include "mpi/progress.hpp"

namespace repencil::inline REPENCIL_ABI {

MpiGuard::MpiGuard(ThreadLevel wanted) {
  const std::array<int, 4> levels{MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED,
                                  MPI_THREAD_MULTIPLE};
  int ended = 0;
  MPI_Finalized(&ended);
  if (ended != 0) core::fail(ErrorCode::misuse, "MPI cannot be started again after MPI_Finalize");
  int level = MPI_THREAD_SINGLE;
  if (core::mpi_is_running()) {
    core::check_mpi(MPI_Query_thread(&level), "MPI_Query_thread");
  } else {
    core::check_mpi(MPI_Init_thread(nullptr, nullptr, levels.at(static_cast<int>(wanted)), &level),
                    "MPI_Init_thread");
    core::check_mpi(MPI_Comm_dup(MPI_COMM_WORLD, &exit_), "MPI_Comm_dup");
  }
  level_ = static_cast<ThreadLevel>(std::find(levels.begin(), levels.end(), level) - levels.begin());
}

MpiGuard::~MpiGuard() {
  if (!started_mpi() || !core::mpi_is_running()) return;
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 5s;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(exit_, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
    if (std::uncaught_exceptions() > 0 && std::chrono::steady_clock::now() > deadline) return;
    core::advance_tasks();  // A peer may still wait for a request that this rank dropped.
    std::this_thread::sleep_for(100us);
  }
  MPI_Comm_free(&exit_);
  MPI_Finalize();
}

}  // namespace repencil::inline REPENCIL_ABI
