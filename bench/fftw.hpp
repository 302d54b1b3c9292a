// Runs a scenario through FFTW's MPI interface: in the real library at its best, or in repencil's layer.
#pragma once

#include <string>
#include <vector>

#include "comparisons.hpp"

namespace repencil::bench {

struct Peer {
  std::vector<cli::Contender> contenders;  ///< Out of place and in place; both are forward plus backward.
  double error = 0;                        ///< The largest of theirs, as Workload::error defines it.
};

/// Plans and checks a complex, a real or a real-to-real transform. On several ranks its output is transposed.
/// Collective.
Peer fftw_peer(MPI_Comm comm, const cli::Scenario& scenario, const Settings& settings);

/// The choices that a program makes when it calls FFTW-MPI.
struct FftwUsage {
  bool in_place = false;
  bool transposed = false;
};

/// Makes the same calls of the layer and of FFTW-MPI, compares their results, and races them. Last axes of
/// kind `none` are FFTW's `howmany`, and a scenario with no other kind transposes its first two axes.
Result layer_against_fftw(const cli::Scenario& scenario, FftwUsage usage, const Settings& settings);

/// Such as "fftw-3.3.10-sse2-avx", which names the instruction sets that it was built for.
std::string fftw_build();

}  // namespace repencil::bench
