// Sums a strided array along some of its axes.
#pragma once

#include "device/executor.hpp"
#include "plan/summation.hpp"

namespace repencil::core {

/// Stores the sums numbered from `first` to before `last`. None depends on how they are shared among threads.
void run_summation(const Summation& sum, const Datatype& element, Addresses addresses, std::int64_t first,
                   std::int64_t last);

}  // namespace repencil::core
