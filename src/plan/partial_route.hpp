// The stages of a route so far, and the step that even grids of ranks would take next.
#pragma once

#include <vector>

#include "plan/job.hpp"
#include "plan/kinds.hpp"

namespace repencil::core {

/// Where the matrix of a split line meets the line itself.
struct FoldedEnd {
  Partition partition;  ///< Of the line.
  Fold fold;
};

/// A stage as all ranks see it: a partition, and the axes, if any, that are transformed in it.
struct GlobalStage {
  Partition before;
  Partition after;  ///< The same cuts, with the transformed axes at their new extents.
  Datatype element_before;
  Datatype element_after;
  std::vector<AxisTransform> transforms;

  // Only the stages of a split line have these. Their partitions and transforms are those of the matrix.
  Index order = {};
  std::optional<FoldedEnd> loads = {};   ///< In the first of them.
  std::optional<FoldedEnd> stores = {};  ///< In the last.

  /// What the exchanges before and after it see.
  const Partition& loaded() const { return loads ? loads->partition : before; }
  const Partition& stored() const { return stores ? stores->partition : after; }
  Index order_or(const Index& usual) const { return order.empty() ? usual : order; }

  /// Appends a forward transform.
  void add(const AxisTransform& transform);
  /// The same stage in the backward direction.
  GlobalStage reversed() const;
  /// Of the largest block, before or after.
  std::int64_t bytes() const;
};

/// A stage that only copies.
inline GlobalStage copy_in(const Partition& partition, const Datatype& element) {
  return {partition, partition, element, element, {}};
}

class PartialRoute {
 public:
  /// `order` is the field's memory order.
  PartialRoute(const Job& job, const Index& order);

  /// Adds a stage that transforms every axis that it can in `partition`.
  void enter(const Partition& partition);
  /// Whether the spectrum is complete, in a partition that suits the operator.
  bool is_complete() const;

  const std::vector<GlobalStage>& stages() const { return stages_; }
  const Shape& shape() const { return stages_.empty() ? job_->input_shape : stages_.back().after.shape(); }
  std::size_t axes_left() const { return todo_.size(); }
  /// The next `count` axes to transform; with all of them, also the operator's axis.
  AxisSet wanted(std::size_t count) const;
  /// A partition of the spectrum as it would be entered now, if that completes the route.
  std::optional<Partition> as_last(Partition spectrum) const;

  // Layouts that follow from a grid are promised, so these must keep their results.

  /// The grid of the field, with the job's own entries.
  Index field_grid() const;
  /// The same if no line could be split.
  Index grid_of_whole_lines() const;
  /// The best balanced even partition with these axes whole. One that stays within rows of ranks is
  /// preferred.
  Partition making_whole(AxisSet axes) const;
  /// With `pencils`, it makes one axis whole even where it could be several.
  Partition even_step(bool pencils) const;

 private:
  const Job* job_;
  Index order_;
  Datatype element_;
  std::vector<int> todo_;
  std::vector<GlobalStage> stages_;
};

}  // namespace repencil::core
