// Cuts the work of a stage into chunks, which are computed and sent one after another.
#pragma once

#include "geometry/box.hpp"
#include "plan/schedule.hpp"

namespace repencil::core {

/// Part `chunk` of `count` of a box of that stage, cut along the slowest axis that need not be whole and is
/// long enough. It may be empty.
Box chunk_of(const Box& box, const Stage& stage, int chunk, int count);

/// Lets the sends of an exchange share the room of `depth` chunks, in turn.
void fold_into_ring(Exchange& exchange, int depth);

}  // namespace repencil::core
