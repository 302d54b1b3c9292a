#include "plan/placements.hpp"

namespace repencil::core {

void Placements::pack(const Layout& layout, std::vector<std::int64_t>& record) {
  for (const Index& part :
       {layout.box().lower, layout.box().upper, layout.ghosts(), layout.strides(), layout.order()})
    record.insert(record.end(), part.begin(), part.end());
}

Placements::Placements(const Shape& shape, std::span<const std::int64_t> records, std::size_t stride)
    : most_ghosts_(Index::filled(shape.size(), 0)) {
  const std::size_t axes = shape.size();
  std::vector<std::int64_t> bounds;
  std::vector<std::int64_t> storage;
  bounds.reserve(2 * axes * (records.size() / stride + 1));
  storage.reserve(bounds.capacity());
  for (std::size_t at = 0; at < records.size(); at += stride) {
    const auto part = [&](std::size_t first, std::size_t count = 1) {
      return records.subspan(at + first * axes, count * axes);
    };
    std::ranges::copy(part(0, 2), std::back_inserter(bounds));
    std::ranges::copy(part(2, 2), std::back_inserter(storage));
    if (Box{part(0), part(1)}.empty()) continue;
    if (order_.empty()) order_ = part(4);
    std::ranges::transform(most_ghosts_, part(2), most_ghosts_.begin(), std::ranges::max);
  }
  boxes_ = std::make_shared<BoxList>(shape, std::move(bounds));
  storage_ = std::make_shared<std::vector<std::int64_t>>(std::move(storage));
}

Placement Placements::operator[](int rank) const {
  const std::size_t axes = boxes_->shape.size();
  const auto own = std::span(*storage_).subspan(2 * axes * rank, 2 * axes);
  return {boxes_->box(rank), own.first(axes), own.last(axes), order_};
}

}  // namespace repencil::core
