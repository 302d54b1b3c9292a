#include "geometry/node_cuts.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

namespace repencil::core {
namespace {

using std::int64_t;

/// The place of a cut that has `before` of `total` ranks before it. The first part is never the shorter.
int64_t cut_at(int64_t extent, int64_t before, int64_t total) {
  return extent / total * before + divide_up(extent % total * before, total);
}

/// `Rows` applied to a box. The owners are nodes, or single ranks if there is no map.
struct RowCutter {
  Box whole;
  Rows rows;
  int owners;
  const NodeMap* nodes = nullptr;

  int first_of(int row) const { return static_cast<int>(int64_t{row} * owners / rows.count); }
  int row_of(int owner) const { return static_cast<int>((int64_t{owner + 1} * rows.count - 1) / owners); }
  int ranks_before(int owner) const { return nodes != nullptr ? nodes->ranks_before(owner) : owner; }

  /// Where, along an axis of `box` that the owners from `first` to `end` share, the part of `owner` begins.
  int64_t edge(const Box& box, int axis, int first, int end, int owner) const {
    const int skipped = ranks_before(first);
    return box.lower[axis] +
           cut_at(box.extent(axis), ranks_before(owner) - skipped, ranks_before(end) - skipped);
  }

  Box row_box(int row) const {
    Box box = whole;
    box.lower[rows.first_axis] = edge(whole, rows.first_axis, 0, owners, first_of(row));
    box.upper[rows.first_axis] = edge(whole, rows.first_axis, 0, owners, first_of(row + 1));
    return box;
  }

  Box box(int owner) const {
    const int row = row_of(owner);
    const Box shared = row_box(row);
    Box result = shared;
    result.lower[rows.second_axis] = edge(shared, rows.second_axis, first_of(row), first_of(row + 1), owner);
    result.upper[rows.second_axis] =
        edge(shared, rows.second_axis, first_of(row), first_of(row + 1), owner + 1);
    return result;
  }

  /// Calls `visit(part)` for the parts from `first` to `end` that meet `region` along an axis.
  template <class Edge, class Visit>
  static void each_part(int first, int end, Edge edge_of, const Box& region, int axis, Visit visit) {
    int part = first;
    for (int limit = end; part < limit;) {  // Bisects for the first that ends inside the region or past it.
      const int middle = part + (limit - part) / 2;
      if (edge_of(middle + 1) <= region.lower[axis]) {
        part = middle + 1;
      } else {
        limit = middle;
      }
    }
    for (int64_t lower = edge_of(part); part < end && lower < region.upper[axis]; ++part) {
      const int64_t upper = edge_of(part + 1);
      if (std::exchange(lower, upper) < upper) visit(part);
    }
  }

  template <class Visit>
  void find(const Box& region, Visit visit) const {
    if (!overlap(region, whole)) return;
    const auto row_edge = [&](int row) { return edge(whole, rows.first_axis, 0, owners, first_of(row)); };
    each_part(0, rows.count, row_edge, region, rows.first_axis, [&](int row) {
      const int first = first_of(row);
      const int end = first_of(row + 1);
      const Box shared = row_box(row);
      const auto owner_edge = [&](int owner) { return edge(shared, rows.second_axis, first, end, owner); };
      each_part(first, end, owner_edge, region, rows.second_axis, visit);
    });
  }
};

/// The three longest axes that may be cut, from the slowest to the fastest.
std::vector<int> open_axes(const Shape& shape, AxisSet whole, const Index& order) {
  std::vector<int> axes;
  for (const int64_t axis : order) {
    if (!whole[axis]) axes.push_back(static_cast<int>(axis));
  }
  while (axes.size() > 3)
    axes.erase(std::ranges::min_element(axes, {}, [&](int axis) { return shape[axis]; }));
  return axes;
}

/// About the largest part over the mean, for `owners` of which `full` would hold all ranks. An idle owner
/// counts double.
double imbalance_of(const Shape& shape, const Rows& rows, int owners, double full) {
  const auto first = static_cast<double>(shape[rows.first_axis]);
  const auto second = static_cast<double>(shape[rows.second_axis]);
  double worst = 0;
  for (const int64_t in_row : {int64_t{owners / rows.count}, divide_up(owners, rows.count)}) {
    const double thickness = first * static_cast<double>(in_row) / full;
    const double width = second / static_cast<double>(in_row);
    const double largest = std::ceil(thickness) * std::ceil(width) / (thickness * width);
    worst = std::max(worst, thickness < 1 || width < 1 ? 2 * largest : largest);
  }
  return worst;
}

/// Of equally balanced cuts, that with the longest runs in memory.
Rows rows_of_ranks(const Shape& shape, const std::vector<int>& axes, const Index& order, int ranks) {
  Rows best{ranks, axes[0], axes[0]};
  double least = INFINITY;
  for (const int first : axes) {
    for (const int second : axes) {
      if (first == second) continue;
      const auto most = static_cast<int>(std::clamp<int64_t>(shape[first], 1, ranks));
      for (int count = most; count >= 1; --count) {
        const Rows rows{count, first, second};
        const int64_t fast_parts = first == order.back()    ? count
                                   : second == order.back() ? divide_up(ranks, count)
                                                            : 0;
        const double run = static_cast<double>(shape[order.back()]) / static_cast<double>(fast_parts + 1);
        const double cost =
            imbalance_of(shape, rows, ranks, ranks) * (fast_parts > 1 ? 1 + 2 / (run + 32) : 1);
        if (cost < 0.999 * least) std::tie(best, least) = std::pair(rows, cost);
      }
    }
  }
  return best;
}

class NodeCuts final : public Cuts {
 public:
  NodeCuts(const Shape& extents, AxisSet uncut, const Index& order, std::shared_ptr<const NodeMap> nodes,
           const Rows& rows)
      : nodes_(std::move(nodes)), outer_{Box::whole(extents), rows, nodes_->count(), nodes_.get()} {
    shape = extents;
    ranks = nodes_->ranks();
    whole = uncut;
    const std::vector<int> axes = open_axes(shape, whole, order);
    std::set<std::pair<int64_t, int>> seen;  // Rows of full nodes are cut alike if these agree.
    for (int row = 0; row < rows.count; ++row) {
      const int first = outer_.first_of(row);
      const int end = outer_.first_of(row + 1);
      const bool full =
          nodes_->ranks_before(end) - nodes_->ranks_before(first) == int64_t{end - first} * nodes_->largest();
      if (full && !seen.emplace(outer_.row_box(row).size(), end - first).second) continue;
      for (int node = first; node < end; ++node) add_node(node, axes, order);
    }
  }

