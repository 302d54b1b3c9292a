// Messages on standard error, since FFTW's interface has no way to report an error.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace repencil::fftw_mpi {

inline void say(std::string_view text) {
  std::fprintf(stderr, "repencil: fftw_mpi: %.*s\n", static_cast<int>(text.size()), text.data());
}

/// Ends the program, which would otherwise go on with a wrong result.
[[noreturn]] inline void stop(std::string_view text) {
  say(text);
  std::abort();
}

}  // namespace repencil::fftw_mpi
