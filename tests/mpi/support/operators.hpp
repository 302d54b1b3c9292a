// Compares `apply` with the reference transforms around the same operator. All checks are collective.
#pragma once

#include "mpi/support/checks.hpp"

namespace repencil::test {

/// The wave numbers of a cell of the reference spectrum; an `rfft` axis has no negative ones.
Index wave_numbers(const FftCase& test, const Shape& modes, Index cell);

/// Tells the axes apart, and is even in each, so that a real field stays real.
double weight(const Index& k);

/// Expects `run` to equal the reference transforms around `change`.
void check_apply(const FftCase& test, Plan& plan,
                 const std::function<void(const Mirror&, const Mirror&)>& run,
                 const std::function<void(Batch&)>& change);
/// The change that multiplies each mode by a function of its wave numbers.
std::function<void(Batch&)> times(const FftCase& test, const std::function<Value(const Index&)>& factor);

void check_multiplier(const FftCase& test, bool complex, const std::function<Value(const Index&)>& factor);

}  // namespace repencil::test
