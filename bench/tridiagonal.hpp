// The Poisson solver of a channel: transforms along some axes, and a tridiagonal solve along another.
#pragma once

#include "comparisons.hpp"

namespace repencil::bench {

/// `apply` with the solve as its operator, against forward, the same solve on the stored spectrum, and
/// backward. The line axis is by default the first of kind `none`.
Result tridiagonal(cli::Scenario scenario, const Settings& settings);

}  // namespace repencil::bench
