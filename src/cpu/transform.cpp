#include "cpu/transform.hpp"

#include <algorithm>
#include <bit>
#include <exception>
#include <mutex>

#include "cpu/caches.hpp"
#include "cpu/copy.hpp"
#include "cpu/operator.hpp"
#include "cpu/sweep.hpp"
#include "geometry/box.hpp"

namespace repencil::core {
namespace {

using std::int64_t;

/// A larger tile buffer lies in main memory: it is written past the cache, and fetched ahead.
constexpr int64_t uncached_tile_bytes = 7 << 20;

/// What a tile may take of a core's own cache, beside the strips.
int64_t core_tile_bytes() { return std::clamp<int64_t>(caches().level2 / 4, 128 << 10, 512 << 10); }

/// Whole along the axes that must be, and along the others as long as fits, the fastest first.
Shape tile_shape(const Stage& stage) {
  Shape shape = stage.box.shape();
  AxisSet whole;
  for (const AxisTransform& transform : stage.transforms) whole.set(transform.axis);
  if (stage.site && stage.site->line_axis >= 0) whole.set(stage.site->line_axis);
  if (stage.site) whole.set(stage.site->shape.size());
  const int64_t element_bytes = stage.element_in.bytes;
  int64_t bytes = element_bytes;
  for (int axis = 0; axis < shape.size(); ++axis) bytes *= whole[axis] ? shape[axis] : 1;

  const bool buffered = stage.transforms.size() > 1 || stage.site;
  // Lines need neighbours to share vectors with. Long rows serve memory best: they cost nothing without a
  // buffer, and are worth a buffer of twice the usual size.
  const auto affordable =
      static_cast<int64_t>(std::bit_floor<std::uint64_t>(2 * core_tile_bytes() * element_bytes / bytes));
  const int64_t row_bytes = buffered ? std::clamp<int64_t>(affordable, 256, 4096) : 4096;
  int64_t least = !whole[stage.order.back()]                       ? row_bytes / element_bytes
                  : stage.transforms.size() > (stage.site ? 2 : 1) ? 1
                                                                   : 2 * cache_line / element_bytes;
  for (int i = shape.size() - 1; i >= 0; --i) {
    const int64_t axis = stage.order[i];
    if (whole[axis]) continue;
    const int64_t fits = std::max(core_tile_bytes() / bytes, least);
    const int64_t parts = std::max<int64_t>((shape[axis] + fits / 2) / fits, 1);
    shape[axis] = std::min(shape[axis], round_up(divide_up(shape[axis], parts), least));
    bytes *= shape[axis];
    if (shape[axis] >= cache_line / element_bytes) least = 1;
  }
  return shape;
}

/// Transforms that keep the shape commute. The contiguous axis then goes first, so that the last sweep stores
/// whole vectors where they belong.
std::vector<AxisTransform> in_best_order(const Stage& stage) {
  std::vector<AxisTransform> transforms(stage.transforms.begin(), stage.transforms.end());
  const auto keeps_shape = [](auto& one) { return one.kind != Kind::rfft && one.inputs() == one.outputs(); };
  if (stage.site || !std::ranges::all_of(transforms, keeps_shape)) return transforms;
  std::stable_partition(transforms.begin(), transforms.end(),
                        [&](auto& one) { return one.axis == stage.order.back(); });
  return transforms;
}

class TransformKernel final : public Kernel {
 public:
  TransformKernel(const Stage& stage, CpuResources& resources)
      : stage_(stage), resources_(resources), tile_(tile_shape(stage)) {
    const int64_t stage_bytes = stage.box.size() * stage.element_in.bytes;
    const bool far = stage_bytes > core_tile_bytes() / 4;
    // What a stage overwrites where it read it is in cache already.
    const bool in_place = stage.sources[0].buffer == stage.destinations[0].buffer;
    // Taking a cache line away from another core costs more than writing past it.
    const bool stream = !in_place && (stage.feeds_peers || stage_bytes > cached_bytes);
    const TileLocation destination{stage.destinations, stage.element_out, -1, {}, far && !in_place};
    TileLocation from{stage.sources, stage.element_in, -1, {}, far};
    Shape shape = tile_;
    std::array<int64_t, 2> tile_bytes{};
    const auto buffer = [&](const Datatype& element, int tile) {
      const Index strides = padded_strides(shape, stage.order, element.bytes);
      const int64_t bytes = span_of(shape, strides) * element.bytes;
      tile_bytes[tile] = std::max(tile_bytes[tile], bytes);
      return TileLocation{{}, element, tile, strides, bytes > uncached_tile_bytes};
    };
    if (stage.transforms.empty()) operand_ = buffer(stage.element_in, 0);
    const std::vector<AxisTransform> transforms = in_best_order(stage);
    for (const AxisTransform& transform : transforms) {
      Datatype element = from.element;
      if (transform.kind == Kind::rfft) {
        element = floating_type(is_single(element), !transform.inverse);
      }
      shape[transform.axis] = transform.outputs();
      const bool same = transform.inputs() == transform.outputs() && element == from.element;
      const TileLocation to = &transform == &transforms.back() ? destination
                                                               : buffer(element, from.tile < 0 ? 0
                                                                                 : same        ? from.tile
                                                                                        : 1 - from.tile);
      const bool streams = to.tile < 0 ? stream : to.far && to.tile != from.tile;
      sweeps_.emplace_back(transform, from, to, shape, stage.order, streams, resources);
      if (stage.site && sweeps_.size() == stage.site->after) operand_ = to;
      from = to;
    }
    if (stage.site) operator_.emplace(*stage.site, operand_.tile_strides, stage.order);
    resources.reserve(tile_bytes, std::max(stage.sources.size(), stage.destinations.size()));
  }

