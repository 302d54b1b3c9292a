// Host memory for large arrays.
#pragma once

#include <mpi.h>

#include <cstdint>

#include "device/executor.hpp"

namespace repencil::core {

/// Zeroed, page-aligned, and on huge pages where the system gives them. Pages are claimed at first touch.
Memory allocate_host(std::int64_t bytes);

/// Throws `out_of_memory`, naming `what` and both sizes, if this host cannot supply so many more bytes.
void require_host_memory(const char* what, double bytes);
/// The same on all ranks of `comm`, for the sum over the ranks of each `host`. Collective.
void require_host_memory(MPI_Comm comm, MPI_Comm host, const char* what, double bytes);

}  // namespace repencil::core
