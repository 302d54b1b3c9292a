#include "plan/partial_route.hpp"

#include <algorithm>
#include <bit>

#include "geometry/grid.hpp"

namespace repencil::core {
namespace {

/// A grid that leaves the axes in `whole` uncut.
Index grid_keeping(const Shape& shape, AxisSet whole, int ranks, const Index& order) {
  Index grid;
  for (int axis = 0; axis < shape.size(); ++axis) grid.push_back(whole[axis] ? 1 : 0);
  return complete_grid(shape, grid, ranks, order);
}

bool keeps_whole(const Partition& partition, AxisSet axes) { return (partition.whole_axes() & axes) == axes; }

}  // namespace

GlobalStage GlobalStage::reversed() const {
  GlobalStage result{after, before, element_after, element_before, {transforms.rbegin(), transforms.rend()}};
  for (AxisTransform& transform : result.transforms) transform.inverse = !transform.inverse;
  return result;
}

std::int64_t GlobalStage::bytes() const {
  return std::max(before.largest() * element_before.bytes, after.largest() * element_after.bytes);
}

PartialRoute::PartialRoute(const Job& job, const Index& order)
    : job_(&job), order_(order), element_(job.input_element) {
  for (int i = job.axes() - 1; i >= 0; --i) {
    const int axis = static_cast<int>(order[i]);
    if (job.kinds[axis] != Kind::none) todo_.push_back(axis);
  }
  // The real axis halves the data, and must come before every complex one.
  std::stable_partition(todo_.begin(), todo_.end(), [&](int axis) { return job.kinds[axis] == Kind::rfft; });
}

void PartialRoute::enter(const Partition& partition) {
  GlobalStage stage{partition, partition, element_, element_, {}};
  const AxisSet whole = partition.whole_axes();
  for (const int axis : std::vector(todo_)) {
    if (!whole[axis] || (job_->kinds[axis] == Kind::fft && !is_complex(element_))) continue;
    AxisTransform transform{axis, job_->kinds[axis], job_->input_shape[axis], job_->modes[axis]};
    transform.ortho = job_->norm == Norm::ortho;
    stage.transforms.push_back(transform);
    stage.after.resize(axis, transform.outputs());
    if (transform.kind == Kind::rfft) stage.element_after = element_ = job_->output_element;
    std::erase(todo_, axis);
  }
  stages_.push_back(std::move(stage));
}

bool PartialRoute::is_complete() const {
  return todo_.empty() && keeps_whole(stages_.back().after, wanted(0));
}

AxisSet PartialRoute::wanted(std::size_t count) const {
  AxisSet axes;
  for (std::size_t i = 0; i < count; ++i) axes.set(todo_[i]);
  if (count == todo_.size() && job_->line_axis >= 0) axes.set(job_->line_axis);
  return axes;
}

std::optional<Partition> PartialRoute::as_last(Partition spectrum) const {
  if (!keeps_whole(spectrum, wanted(todo_.size()))) return std::nullopt;
  for (const int axis : todo_) spectrum.resize(axis, job_->input_shape[axis]);
  return spectrum;
}

Index PartialRoute::field_grid() const {
  const Shape& shape = job_->input_shape;
  const int ranks = job_->ranks();
  if (!job_->grid.empty()) return complete_grid(shape, job_->grid, ranks, order_);
  const AxisSet first = todo_.empty() || job_->axes() == 1 ? AxisSet() : AxisSet().set(todo_[0]);
  const Index grid = grid_keeping(shape, first, ranks, order_);
  const AxisSet all = wanted(todo_.size());
  if (static_cast<int>(all.count()) == job_->axes()) return grid;
  // Cutting only untransformed axes saves every exchange, which is worth some imbalance.
  const Index local = grid_keeping(shape, all, ranks, order_);
  return 2 * block_of(shape, local, 0).size() <= 3 * block_of(shape, grid, 0).size() ? local : grid;
}

Partition PartialRoute::making_whole(AxisSet axes) const {
  const int ranks = job_->ranks();
  if (static_cast<int>(axes.count()) == job_->axes())
    return Partition(grid_cuts(shape(), Index::filled(job_->axes(), 1), ranks));
  Partition best(grid_cuts(shape(), grid_keeping(shape(), axes, ranks, order_), ranks));
  const Partition& current = stages_.back().after;
  const AxisSet cut = axes & ~current.whole_axes();
  if (cut.count() != 1) return best;
  const int joined = std::countr_zero(cut.to_ulong());
  const std::int64_t largest = best.largest();
  for (const std::int64_t axis : order_) {
    if (axes[axis]) continue;
    std::optional<Partition> regrouped = current.regrouped(joined, static_cast<int>(axis));
    if (regrouped && regrouped->largest() <= largest + largest / 10) return std::move(*regrouped);
  }
  return best;
}

Partition PartialRoute::even_step(bool pencils) const {
  if (!job_->outputs.empty()) {
    if (std::optional<Partition> output = as_last(job_->outputs.partition())) return std::move(*output);
  }
  if (todo_.empty()) return making_whole(wanted(0));
  Partition narrow = making_whole(AxisSet().set(todo_[0]));
  // More whole axes save a stage, which is worth some imbalance.
  const std::int64_t bearable = narrow.largest() + narrow.largest() / 2;
  for (std::size_t count = todo_.size(); count > 0 && !pencils; --count) {
    if (wanted(count).count() == 1) break;
    Partition wide = making_whole(wanted(count));
    if (wide.largest() <= bearable) return wide;
  }
  return narrow;
}

}  // namespace repencil::core
