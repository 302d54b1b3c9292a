// Even blocks on a grid of ranks, which are numbered with the last axis fastest.
#pragma once

#include "geometry/cuts.hpp"

namespace repencil::core {

/// Fills the zeros in `grid` so that it holds `ranks` ranks: balanced, with few cut axes, and slow ones
/// first. Throws if that cannot be done.
Index complete_grid(const Shape& shape, const Index& grid, int ranks, const Index& order);

/// One that leaves the axes in `whole` uncut.
Index grid_keeping(const Shape& shape, AxisSet whole, int ranks, const Index& order);

Box block_of(const Shape& shape, const Index& grid, int rank);

/// Ranks that the grid has no place for own nothing.
std::shared_ptr<const Cuts> grid_cuts(const Shape& shape, const Index& grid, int ranks);

}  // namespace repencil::core
