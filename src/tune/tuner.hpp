// Comes by a plan's choice: as pinned, from wisdom, by timing, or as estimated.
#pragma once

#include <repencil/report.hpp>

#include <memory>

#include "plan/choice.hpp"
#include "run/context.hpp"
#include "tune/search.hpp"

namespace repencil::core {

struct Decision {
  Choice choice;
  Tuning tuning;
};

/// Collective, within an `agree`, and the same on all ranks. Trouble with the wisdom file is only a warning.
Decision decide(const std::shared_ptr<const Context>& context, const Progress& progress);

}  // namespace repencil::core
