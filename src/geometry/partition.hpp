// Who owns what: the boxes of all ranks, the same on every rank.
#pragma once

#include <repencil/index.hpp>

#include <optional>
#include <vector>

#include "geometry/box.hpp"

namespace repencil::core {

struct Partition {
  Shape shape;
  std::vector<Box> boxes;  ///< By rank.

  /// Even blocks on a grid of ranks, numbered with the last axis fastest.
  static Partition split(const Shape& shape, const Index& grid);

  int ranks() const { return static_cast<int>(boxes.size()); }
  std::int64_t largest() const;

  /// The axes that no box cuts.
  AxisSet whole_axes() const;

  /// Changes the extent of a whole axis.
  void resize(int axis, std::int64_t extent);

  /// Makes axis `joined` whole by cutting axis `cut`, exchanging only within the groups of ranks that differ
  /// along `joined` alone. Gives nothing unless each such group spans that axis.
  std::optional<Partition> regrouped(int joined, int cut) const;

  /// Whether every rank owns the same cells in both.
  bool matches(const Partition& other) const;

  /// Throws, naming a cell, if the box of `rank` overlaps another. One rank's share of the check.
  void check_overlap(const char* what, int rank) const;
  /// Throws, naming a cell, unless the boxes, which must not overlap, cover the shape.
  void check_cover(const char* what) const;
};

/// The box of one rank in `Partition::split`.
Box block_of(const Shape& shape, const Index& grid, int rank);

/// Fills the zeros in `grid` so that it holds `ranks` ranks: balanced, with few cut axes, and slow ones
/// first. Throws if that cannot be done.
Index complete_grid(const Shape& shape, const Index& grid, int ranks, const Index& order);

}  // namespace repencil::core
