// The layouts that the ranks have named, held once and without unused axes.
#pragma once

#include <repencil/layout.hpp>

#include <span>

#include "geometry/box_list.hpp"
#include "geometry/partition.hpp"

namespace repencil::core {

/// Where one rank's cells lie in its memory.
struct Placement {
  Box box;
  Index ghosts;
  Index strides;
  Index order;  ///< Of other ranks, only the common one is known.

  static Placement of(const Layout& layout) {
    return {layout.box(), layout.ghosts(), layout.strides(), layout.order()};
  }
};

/// By rank. Copies share their lists.
class Placements {
 public:
  /// Adds a layout to the numbers that its rank sends to all others.
  static void pack(const Layout& layout, std::vector<std::int64_t>& record);
  static std::size_t packed_size(int axes) { return std::size_t{5} * axes; }

  Placements() = default;
  /// A rank's layout starts `stride` numbers after that of the rank before it.
  Placements(const Shape& shape, std::span<const std::int64_t> records, std::size_t stride);

  bool empty() const { return !boxes_; }
  Placement operator[](int rank) const;
  const BoxList& boxes() const { return *boxes_; }
  Partition partition() const { return Partition(boxes_); }
  /// The widest of any rank that owns cells.
  const Index& most_ghosts() const { return most_ghosts_; }
  /// The memory order of the first rank that owns cells, or else `usual`. The workspace follows it.
  Index order_or(const Index& usual) const { return order_.empty() ? usual : order_; }

 private:
  std::shared_ptr<const BoxList> boxes_;
  std::shared_ptr<const std::vector<std::int64_t>> storage_;  // Each rank's ghosts and strides.
  Index most_ghosts_;
  Index order_;
};

}  // namespace repencil::core