  void run(std::size_t chunk, Addresses addresses, const Operator* op) override {
    const Box& box = stage_.chunks[chunk];
    if (box.empty()) return;
    Shape counts = box.shape();
    for (int axis = 0; axis < counts.size(); ++axis) counts[axis] = divide_up(counts[axis], tile_[axis]);
    std::mutex mutex;
    std::exception_ptr thrown;
    resources_.share(counts.product(), [&](Worker& worker, int64_t first, int64_t last) {
      try {
        for (int64_t index = first; index < last; ++index)
          run_tile(worker, tile_at(box, counts, index), addresses, op);
        worker.pipeline.drain();
      } catch (...) {
        const std::lock_guard lock(mutex);
        if (!thrown) thrown = std::current_exception();
      }
    });
    if (thrown) std::rethrow_exception(thrown);
  }

 private:
  Box tile_at(Box box, const Shape& counts, int64_t index) const {
    for (int i = box.axes() - 1; i >= 0; --i) {
      const int64_t axis = stage_.order[i];
      box.lower[axis] += index % counts[axis] * tile_[axis];
      box.upper[axis] = std::min(box.upper[axis], box.lower[axis] + tile_[axis]);
      index /= counts[axis];
    }
    return box;
  }

  void run_tile(Worker& worker, Box tile, Addresses addresses, const Operator* op) const {
    if (sweeps_.empty()) {
      copy_tile(worker, tile, addresses, true);
      operator_->run({&*operator_, op, worker.tiles[0], tile, addresses});
      copy_tile(worker, tile, addresses, false);
    }
    for (std::size_t i = 0; i < sweeps_.size(); ++i) {
      sweeps_[i].feed(worker, tile, addresses);
      tile.upper[stage_.transforms[i].axis] = stage_.transforms[i].outputs();
      if (!operator_ || i + 1 != stage_.site->after) continue;
      worker.pipeline.push({&*operator_, op, worker.tiles[operand_.tile], tile, addresses});
    }
  }

  /// For an operator that has no transform around it.
  void copy_tile(Worker& worker, const Box& tile, Addresses addresses, bool loading) const {
    for (const Piece& piece : loading ? stage_.sources : stage_.destinations) {
      const Box common = intersection(piece.box, tile);
      if (common.empty()) continue;
      const std::array buffers{worker.tiles[0], addresses[piece.buffer]};
      const Piece inside = Piece{0, tile, 0, operand_.tile_strides}.within(common);
      const Piece outside{1, common, piece.at(common.lower), piece.strides};
      const Copy copy(loading ? outside : inside, loading ? inside : outside, stage_.element_in, false, false,
                      resources_.widest());
      copy.run(buffers.data(), 0, copy.blocks());
    }
  }

  const Stage& stage_;
  CpuResources& resources_;
  Shape tile_;
  std::vector<Sweep> sweeps_;
  TileLocation operand_;  // Where the operator finds the tile.
  std::optional<TileOperator> operator_;
};

}  // namespace

std::unique_ptr<Kernel> make_transform_kernel(const Stage& stage, CpuResources& resources) {
  return std::make_unique<TransformKernel>(stage, resources);
}

}  // namespace repencil::core
