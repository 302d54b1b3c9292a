// The FFT of one long line whose length has a large prime factor, with tables of a few times the line.
//
// A line program for such a length would list every row of every pass of a convolution that is twice as long.
// Here that convolution is a matrix, whose columns and rows take two short programs.
#pragma once

#include <cstdint>

#include "cpu/engine.hpp"

namespace repencil::core {

/// From this length on, the tables of a line program would take tens of megabytes.
inline constexpr std::int64_t least_long_bluestein = 1 << 15;

/// Adds the memory that it takes to `bytes`.
LineFft make_long_bluestein(const LineRequest& request, const Options& options, std::int64_t& bytes);

}  // namespace repencil::core
