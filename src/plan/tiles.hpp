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

}  // namespace repencil::core
