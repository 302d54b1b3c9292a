#include "geometry/grid.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"

namespace repencil::core {
namespace {

/// Tries every way to spread the ranks over at most three of the open axes.
class GridSearch {
 public:
  GridSearch(const Shape& shape, const Index& order, int ranks) : shape_(shape), order_(order) {
    for (std::int64_t divisor = 1; divisor * divisor <= ranks; ++divisor) {
      if (ranks % divisor == 0) divisors_.insert({divisor, ranks / divisor});
    }
    divisors_.erase(1);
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
  std::set<std::int64_t> divisors_;
  double least_ = std::numeric_limits<double>::infinity();
};

/// One coordinate of a grid of ranks: rank / stride % parts.
struct Coordinate {
  std::int64_t stride;
  std::int64_t parts;
};

/// Cuts an axis into as many parts as its coordinates, the most significant first, have combinations.
struct Level {
  int axis;
  std::vector<Coordinate> coordinates;

  std::int64_t parts() const {
    std::int64_t count = 1;
    for (const Coordinate& coordinate : coordinates) count *= coordinate.parts;
    return count;
  }

  std::int64_t part_of(int rank) const {
    std::int64_t part = 0;
    for (const auto& [stride, parts] : coordinates) part = part * parts + rank / stride % parts;
    return part;
  }

  /// What a part adds to the number of its ranks.
  std::int64_t offset_of(std::int64_t part) const {
    std::int64_t offset = 0;
    for (auto coordinate = coordinates.rbegin(); coordinate != coordinates.rend(); ++coordinate) {
      offset += part % coordinate->parts * coordinate->stride;
      part /= coordinate->parts;
    }
    return offset;
  }
};

/// The part of `slice` that holds the cell which lies `offset` into an extent.
std::int64_t part_holding(std::int64_t offset, std::int64_t extent, std::int64_t parts) {
  const std::int64_t least = extent / parts;
  const std::int64_t longer = extent % parts;
  return offset < longer * (least + 1) ? offset / (least + 1) : (offset - longer) / least;
}

/// Each level cuts the parts of the one before it. Ranks beyond the grid own nothing.
class GridCuts final : public Cuts {
 public:
  GridCuts(const Shape& extents, int count, std::vector<Level> levels) : levels_(std::move(levels)) {
    shape = extents;
    ranks = count;
    for (const Level& level : levels_) used_ *= level.parts();
    const Box first = box(0);  // The first parts are the longer ones.
    for (int axis = 0; axis < shape.size(); ++axis)
      whole[axis] = first.empty() || first.extent(axis) == shape[axis];
    balance.idle = box(ranks - 1).empty();
  }

  Box box(int rank) const override {
    Box result = Box::whole(shape);
    if (rank >= used_) result.upper = result.lower;
    for (const Level& level : levels_) result = slice(result, level.axis, level.part_of(rank), level.parts());
    return result;
  }

  void find(const Box& region, std::vector<int>& found) const override {
    if (overlap(region, Box::whole(shape))) descend(Box::whole(shape), 0, 0, region, found);
  }

  std::shared_ptr<const Cuts> regrouped(const Shape& extents, int joined, int cut) const override {
    std::vector<Level> levels;
    Level moved{cut};
    for (const Level& level : levels_) {
      if (level.axis != joined) {
        levels.push_back(level);
      } else {
        moved.coordinates.insert(moved.coordinates.end(), level.coordinates.begin(), level.coordinates.end());
      }
    }
    std::ranges::sort(moved.coordinates, std::greater(), &Coordinate::stride);
    levels.push_back(moved);
    return std::make_shared<GridCuts>(extents, ranks, std::move(levels));
  }

 private:
  void descend(const Box& part, std::size_t depth, std::int64_t rank, const Box& region,
               std::vector<int>& found) const {
    if (depth == levels_.size()) return found.push_back(static_cast<int>(rank));
    const Level& level = levels_[depth];
    const int axis = level.axis;
    const std::int64_t parts = level.parts();
    const auto holding = [&](std::int64_t cell) {
      return part_holding(cell - part.lower[axis], part.extent(axis), parts);
    };
    const std::int64_t last = holding(std::min(region.upper[axis], part.upper[axis]) - 1);
    for (std::int64_t i = holding(std::max(region.lower[axis], part.lower[axis])); i <= last; ++i) {
      if (depth + 1 == levels_.size()) {
        found.push_back(static_cast<int>(rank + level.offset_of(i)));
      } else {
        descend(slice(part, axis, i, parts), depth + 1, rank + level.offset_of(i), region, found);
      }
    }
  }

  std::vector<Level> levels_;
  std::int64_t used_ = 1;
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

Index grid_keeping(const Shape& shape, AxisSet whole, int ranks, const Index& order) {
  Index grid;
  for (int axis = 0; axis < shape.size(); ++axis) grid.push_back(whole[axis] ? 1 : 0);
  return complete_grid(shape, grid, ranks, order);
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

std::shared_ptr<const Cuts> grid_cuts(const Shape& shape, const Index& grid, int ranks) {
  std::vector<Level> levels;
  std::int64_t stride = grid.product();
  for (int axis = 0; axis < shape.size(); ++axis) {
    stride /= grid[axis];
    if (grid[axis] > 1) levels.push_back({axis, {{stride, grid[axis]}}});
  }
  return std::make_shared<GridCuts>(shape, ranks, std::move(levels));
}

}  // namespace repencil::core
