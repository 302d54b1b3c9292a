// Decides which partitions an array passes through, and which axes are transformed in each.
#pragma once

#include <vector>

#include "plan/choice.hpp"
#include "plan/job.hpp"
#include "plan/kinds.hpp"

namespace repencil::core {

/// A stage as all ranks see it: a partition, and the axes, if any, that are transformed in it.
struct GlobalStage {
  Partition before;
  Partition after;  ///< The same cuts, with the transformed axes at their new extents.
  Datatype element_before;
  Datatype element_after;
  std::vector<AxisTransform> transforms;

  /// The same stage in the backward direction.
  GlobalStage reversed() const;
};

struct Route {
  std::vector<GlobalStage> stages;  ///< Forward.
  std::size_t spectral = 0;         ///< The stage at which the spectrum is complete. A move may follow.
  Index grid;                       ///< Of the field, if the planner split it.
};

/// `order` is the field's memory order. The partitions do not depend on the choice's tile size or transports.
Route find_route(const Job& job, const Choice& choice, const Index& order);

}  // namespace repencil::core
