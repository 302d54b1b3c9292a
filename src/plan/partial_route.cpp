#include "plan/partial_route.hpp"

#include <algorithm>
#include <bit>

#include "geometry/grid.hpp"
#include "plan/split.hpp"

namespace repencil::core {
namespace {

/// The squarest way to fill two zeros of `grid`, those of the slowest axes outside `whole`, and the others
/// with ones. The slower axis gets the more ranks. Nothing if no such grid gives every rank a part.
std::optional<Index> pencil_grid(const Shape& shape, Index grid, AxisSet whole, std::int64_t ranks,
                                 const Index& order) {
  Index open;
  for (const std::int64_t axis : order) {
    if (grid[axis] == 0 && !whole[axis] && shape[axis] > 1) open.push_back(axis);
    grid[axis] = std::max<std::int64_t>(grid[axis], 1);
    ranks /= grid[axis];
  }
  std::optional<Index> best;
  for (std::int64_t few = 1; open.size() > 1 && few * few <= ranks; ++few) {
    for (const int more : {1, 0}) {
      grid[open[more]] = ranks / few;
      grid[open[1 - more]] = few;
      if (ranks % few == 0 && grid[open[0]] <= shape[open[0]] && grid[open[1]] <= shape[open[1]]) best = grid;
    }
  }
  return best;
}

bool keeps_whole(const Partition& partition, AxisSet axes) { return (partition.whole_axes() & axes) == axes; }

}  // namespace

void GlobalStage::add(const AxisTransform& transform) {
  transforms.push_back(transform);
  after.resize(transform.axis, transform.outputs());
  if (transform.kind == Kind::rfft) element_after = floating_type(is_single(element_after), true);
}

GlobalStage GlobalStage::reversed() const {
  GlobalStage result{after, before, element_after, element_before, {transforms.rbegin(), transforms.rend()},
                     order, stores, loads};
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
  GlobalStage stage = copy_in(partition, element_);
  const AxisSet whole = partition.whole_axes();
  for (const int axis : std::vector(todo_)) {
    if (!whole[axis] || (job_->kinds[axis] == Kind::fft && !is_complex(element_))) continue;
    AxisTransform transform = job_->transform_along(axis);
    transform.ortho = job_->norm == Norm::ortho;
    stage.add(transform);
    element_ = stage.element_after;
    std::erase(todo_, axis);
  }
  stages_.push_back(std::move(stage));
}

bool PartialRoute::is_complete() const {
  return todo_.empty() && keeps_whole(stages_.back().after, wanted(0));
}

AxisSet PartialRoute::wanted(std::size_t count) const {
  AxisSet axes = job_->whole_axes;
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
  if (!job_->grid.empty() || !shares_out_lines(*job_)) return grid_of_whole_lines();
  return grid_keeping(job_->input_shape, AxisSet().set().reset(job_->only_axis), job_->ranks(), order_);
}

Index PartialRoute::grid_of_whole_lines() const {
  const Shape& shape = job_->input_shape;
  const int ranks = job_->ranks();
  const auto is_all = [&](AxisSet axes) { return static_cast<int>(axes.count()) == job_->axes(); };
  if (is_all(job_->whole_axes)) return Index::filled(job_->axes(), 1);
  AxisSet first = job_->whole_axes;
  if (!todo_.empty() && !is_all(AxisSet(first).set(todo_[0]))) first.set(todo_[0]);
  if (!job_->grid.empty()) {
    const Index given = complete_grid(shape, job_->grid, ranks, order_);
    return job_->pencils ? pencil_grid(shape, job_->grid, first, ranks, order_).value_or(given) : given;
  }
  const Index grid = grid_keeping(shape, first, ranks, order_);
  if (job_->pencils)
    return pencil_grid(shape, Index::filled(job_->axes(), 0), first, ranks, order_).value_or(grid);
  const AxisSet all = wanted(todo_.size());
  if (is_all(all)) return grid;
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
  // Pencils that the program asks for stay pencils, which is worth more imbalance: they cut a whole axis.
  const AxisSet spared = job_->pencils ? axes | ~current.whole_axes() : axes;
  const std::int64_t bearable = largest + largest / (job_->pencils ? 2 : 10);
  for (const std::int64_t axis : order_) {
    if (spared[axis]) continue;
    std::optional<Partition> regrouped = current.regrouped(joined, static_cast<int>(axis));
    if (regrouped && regrouped->largest() <= bearable) return std::move(*regrouped);
  }
  return best;
}

Partition PartialRoute::even_step(bool pencils) const {
  if (!job_->outputs.empty()) {
    if (std::optional<Partition> output = as_last(job_->outputs.partition())) return std::move(*output);
  }
  if (todo_.empty()) return making_whole(wanted(0));
  Partition narrow = making_whole(AxisSet(job_->whole_axes).set(todo_[0]));
  // More whole axes save a stage, which is worth some imbalance.
  const std::int64_t bearable = narrow.largest() + narrow.largest() / 2;
  for (std::size_t count = todo_.size(); count > 0 && !pencils; --count) {
    if (wanted(count) == AxisSet(job_->whole_axes).set(todo_[0])) break;
    Partition wide = making_whole(wanted(count));
    if (wide.largest() <= bearable) return wide;
  }
  return narrow;
}

}  // namespace repencil::core
