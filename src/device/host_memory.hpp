// Host memory for large arrays.
#pragma once

#include <mpi.h>

#include <cstdint>

#include "device/executor.hpp"

namespace repencil::core {

inline constexpr std::int64_t huge_page = 2 << 20;

/// Zeroed, page-aligned, and on huge pages where the system gives them. Pages are claimed at first touch.
Memory allocate_host(std::int64_t bytes);

/// About how much of that memory this process holds but has not touched, so that the system counts it as
/// free.
double unclaimed_bytes();

/// Throws `out_of_memory`, naming `what` and both sizes, if this host cannot supply so many bytes beside the
/// `unclaimed` ones.
void require_host_memory(const char* what, double bytes, double unclaimed);
/// The same for the sums over the ranks of each `host`. Collective, within an `agree` on `comm`.
void require_host_memory(MPI_Comm comm, MPI_Comm host, const char* what, double bytes);

}  // namespace repencil::core
