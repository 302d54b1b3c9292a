// Decides which partitions an array passes through, and which axes are transformed in each.
#pragma once

#include <string>
#include <vector>

#include "plan/choice.hpp"
#include "plan/partial_route.hpp"

namespace repencil::core {

struct Route {
  std::vector<GlobalStage> stages;  ///< Forward.
  std::size_t spectral = 0;         ///< The stage at which the spectrum is complete. A move may follow.
  Index order;                      ///< The field's memory order.
  Choice choice;                    ///< With the grid and the tile size that were settled on.
  std::string reason;               ///< Why it won.
};

/// The partitions depend on the choice's grid alone, and those of the field and the spectrum on no pretend
/// nodes but the job's `layout_nodes`.
Route find_route(const Job& job, const Choice& choice);

}  // namespace repencil::core
