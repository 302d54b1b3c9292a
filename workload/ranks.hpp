// What the ranks of a program do together: agree on an error, check memory, and take times.
#pragma once

#include <mpi.h>

#include <functional>
#include <string>
#include <vector>

namespace repencil::cli {

int rank_in(MPI_Comm comm);
int size_of(MPI_Comm comm);

/// Runs `work`, which must not wait for other ranks. If it throws on any rank, all throw that error.
void together(MPI_Comm comm, const std::function<void()>& work);

/// Throws on all ranks unless every host has free memory for the `bytes` that each of its ranks names.
/// `malloc` would succeed, and the system would kill the job later.
void require_memory(MPI_Comm comm, double bytes, const std::string& subject = "the problem");

struct Contender {
  std::string name;
  std::function<void()> run;
  std::function<void()> prepare = [] {};  ///< Before each run, and not timed.
};

/// Runs the contenders in turn and returns for each the median of the slowest rank's time, in milliseconds.
/// With `repeats` = 0 it makes at least five turns, and more until about a second has passed.
std::vector<double> race(MPI_Comm comm, const std::vector<Contender>& contenders, int repeats);

}  // namespace repencil::cli
