// Boxes that follow no formula, such as those that a caller names.
#pragma once

#include "geometry/cuts.hpp"

namespace repencil::core {

class BoxList final : public Cuts {
 public:
  /// `bounds` has, rank after rank, the lower and then the upper corner.
  BoxList(const Shape& extents, std::vector<std::int64_t> bounds);

  Box box(int rank) const override;
  void find(const Box& region, std::vector<int>& found) const override;
  std::shared_ptr<const Cuts> regrouped(const Shape& extents, int joined, int cut) const override;

  /// Throws, naming a cell, if the box of `rank` overlaps another. One rank's share of the check.
  void check_overlap(const char* what, int rank) const;
  /// Throws, naming a cell, unless the boxes, which must not overlap, cover the shape.
  void check_cover(const char* what) const;

 private:
  const std::int64_t* bounds_of(int rank) const { return &bounds_[std::size_t{2} * rank * shape.size()]; }

  std::vector<std::int64_t> bounds_;
};

}  // namespace repencil::core
