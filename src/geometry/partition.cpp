#include "geometry/partition.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"

namespace repencil::core {
namespace {

/// Tries every way to spread the ranks over at most three of the open axes.
class GridSearch {
 public:
  GridSearch(const Shape& shape, const Index& order, int ranks) : shape_(shape), order_(order) {
    for (int divisor = 2; divisor <= ranks; ++divisor) {
      if (ranks % divisor == 0) divisors_.push_back(divisor);
    }
  }

  void visit(Index grid, int position, std::int64_t ranks, int cuts_left) {
    if (ranks == 1) return consider(grid);
    if (position == order_.size() || cuts_left == 0) return;
    visit(grid, position + 1, ranks, cuts_left);
    if (grid[order_[position]] != 0) return;
    for (const std::int64_t parts : divisors_) {
      grid[order_[position]] = parts;
      if (ranks % parts == 0) visit(grid, position + 1, ranks / parts, cuts_left - 1);
    }
  }

  Index best;

 private:
  void consider(Index grid) {
    // The largest block, made dearer by each cut axis, by cutting fast axes, and slightly by a lopsided grid.
    double cost = 1;
    for (int position = 0; position < order_.size(); ++position) {
      std::int64_t& parts = grid[order_[position]];
      parts = std::max<std::int64_t>(parts, 1);
      cost *= static_cast<double>(std::max<std::int64_t>(divide_up(shape_[order_[position]], parts), 1));
      const double speed = position + 1 == order_.size() ? 0.2 : 0.02 * position;
      if (parts > 1) cost *= 1.3 + speed + 1e-7 * static_cast<double>(parts);
    }
    if (cost >= least_) return;
    least_ = cost;
    best = grid;
  }

  Shape shape_;
  Index order_;
  std::vector<std::int64_t> divisors_;
  double least_ = std::numeric_limits<double>::infinity();
};

}  // namespace

Index complete_grid(const Shape& shape, const Index& grid, int ranks, const Index& order) {
  require(grid.size() == shape.size(), "grid {} must have an entry for each axis of shape {}", grid, shape);
  std::int64_t left = ranks;
  for (const std::int64_t parts : grid) {
    require(parts >= 0, "grid {} has a negative entry", grid);
    require(parts == 0 || left % parts == 0, "grid {} does not fit {} ranks", shape_text(grid), ranks);
    if (parts != 0) left /= parts;
  }
  GridSearch search(shape, order, static_cast<int>(left));
  search.visit(grid, 0, left, 3);
  require(!search.best.empty(), "grid {} does not fit {} ranks", shape_text(grid), ranks);
  return search.best;
}

Box block_of(const Shape& shape, const Index& grid, int rank) {
  Box box = Box::whole(shape);
  std::int64_t rest = rank;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    box = slice(box, axis, rest % grid[axis], grid[axis]);
    rest /= grid[axis];
  }
  return box;
}

Partition Partition::split(const Shape& shape, const Index& grid) {
  Partition result{shape, std::vector<Box>(grid.product())};
  for (int rank = 0; rank < result.ranks(); ++rank) result.boxes[rank] = block_of(shape, grid, rank);
  return result;
}

std::int64_t Partition::largest() const {
  std::int64_t cells = 0;
  for (const Box& box : boxes) cells = std::max(cells, box.size());
  return cells;
}

AxisSet Partition::whole_axes() const {
  AxisSet whole = (1U << shape.size()) - 1;
  for (const Box& box : boxes) {
    if (box.empty()) continue;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (box.extent(axis) != shape[axis]) whole.reset(axis);
    }
  }
  return whole;
}

void Partition::resize(int axis, std::int64_t extent) {
  for (Box& box : boxes) {
    const bool spans = box.extent(axis) == shape[axis];
    box.lower[axis] = 0;
    box.upper[axis] = spans ? extent : 0;
  }
  shape[axis] = extent;
}

std::optional<Partition> Partition::regrouped(int joined, int cut) const {
  const auto group_before = [&](int a, int b) {
    for (int axis = 0; axis < shape.size(); ++axis) {
      const std::pair first(boxes[a].lower[axis], boxes[a].upper[axis]);
      const std::pair second(boxes[b].lower[axis], boxes[b].upper[axis]);
      if (axis != joined && first != second) return first < second;
    }
    return false;
  };
  std::vector<int> sorted(boxes.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  std::stable_sort(sorted.begin(), sorted.end(), group_before);
  Partition result = *this;
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto last = std::upper_bound(first, sorted.end(), *first, group_before);
    Box shared = boxes[*first];
    shared.lower[joined] = 0;
    shared.upper[joined] = shape[joined];
    std::int64_t covered = 0;
    for (auto rank = first; rank != last; ++rank) {
      covered += boxes[*rank].size();
      result.boxes[*rank] = slice(shared, cut, rank - first, last - first);
    }
    if (covered != shared.size()) return std::nullopt;
    first = last;
  }
  return result;
}

bool Partition::matches(const Partition& other) const {
  return std::equal(boxes.begin(), boxes.end(), other.boxes.begin(),
                    [](const Box& a, const Box& b) { return a == b || (a.empty() && b.empty()); });
}

void Partition::check_overlap(const char* what, int rank) const {
  for (int other = 0; other < ranks(); ++other) {
    const Box common = intersection(boxes[rank], boxes[other]);
    if (other == rank || common.empty()) continue;
    fail(ErrorCode::invalid_argument,
         "in {}, the boxes of rank {} {} and rank {} {} overlap: both own cell {}", what, rank, boxes[rank],
         other, boxes[other], cell_text(common.lower));
  }
}

void Partition::check_cover(const char* what) const {
  const auto has_gap = [&](const Box& region) {
    std::int64_t covered = 0;
    for (const Box& box : boxes) covered += intersection(box, region).size();
    return covered < region.size();
  };
  Box gap = Box::whole(shape);
  if (!has_gap(gap)) return;
  for (int axis = 0; axis < shape.size(); ++axis) {
    while (gap.extent(axis) > 1) gap = slice(gap, axis, has_gap(slice(gap, axis, 0, 2)) ? 0 : 1, 2);
  }
  fail(ErrorCode::invalid_argument, "in {}, the boxes of ranks 0 to {} leave a gap: no rank owns cell {}",
       what, ranks() - 1, cell_text(gap.lower));
}

}  // namespace repencil::core
