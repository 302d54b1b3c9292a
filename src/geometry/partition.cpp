#include "geometry/partition.hpp"

#include <algorithm>

#include "geometry/box_list.hpp"

namespace repencil::core {
namespace {

/// The one axis along which two boxes differ, if they touch there.
std::optional<int> seam_of(const Box& a, const Box& b) {
  std::optional<int> seam;
  for (int axis = 0; axis < a.axes(); ++axis) {
    if (a.lower[axis] == b.lower[axis] && a.upper[axis] == b.upper[axis]) continue;
    if (seam || (a.upper[axis] != b.lower[axis] && b.upper[axis] != a.lower[axis])) return std::nullopt;
    seam = axis;
  }
  return seam;
}

}  // namespace

void add_joined(std::vector<Box>& boxes, Box box) {
  constexpr std::ptrdiff_t latest = 32;
  if (box.empty()) return;
  for (std::ptrdiff_t back = 1; back <= std::min(latest, std::ssize(boxes)); ++back) {
    const auto other = boxes.end() - back;
    const std::optional<int> seam = seam_of(*other, box);
    if (!seam) continue;
    box.lower[*seam] = std::min(box.lower[*seam], other->lower[*seam]);
    box.upper[*seam] = std::max(box.upper[*seam], other->upper[*seam]);
    boxes.erase(other);
    back = 0;
  }
  boxes.push_back(box);
}

double Partition::imbalance() const {
  const auto cells = static_cast<double>(shape_.product());
  return cells == 0 ? 1 : static_cast<double>(largest()) * ranks() / cells;
}

Box Partition::resized(Box box) const {
  for (int axis = 0; axis < shape_.size(); ++axis) {
    if (!resized_[axis]) continue;
    box.upper[axis] = box.extent(axis) == cuts_->shape[axis] ? shape_[axis] : 0;
    box.lower[axis] = 0;
  }
  return box;
}

std::vector<Box> Partition::parts(int rank, const Box& region) const {
  std::vector<Box> parts = cuts_->parts(rank);
  for (Box& part : parts) {
    const Box own = resized(part);
    part = region;
    for (int axis = 0; axis < own.axes(); ++axis) {
      part.lower[axis] = std::max(part.lower[axis], own.lower[axis]);
      part.upper[axis] = std::min(part.upper[axis], own.upper[axis]);
    }
  }
  std::erase_if(parts, [](const Box& part) { return part.empty(); });
  return parts;
}

std::int64_t Partition::cells(int rank, std::span<const Box> regions) const {
  std::int64_t count = 0;
  for (const Box& part : cuts_->parts(rank)) {
    for (const Box& region : regions) count += intersection(resized(part), region).size();
  }
  return count;
}

Box Partition::as_cut(Box region) const {
  for (int axis = 0; axis < shape_.size(); ++axis) {
    if (shape_[axis] == cuts_->shape[axis]) continue;
    region.lower[axis] = 0;
    region.upper[axis] = cuts_->shape[axis];
  }
  return region;
}

std::vector<int> Partition::owners(const Box& region) const {
  std::vector<int> found;
  if (!region.empty()) cuts_->find(as_cut(region), found);
  if (!std::ranges::is_sorted(found)) std::ranges::sort(found);
  return found;
}

std::vector<int> Partition::owners(std::span<const Box> regions, const NodeMap& nodes) const {
  const bool by_nodes = cuts_->nodes() == &nodes;
  std::vector<int> found;
  std::vector<int> owners;
  std::vector<bool> seen(nodes.count());
  for (const Box& region : regions) {
    owners.clear();
    by_nodes ? cuts_->find_nodes(as_cut(region), owners) : cuts_->find(as_cut(region), owners);
    for (const int owner : owners) {
      const int node = by_nodes ? owner : nodes.node_of(owner);
      if (!seen[node]) found.push_back(node);
      seen[node] = true;
    }
  }
  std::ranges::sort(found);
  return found;
}

std::vector<Box> Partition::boxes(int node, const NodeMap& nodes) const {
  std::vector<Box> result;
  if (cuts_->nodes() == &nodes) {
    add_joined(result, resized(cuts_->node_box(node)));
    return result;
  }
  for (int place = 0; place < nodes.size(node); ++place) {
    for (const Box& part : cuts_->parts(nodes.member(node, place))) add_joined(result, resized(part));
  }
  return result;
}

std::optional<Partition> Partition::regrouped(int joined, int cut) const {
  // Idle ranks whose empty boxes are alike form one group, which no formula follows. The layouts that a grid
  // leads to depend on that, so it is kept up to a size at which a list is cheap.
  constexpr int most_listed = 1 << 17;
  const bool must_list = balance().idle && ranks() <= most_listed;
  std::shared_ptr<const Cuts> cuts = must_list ? nullptr : cuts_->regrouped(shape_, joined, cut);
  if (!cuts)
    cuts = regrouped_list(
        shape_, ranks(), [&](int rank) { return box(rank); }, joined, cut);
  return cuts ? std::optional(Partition(std::move(cuts))) : std::nullopt;
}

bool Partition::matches(const Partition& other) const {
  for (int rank = 0; rank < ranks() && !shares_cuts(other); ++rank) {
    const Box own = box(rank);
    const Box theirs = other.box(rank);
    if (own != theirs && !(own.empty() && theirs.empty())) return false;
  }
  return true;
}

}  // namespace repencil::core
