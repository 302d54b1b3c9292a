// How many of its axes a stage takes on at once.
#pragma once

#include "plan/partial_route.hpp"

namespace repencil::core {

/// Adds a stage as one or more, none of which takes on an axis that would make its tile larger than
/// `tile_bytes`.
void add_split(const GlobalStage& stage, const Index& order, std::int64_t tile_bytes,
               std::vector<GlobalStage>& stages);

/// The limit for a CPU. It decides the number of stages, so it must not follow the caches of one rank.
std::int64_t usual_tile_bytes(const Job& job, const std::vector<GlobalStage>& stages, const Index& order,
                              bool in_rounds);

/// For an exchange in rounds: the transforms of each stage that then works in the output. With more rounds
/// than a rank has planes, no stage may hold a plane: each takes one axis, and those that can wait are taken
/// out of `sent`.
std::vector<std::vector<AxisTransform>> share_out_axes(const GlobalStage& sender, const GlobalStage& last,
                                                       int rounds, std::vector<AxisTransform>& sent);

}  // namespace repencil::core
