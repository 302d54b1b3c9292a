// Races a fused call (apply, a product or a convolution) with the best ways to do its job by separate calls.
#pragma once

#include <string>
#include <vector>

#include "workload/workload.hpp"

namespace repencil::cli {

/// One way to do the job. Sizes here are those of the rank that needs most.
struct Timed {
  std::string name;
  double milliseconds = 0;
  std::int64_t bytes = 0;  ///< All arrays that this way needs, and the workspace of its plan.
};

struct FusedTimes {
  Timed fused;
  std::vector<Timed> unfused;
  std::int64_t operand_bytes = 0;  ///< The inputs, outputs and multiplier of the fused call.
  double copy_milliseconds = 0;
  double difference = 0;  ///< The largest relative L2 distance of an unfused result from the fused one.

  const Timed& fastest() const;      ///< Of the unfused ways.
  std::int64_t least_bytes() const;  ///< Likewise, though that may be another way.
};

/// Compares the results on random data, and then times all ways in turn. `repeats` is as for `race`.
/// Collective.
FusedTimes race_fused(Workload& workload, int repeats);

}  // namespace repencil::cli
