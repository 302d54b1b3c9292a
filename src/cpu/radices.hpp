// How the length of an FFT is factored into passes.
#pragma once

#include <cstdint>
#include <vector>

#include "cpu/kernels.hpp"

namespace repencil::core {

/// In the order of the passes; none if a prime factor is too large.
std::vector<int> radices_of(std::int64_t n, const LineKernels& kernels);

/// The length of at least `least` whose FFT is cheapest.
std::int64_t smooth_length(std::int64_t least, const LineKernels& kernels);

}  // namespace repencil::core
