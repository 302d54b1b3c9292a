// FFTW-MPI at its best: measured plans, transposed output, and input that may be destroyed.
#pragma once

#include <string>
#include <vector>

#include "workload/workload.hpp"

namespace repencil::bench {

struct Peer {
  std::vector<cli::Contender> contenders;  ///< Out of place and in place; both are forward plus backward.
  double error = 0;                        ///< The largest of theirs, as Workload::error defines it.
};

/// Plans and checks `job`, which must be a complex, a real or a pure cosine or sine transform. If `wisdom`
/// names a folder, FFTW's plans are kept there. Collective.
Peer fftw_peer(MPI_Comm comm, const cli::Scenario& scenario, const std::string& wisdom);

/// Such as "fftw-3.3.10-sse2-avx", which names the instruction sets that it was built for.
std::string fftw_build();

}  // namespace repencil::bench
