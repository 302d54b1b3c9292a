// Boxes that follow no formula, such as those that a caller names.
#pragma once

#include <functional>

#include "geometry/cuts.hpp"

namespace repencil::core {

class BoxList : public Cuts {
 public:
  /// `bounds` has, rank after rank, the lower and then the upper corner.
  BoxList(const Shape& extents, std::vector<std::int64_t> bounds);

  Box box(int rank) const override;
  void find(const Box& region, std::vector<int>& found) const override;

  /// Throws, naming a cell, if the box of `rank` overlaps another. One rank's share of the check.
  void check_overlap(const char* what, int rank) const;
  /// Throws, naming a cell, unless the boxes, which must not overlap, cover the shape.
  void check_cover(const char* what) const;

 private:
  const std::int64_t* bounds_of(int rank) const { return &bounds_[std::size_t{2} * rank * shape.size()]; }

  std::vector<std::int64_t> bounds_;
};

/// Partition::regrouped for any boxes; null if a group does not span the axis.
std::shared_ptr<const Cuts> regrouped_list(const Shape& shape, int ranks,
                                           const std::function<Box(int rank)>& box_of, int joined, int cut);

}  // namespace repencil::core
