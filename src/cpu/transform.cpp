#include "cpu/transform.hpp"

#include <algorithm>
#include <chrono>
#include <exception>
#include <mutex>
#include <numeric>
#include <optional>

#include "cpu/operator.hpp"
#include "cpu/store_trial.hpp"
#include "cpu/sweep.hpp"
#include "cpu/tiling.hpp"
#include "geometry/box.hpp"

namespace repencil::core {
namespace {

using std::int64_t;
using Clock = std::chrono::steady_clock;

/// A larger tile buffer lies in main memory: it is written past the cache, and fetched ahead.
constexpr int64_t uncached_tile_bytes = 7 << 20;

/// Cuts a box into parts of that shape, and calls `visit(part)` for those numbered from `first` to before
/// `last`.
template <class Visit>
void each_part(const Box& box, const Shape& shape, const Index& order, int64_t first, int64_t last,
               Visit visit) {
  for (int64_t number = first; number < last; ++number) {
    Box part = box;
    int64_t rest = number;
    for (int i = box.axes() - 1; i >= 0; --i) {
      const int64_t axis = order[i];
      const int64_t count = divide_up(box.extent(axis), shape[axis]);
      part.lower[axis] += rest % count * shape[axis];
      part.upper[axis] = std::min(box.upper[axis], part.lower[axis] + shape[axis]);
      rest /= count;
    }
    visit(part);
  }
}

int64_t count_parts(const Box& box, const Shape& shape) {
  int64_t count = 1;
  for (int axis = 0; axis < box.axes(); ++axis) count *= divide_up(box.extent(axis), shape[axis]);
  return count;
}

/// Changes the extents of a shape, or of a box that is whole along them, as a step does.
void pass_through(const AxisTransform& sweep, Index& upper) {
  if (sweep.axis >= 0) upper[sweep.axis] = sweep.outputs();
}
void pass_through(const OperatorSite& site, Index& upper) {
  if (site.inputs != site.outputs) upper.back() = site.outputs;
}

/// With the whole axes at least as long as the operators see them.
Shape widened(Shape shape, AxisSet whole, const OperatorSite& site) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    const int64_t seen =
        axis < site.shape.size() ? site.box.extent(axis) : std::max(site.inputs, site.outputs);
    if (whole[axis]) shape[axis] = std::max(shape[axis], seen);
  }
  return shape;
}

/// What a rank hands to itself is read again at once, so it is worth keeping in the cache if it fits.
int cached_buffer_of(const Stage& stage) {
  int64_t cells = 0;
  for (const Piece& piece : stage.destinations)
    cells += piece.buffer == stage.own_buffer ? piece.box.size() : 0;
  return cells > 0 && cells * stage.element_out.bytes <= cached_bytes ? stage.own_buffer : -1;
}

class TransformKernel final : public Kernel {
 public:
  TransformKernel(const Stage& stage, CpuResources& resources) : stage_(stage), resources_(resources) {
    const std::vector<SweepGroup> groups = groups_of(stage);
    const AxisSet whole = whole_axes_of(groups);
    Shape largest = stage.box.shape();
    for (const OperatorSite& site : stage.sites) largest = widened(largest, whole, site);
    tile_ =
        tile_shape(largest, whole, stage, stage.element_in.bytes, groups.size() > 1 || !stage.sites.empty());

    const int64_t stage_bytes = largest.product() * stage.element_in.bytes;
    // Several sources come from an exchange, and so from another core or from memory.
    fetches_ = stage_bytes > (stage.sources.size() > 1 ? core_tile_bytes() / 4 : cached_bytes / 4);
    // What a stage overwrites where it read it is in cache already.
    const bool in_place = stage.sources[0].buffer == stage.destinations[0].buffer;
    stream_ = !in_place && (stage.feeds_peers || stage_bytes > cached_bytes);
    if (stream_ && stage.feeds_peers && stage_bytes <= 2 * cached_bytes) trial_.emplace();
    // Stores wait for the shared cache without holding up the arithmetic, so only memory is fetched ahead.
    const TileLocation destination{
        stage.destinations,     stage.element_out, -1, {}, stage_bytes > cached_bytes / 2 && !in_place,
        cached_buffer_of(stage)};
    TileLocation at{stage.sources, stage.element_in, -1, {}, fetches_};
    Shape shape = tile_;
    for (int axis = 0; axis < shape.size(); ++axis)
      shape[axis] = std::min(shape[axis], stage.box.extent(axis));
    for (const SweepGroup& group : groups)
      add(group, whole_axes_of({&group, 1}) == whole, &group == &groups.back() ? &destination : nullptr, at,
          shape);
    resources.reserve(tile_bytes_, std::max(stage.sources.size(), stage.destinations.size()));
  }

  void run(std::size_t chunk, Addresses addresses, const Operators& operators) override {
    const Box& box = stage_.chunks[chunk];
    if (box.empty()) return;
    const bool is_timed = trial_ && chunk == 0;
    if (is_timed) stream_ = trial_->streams();
    const Clock::time_point start = is_timed ? Clock::now() : Clock::time_point();
    std::mutex mutex;
    std::exception_ptr thrown;
    resources_.share(count_parts(box, tile_), [&](Worker& worker, int64_t first, int64_t last) {
      try {
        worker.streams = stream_;
        worker.pipeline.set_fetching(fetches_);
        each_part(box, tile_, stage_.order, first, last,
                  [&](const Box& tile) { run_tile(worker, tile, addresses, operators); });
        worker.pipeline.drain();
      } catch (...) {
        const std::lock_guard lock(mutex);
        if (!thrown) thrown = std::current_exception();
      }
    });
    if (thrown) std::rethrow_exception(thrown);
    if (is_timed) trial_->record(std::chrono::duration<double>(Clock::now() - start).count());
  }

