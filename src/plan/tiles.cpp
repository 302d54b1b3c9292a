#include "plan/tiles.hpp"

#include <algorithm>

namespace repencil::core {
namespace {

/// Of a tile that is whole along the axes of `transforms`, the first of which begins with that partition and
/// element. It also holds a few cache lines of the fastest axis, until that axis is transformed with it.
std::int64_t bytes_of_tile(std::span<const AxisTransform> transforms, const Shape& shape,
                           std::int64_t element_bytes, const Index& order) {
  constexpr std::int64_t least_row_bytes = 256;
  std::int64_t cells = 1;
  std::int64_t row_bytes = std::min(least_row_bytes, shape[order.back()] * element_bytes);
  for (const AxisTransform& transform : transforms) {
    cells *= transform.length;
    if (transform.axis == order.back()) row_bytes = element_bytes;
  }
  return cells * row_bytes;
}

}  // namespace

void add_split(const GlobalStage& stage, const Index& order, std::int64_t tile_bytes,
               std::vector<GlobalStage>& stages) {
  stages.push_back(
      {stage.before, stage.before, stage.element_before, stage.element_before, {}, stage.order, stage.loads});
  Index next_order = stage.order;
  for (const AxisTransform& transform : stage.transforms) {
    GlobalStage part = stages.back();
    part.add(transform);
    const std::int64_t bytes =
        bytes_of_tile(part.transforms, part.before.shape(), part.element_before.bytes, part.order_or(order));
    // The halves of a split line are one axis to the caller, so they part only if that leaves few tiles.
    const bool ends_split = part.transforms.size() == 2 && part.transforms[0].twiddles.axis >= 0;
    if (part.transforms.size() > 1 && bytes > tile_bytes && (!ends_split || 4 * bytes > stage.bytes())) {
      part = stages.emplace_back(copy_in(stages.back().after, stages.back().element_after));
      part.order = next_order;
      part.add(transform);
    }
    stages.back() = std::move(part);
    if (transform.twiddles.axis >= 0 && stage.stores) next_order = stage.stores->fold.order_of(order);
  }
  stages.back().stores = stage.stores;
}

std::int64_t usual_tile_bytes(const Job& job, const std::vector<GlobalStage>& stages, const Index& order,
                              bool in_rounds) {
  // A tile that spills from a core's own cache into the shared one still beats another sweep over memory.
  constexpr std::int64_t cached = 6 << 20;
  const auto with_plane =
      std::ranges::find_if(stages, [](auto& stage) { return stage.transforms.size() > 1; });
  if (with_plane == stages.end()) return cached;
  const std::int64_t plane =
      bytes_of_tile(std::span(with_plane->transforms).first(2), with_plane->before.shape(),
                    with_plane->element_before.bytes, with_plane->order_or(order));
  // Rounds have their own way to do without a plane of scratch, and a further stage would need a buffer.
  if (in_rounds && stages.size() == 2 && job.input_shape == job.output_shape &&
      job.input_element == job.output_element)
    return std::max(cached, plane);
  const std::int64_t block = with_plane->bytes();
  // Beside two slots, a plane of scratch must stay a small part of the workspace.
  const bool has_one_slot = stages.size() <= 2 && job.nodes->count() == 1;
  if (!has_one_slot && plane > (3 << 20) + block / 4) return std::min(cached, plane - 1);
  // A plane in main memory costs what a further stage would, but no further array. Threads share out planes.
  return block / std::max(job.threads, 2) >= plane ? std::max(cached, plane) : cached;
}

std::vector<std::vector<AxisTransform>> share_out_axes(const GlobalStage& sender, const GlobalStage& last,
                                                       int rounds, std::vector<AxisTransform>& sent) {
  const auto has_few_planes = [&](const GlobalStage& stage) {
    std::int64_t plane = 1;
    for (const AxisTransform& transform : stage.transforms) plane *= transform.inputs();
    return stage.transforms.size() > 1 && stage.before.largest() / plane < rounds;
  };
  if (last.transforms.empty()) return {};
  if (!has_few_planes(sender) && !has_few_planes(last)) return {last.transforms};
  std::vector<std::vector<AxisTransform>> finishes;
  finishes.reserve(last.transforms.size() + sent.size());
  for (const AxisTransform& transform : last.transforms) finishes.push_back({transform});
  for (const AxisTransform& transform : sender.transforms) {
    const bool keeps_shape = transform.kind != Kind::rfft && transform.inputs() == transform.outputs();
    const bool can_wait = keeps_shape && last.before.whole_axes()[transform.axis] &&
                          sender.element_before == sender.element_after;
    if (!can_wait || sent.size() == 1) continue;
    std::erase(sent, transform);
    finishes.push_back({transform});
  }
  return finishes;
}

}  // namespace repencil::core
