// The few raw MPI calls that everything else rests on.
#pragma once

#include <mpi.h>

#include <vector>

#include "base/world.hpp"

namespace repencil::core {

/// Turns the status of an MPI call into an Error.
void check_mpi(int status, const char* call);

/// Throws, on this rank alone, unless MPI is running and `comm` is an intracommunicator.
void require_usable(MPI_Comm comm);

int rank_in(MPI_Comm comm);
int size_of(MPI_Comm comm);
/// For each rank of `part`, its rank in `whole`.
std::vector<int> members_of(MPI_Comm part, MPI_Comm whole = MPI_COMM_WORLD);

/// True once the request is complete, or if it is null.
bool is_complete(MPI_Request& request);

}  // namespace repencil::core