  Box box(int rank) const override { return cutter_of(nodes_->node_of(rank)).box(nodes_->place_of(rank)); }

  void find(const Box& region, std::vector<int>& found) const override {
    outer_.find(region, [&](int node) {
      cutter_of(node).find(region, [&](int place) { found.push_back(nodes_->member(node, place)); });
    });
  }

  const NodeMap* nodes() const override { return nodes_.get(); }
  Box node_box(int node) const override { return outer_.box(node); }
  void find_nodes(const Box& region, std::vector<int>& found) const override {
    outer_.find(region, [&](int node) { found.push_back(node); });
  }

 private:
  using Key = std::tuple<int64_t, int64_t, int>;

  Key key_of(const Box& box, int node) const {
    return {box.extent(outer_.rows.first_axis), box.extent(outer_.rows.second_axis), nodes_->size(node)};
  }

  RowCutter cutter_of(int node) const {
    const Box box = outer_.box(node);
    return {box, inner_.at(key_of(box, node)), nodes_->size(node)};
  }

  void add_node(int node, const std::vector<int>& axes, const Index& order) {
    const Box box = outer_.box(node);
    const auto [entry, fresh] = inner_.try_emplace(key_of(box, node));
    if (!fresh) return;
    const int size = nodes_->size(node);
    entry->second = rows_of_ranks(box.empty() ? shape : box.shape(), axes, order, size);
    const RowCutter cutter{box, entry->second, size};
    for (int row = 0; row < cutter.rows.count; ++row) {  // In a row, the first is the largest.
      const int first = cutter.first_of(row);
      const int64_t cells = cutter.box(first).size();
      balance.idle = balance.idle || cells == 0 ||
                     cutter.row_box(row).extent(cutter.rows.second_axis) < cutter.first_of(row + 1) - first;
      if (cells > largest_)
        std::tie(largest_, balance.fullest) = std::pair(cells, nodes_->member(node, first));
    }
  }

  std::shared_ptr<const NodeMap> nodes_;
  RowCutter outer_;
  std::map<Key, Rows> inner_;  // By the extents of a node's box, and its ranks.
  int64_t largest_ = 0;
};

}  // namespace

std::vector<Rows> rows_of_nodes(const Shape& shape, AxisSet whole, const Index& order, const NodeMap& nodes) {
  const std::vector<int> axes = open_axes(shape, whole, order);
  const int count = nodes.count();
  std::vector<Rows> found;
  for (const int axis : axes) {
    const int64_t thinnest = axis == order.back() ? 32 : 1;  // Shorter runs would waste the vectors.
    if (found.empty() || (count > 1 && count * thinnest <= shape[axis])) found.push_back({count, axis, axis});
  }
  if (count > shape[axes[0]] && axes.size() > 1) found.erase(found.begin());
  if (axes.size() == 1 || count == 1) return found;

  // A last node that is too small for a plane of its own shares a row with the one before it.
  if (nodes.size(count - 1) < nodes.largest() && count - 1 <= shape[axes[0]])
    found.push_back({count - 1, axes[0], axes[1]});
  const double full = static_cast<double>(nodes.ranks()) / nodes.largest();
  const auto most = static_cast<int>(std::clamp<int64_t>(shape[axes[0]], 1, (count + 1) / 2));
  const double fewest = std::min<double>(most, std::sqrt(count) / 2);
  for (int upper = most; upper >= fewest; upper /= 2) {
    Rows best;
    double least = INFINITY;
    for (Rows rows{upper, axes[0], axes[1]}; rows.count > upper / 2; --rows.count) {
      const double imbalance = imbalance_of(shape, rows, count, std::max<double>(full, count - 1));
      if (imbalance < least) std::tie(best, least) = std::pair(rows, imbalance);
    }
    found.push_back(best);
  }
  return found;
}

std::shared_ptr<const Cuts> node_cuts(const Shape& shape, AxisSet whole, const Index& order,
                                      std::shared_ptr<const NodeMap> nodes, const Rows& rows) {
  return std::make_shared<NodeCuts>(shape, whole, order, std::move(nodes), rows);
}

}  // namespace repencil::core