 private:
  struct Group {
    Shape part;
    std::vector<Sweep> sweeps;
    std::vector<TileOperator> operators;
  };

  /// Operators take turns with the buffers that hold a part.
  static int operand_buffer(std::size_t number) {
    return Worker::first_operand + static_cast<int>(number % 2);
  }

  TileLocation buffer(int number, const Shape& shape, const Index& order, const Datatype& element) {
    const Index strides = padded_strides(shape, order, element.bytes);
    const int64_t bytes = shape[order[0]] * strides[order[0]] * element.bytes;
    tile_bytes_[number] = std::max(tile_bytes_[number], bytes);
    return {{}, element, number, strides, bytes > uncached_tile_bytes};
  }

  /// `at` and `shape` follow the tile. Without a `destination`, the group leaves that in a buffer.
  void add(const SweepGroup& group, bool takes_tile, const TileLocation* destination, TileLocation& at,
           Shape& shape) {
    Shape part = shape;
    if (!takes_tile && !group.sites.empty()) {
      const AxisSet whole = whole_axes_of({&group, 1});
      const OperatorSite& site = *group.sites[0];
      const Shape fitting = tile_shape(widened(shape, whole, site), whole, stage_, site.element.bytes, true);
      std::ranges::transform(shape, fitting, part.begin(), std::ranges::min);
    }
    Group& made = groups_.emplace_back(Group{part});
    const TileLocation first = at;
    const Shape first_shape = shape;
    for (std::size_t i = 0; i < group.sweeps.size(); ++i) {
      const AxisTransform& sweep = group.sweeps[i];
      const Datatype element =
          sweep.kind == Kind::rfft ? floating_type(is_single(at.element), !sweep.inverse) : at.element;
      pass_through(sweep, shape);
      pass_through(sweep, part);
      const Shape swept = part;
      TileLocation to;
      if (i < group.sites.size()) {
        const OperatorSite& site = *group.sites[i];
        const Index order = operand_order(stage_, site, sweep.axis);
        Shape room = part;
        if (site.outputs > site.inputs) pass_through(site, room);
        to = buffer(operand_buffer(i), room, order, element);
        tile_bytes_[Worker::wave_numbers] = std::max<int64_t>(
            tile_bytes_[Worker::wave_numbers], sizeof(int64_t) * std::reduce(room.begin(), room.end()));
        made.operators.emplace_back(site, room, to.tile_strides, order, resources_.widest());
        pass_through(site, shape);
        pass_through(site, part);
      } else if (destination != nullptr) {
        to = *destination;
      } else {
        // A single pass in place cannot let its last vector overlap, so it is worth a second small buffer.
        const bool alternates = first.tile >= 0 && sweep.length <= max_fixed_radix &&
                                tile_bytes_[first.tile] <= 2 * core_tile_bytes();
        const bool same =
            element == first.element && !alternates &&
            std::equal(shape.begin(), shape.end() - (stage_.fields > 1 ? 1 : 0), first_shape.begin());
        to = buffer(first.tile < 0 ? 0 : same ? first.tile : 1 - first.tile, shape, stage_.order, element);
      }
      const bool streams_tile = to.far && to.tile != first.tile;
      made.sweeps.emplace_back(sweep, at, to, swept, stage_.order, streams_tile, resources_);
      at = to;
    }
  }

  void run_tile(Worker& worker, Box tile, Addresses addresses, const Operators& operators) const {
    for (const Group& group : groups_) {
      each_part(tile, group.part, stage_.order, 0, count_parts(tile, group.part), [&](Box part) {
        for (std::size_t i = 0; i < group.sweeps.size(); ++i) {
          group.sweeps[i].feed(worker, part, tile.lower, addresses);
          if (i == group.operators.size()) break;
          const TileOperator& op = group.operators[i];
          pass_through(group.sweeps[i].transform(), part.upper);
          pass_through(op.site(), part.upper);
          worker.pipeline.push({&op, operators[op.site().slot], worker.tiles[operand_buffer(i)], part,
                                addresses, reinterpret_cast<int64_t*>(worker.tiles[Worker::wave_numbers])});
        }
      });
      for (const Sweep& sweep : group.sweeps) pass_through(sweep.transform(), tile.upper);
      for (const TileOperator& op : group.operators) pass_through(op.site(), tile.upper);
    }
  }

  const Stage& stage_;
  CpuResources& resources_;
  Shape tile_;
  bool fetches_;  // Whether the sources are fetched ahead.
  bool stream_;   // Whether the results bypass the cache.
  std::optional<StoreTrial> trial_;
  std::vector<Group> groups_;
  TileBytes tile_bytes_{};
};

}  // namespace

std::unique_ptr<Kernel> make_transform_kernel(const Stage& stage, CpuResources& resources) {
  return std::make_unique<TransformKernel>(stage, resources);
}

}  // namespace repencil::core
