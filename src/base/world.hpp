// This process's place in the job, for code that also runs without MPI.
#pragma once

#include <mpi.h>

#include <optional>

namespace repencil::core {

/// True between MPI_Init and MPI_Finalize.
inline bool mpi_is_running() noexcept {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

/// The rank in MPI_COMM_WORLD, while MPI is running.
inline std::optional<int> rank_in_world() noexcept {
  int rank = 0;
  if (!mpi_is_running() || MPI_Comm_rank(MPI_COMM_WORLD, &rank) != MPI_SUCCESS) return std::nullopt;
  return rank;
}

}  // namespace repencil::core
