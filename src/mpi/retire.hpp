// Things that only all ranks together can free, such as MPI windows and NCCL communicators.
#pragma once

#include <mpi.h>

#include <functional>
#include <memory>

namespace repencil::core {

/// Collective. Dropping the last copy of the result is local, and only retires the thing. `free` runs in a
/// later `free_retired` on the same group of ranks, once all of them have retired it; it may be collective,
/// and may hold further such handles. What is left at MPI_Finalize, retired or not, is freed then if it is
/// `part_of_mpi`, and else left to the end of the process.
std::shared_ptr<void> free_jointly(MPI_Comm comm, std::function<void()> free, bool part_of_mpi = false);

/// Whether this rank has retired anything that is not yet freed.
bool has_retired();

/// Collective. Frees what all ranks of `comm` have retired, the newest first.
void free_retired(MPI_Comm comm);

}  // namespace repencil::core
