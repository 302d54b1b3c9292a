// Splits the transform of a line into two: of the columns of a matrix, with twiddles, and then of its rows.
//
// Those are short lines that fit the cache, and that ranks can share out.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/choice.hpp"
#include "plan/partial_route.hpp"

namespace repencil::core {

/// From this length on, a CPU splits a line that is whole on a rank. Tests lower it.
inline std::int64_t least_split_length = 1 << 15;

/// Whether the job transforms one axis, whose lines are too few for the ranks until they are split.
bool shares_out_lines(const Job& job);

/// For such a job and a field that cuts that axis: all its work as one stage, which keeps the axis cut.
std::optional<GlobalStage> stage_across_ranks(const Job& job, const Partition& field);

/// The stages, each replaced by those of the matrix if it has a line that must or should be split. Adds to
/// `reason` which axis that is, or why a job that lacks lines is not split.
std::vector<GlobalStage> with_lines_split(const Job& job, const Choice& choice, const Index& order,
                                          const std::vector<GlobalStage>& stages, std::string& reason);

}  // namespace repencil::core
