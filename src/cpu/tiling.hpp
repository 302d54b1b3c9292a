// What a stage does to each tile, in order, and how large the tiles are.
#pragma once

#include <vector>

#include "plan/schedule.hpp"

namespace repencil::core {

/// Sweeps with an operator between each two, or one sweep alone. They run on one part of the tile after
/// another, so that an operator finds its values in the nearest cache.
struct SweepGroup {
  /// One of kind `none` only copies, and has the axis -1.
  std::vector<AxisTransform> sweeps;
  std::vector<const OperatorSite*> sites;
};

std::vector<SweepGroup> groups_of(const Stage& stage);

/// The axes along which those groups need all of the stage's box.
AxisSet whole_axes_of(std::span<const SweepGroup> groups);

/// A tile of a box of that `shape`: whole along the axes that must be, and along the others as long as fits,
/// the fastest first. It is `buffered` if it is stored between its sweeps.
Shape tile_shape(Shape shape, AxisSet whole, const Stage& stage, std::int64_t element_bytes, bool buffered);

/// What a tile may take of a core's own cache, beside the strips.
std::int64_t core_tile_bytes();

/// The memory order in which an operator gets its values from the sweep along `axis`.
Index operand_order(const Stage& stage, const OperatorSite& site, int axis);

}  // namespace repencil::core
