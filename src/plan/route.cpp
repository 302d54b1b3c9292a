#include "plan/route.hpp"

#include <algorithm>
#include <bit>

namespace repencil::core {
namespace {

/// A grid that leaves the axes in `whole` uncut.
Index grid_keeping(const Shape& shape, AxisSet whole, int ranks, const Index& order) {
  Index grid;
  for (int axis = 0; axis < shape.size(); ++axis) grid.push_back(whole[axis] ? 1 : 0);
  return complete_grid(shape, grid, ranks, order);
}

class Router {
 public:
  Router(const Job& job, const Choice& choice, const Index& order)
      : job_(job), choice_(choice), order_(order), element_(job.input_element) {
    for (int i = job.axes() - 1; i >= 0; --i) {
      const int axis = static_cast<int>(order[i]);
      if (job.kinds[axis] != Kind::none) todo_.push_back(axis);
    }
    // The real axis halves the data, and must come before every complex one.
    std::stable_partition(todo_.begin(), todo_.end(),
                          [&](int axis) { return job.kinds[axis] == Kind::rfft; });
  }

  Route find() {
    Route route;
    if (job_.inputs.empty()) route.grid = field_grid();
    partition_ = job_.inputs.empty() ? Partition::split(job_.input_shape, route.grid)
                                     : partition_of(job_.input_shape, job_.inputs);
    route.stages.push_back(next_stage());
    while (!todo_.empty() || !keeps_whole(partition_, wanted(0))) {
      if (ready_axes().empty()) partition_ = next_partition();
      route.stages.push_back(next_stage());
    }
    route.spectral = route.stages.size() - 1;
    if (job_.outputs.empty()) return route;
    const Partition output = partition_of(job_.output_shape, job_.outputs);
    if (!output.matches(partition_)) route.stages.push_back({output, output, element_, element_, {}});
    return route;
  }

 private:
  static bool keeps_whole(const Partition& partition, AxisSet axes) {
    return (partition.whole_axes() & axes) == axes;
  }

  /// The next `count` axes to transform; with all of them, also the operator's axis.
  AxisSet wanted(std::size_t count) const {
    AxisSet axes;
    for (std::size_t i = 0; i < count; ++i) axes.set(todo_[i]);
    if (count == todo_.size() && job_.line_axis >= 0) axes.set(job_.line_axis);
    return axes;
  }

  Index field_grid() const {
    const Shape& shape = job_.input_shape;
    const int ranks = job_.ranks();
    if (!choice_.grid.empty()) return choice_.grid;
    if (!job_.grid.empty()) return complete_grid(shape, job_.grid, ranks, order_);
    const AxisSet first = todo_.empty() || job_.axes() == 1 ? AxisSet() : AxisSet().set(todo_[0]);
    const Index grid = grid_keeping(shape, first, ranks, order_);
    const AxisSet all = wanted(todo_.size());
    if (static_cast<int>(all.count()) == job_.axes()) return grid;
    // Cutting only untransformed axes saves every exchange, which is worth some imbalance.
    const Index local = grid_keeping(shape, all, ranks, order_);
    return 2 * block_of(shape, local, 0).size() <= 3 * block_of(shape, grid, 0).size() ? local : grid;
  }

  /// The axes that can be transformed without moving the array, in the order to do so.
  std::vector<int> ready_axes() const {
    const AxisSet whole = partition_.whole_axes();
    const bool complex = is_complex(element_) || (!todo_.empty() && whole[todo_[0]]);
    std::vector<int> ready;
    for (const int axis : todo_) {
      if (whole[axis] && (complex || job_.kinds[axis] != Kind::fft)) ready.push_back(axis);
    }
    return ready;
  }

  GlobalStage next_stage() {
    GlobalStage global{partition_, {}, element_, element_, {}};
    // A tile also holds a few cache lines of the fastest axis, until that axis is transformed with it.
    constexpr std::int64_t least_row_bytes = 256;
    std::int64_t cells = 1;
    std::int64_t row_bytes = std::min(least_row_bytes, partition_.shape[order_.back()] * element_.bytes);
    for (const int axis : ready_axes()) {
      cells *= partition_.shape[axis];
      if (axis == order_.back()) row_bytes = element_.bytes;
      if (!global.transforms.empty() && cells * row_bytes > choice_.tile_bytes) break;
      AxisTransform transform{axis, job_.kinds[axis], job_.input_shape[axis], job_.modes[axis]};
      transform.ortho = job_.norm == Norm::ortho;
      global.transforms.push_back(transform);
      partition_.resize(axis, transform.outputs());
      if (transform.kind == Kind::rfft) element_ = job_.output_element;
      std::erase(todo_, axis);
    }
    global.after = partition_;
    global.element_after = element_;
    return global;
  }

  /// The best balanced partition with these axes whole. One that stays within groups of ranks is preferred.
  Partition making_whole(AxisSet axes) const {
    const Shape& shape = partition_.shape;
    if (static_cast<int>(axes.count()) == job_.axes()) {
      Partition gathered{shape, std::vector(job_.ranks(), Box::whole(Index::filled(job_.axes(), 0)))};
      gathered.boxes[0] = Box::whole(shape);
      return gathered;
    }
    Partition best = Partition::split(shape, grid_keeping(shape, axes, job_.ranks(), order_));
    const AxisSet cut = axes & ~partition_.whole_axes();
    if (cut.count() != 1) return best;
    const int joined = std::countr_zero(cut.to_ulong());
    const std::int64_t largest = best.largest();
    for (const std::int64_t axis : order_) {
      if (axes[axis]) continue;
      std::optional<Partition> regrouped = partition_.regrouped(joined, static_cast<int>(axis));
      if (regrouped && regrouped->largest() <= largest + largest / 10) return std::move(*regrouped);
    }
    return best;
  }

  Partition next_partition() const {
    if (!job_.outputs.empty()) {
      Partition output = partition_of(job_.output_shape, job_.outputs);
      if (keeps_whole(output, wanted(todo_.size()))) {
        for (const int axis : todo_) output.resize(axis, job_.input_shape[axis]);
        return output;
      }
    }
    if (todo_.empty()) return making_whole(wanted(0));
    Partition narrow = making_whole(AxisSet().set(todo_[0]));
    // More whole axes save a stage, which is worth some imbalance.
    const std::int64_t bearable = narrow.largest() + narrow.largest() / 2;
    for (std::size_t count = todo_.size(); count > 0 && !choice_.pencils; --count) {
      if (wanted(count).count() == 1) break;
      Partition wide = making_whole(wanted(count));
      if (wide.largest() <= bearable) return wide;
    }
    return narrow;
  }

  const Job& job_;
  const Choice& choice_;
  Index order_;
  Datatype element_;
  Partition partition_;
  std::vector<int> todo_;
};

}  // namespace

GlobalStage GlobalStage::reversed() const {
  GlobalStage result{after, before, element_after, element_before, {transforms.rbegin(), transforms.rend()}};
  for (AxisTransform& transform : result.transforms) transform.inverse = !transform.inverse;
  return result;
}

Route find_route(const Job& job, const Choice& choice, const Index& order) {
  return Router(job, choice, order).find();
}

}  // namespace repencil::core
