#include "geometry/box_list.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"

namespace repencil::core {

BoxList::BoxList(const Shape& extents, std::vector<std::int64_t> bounds) : bounds_(std::move(bounds)) {
  shape = extents;
  ranks = static_cast<int>(std::ssize(bounds_) / 2 / shape.size());
  whole = (1U << shape.size()) - 1;
  std::int64_t largest = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    const Box one = box(rank);
    balance.idle = balance.idle || one.empty();
    if (one.empty()) continue;
    if (one.size() > largest) std::tie(largest, balance.fullest) = std::pair(one.size(), rank);
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (one.extent(axis) != shape[axis]) whole.reset(axis);
    }
  }
}

Box BoxList::box(int rank) const {
  Box result{shape, shape};
  std::copy_n(bounds_of(rank), shape.size(), result.lower.begin());
  std::copy_n(bounds_of(rank) + shape.size(), shape.size(), result.upper.begin());
  return result;
}

void BoxList::find(const Box& region, std::vector<int>& found) const {
  const int axes = shape.size();
  for (int rank = 0; rank < ranks; ++rank) {
    const std::int64_t* bounds = bounds_of(rank);
    int axis = 0;
    while (axis < axes &&
           std::max(bounds[axis], region.lower[axis]) < std::min(bounds[axes + axis], region.upper[axis]))
      ++axis;
    if (axis == axes) found.push_back(rank);
  }
}

void BoxList::check_overlap(const char* what, int rank) const {
  std::vector<int> others;
  find(box(rank), others);
  for (const int other : others) {
    require(other == rank, "in {}, the boxes of rank {} {} and rank {} {} overlap: both own cell {}", what,
            rank, box(rank), other, box(other), cell_text(intersection(box(rank), box(other)).lower));
  }
}

void BoxList::check_cover(const char* what) const {
  const auto has_gap = [&](const Box& region) {
    std::int64_t covered = 0;
    for (int rank = 0; rank < ranks; ++rank) covered += intersection(box(rank), region).size();
    return covered < region.size();
  };
  Box gap = Box::whole(shape);
  if (!has_gap(gap)) return;
  for (int axis = 0; axis < shape.size(); ++axis) {
    while (gap.extent(axis) > 1) gap = slice(gap, axis, has_gap(slice(gap, axis, 0, 2)) ? 0 : 1, 2);
  }
  fail(ErrorCode::invalid_argument, "in {}, the boxes of ranks 0 to {} leave a gap: no rank owns cell {}",
       what, ranks - 1, cell_text(gap.lower));
}

std::shared_ptr<const Cuts> regrouped_list(const Shape& shape, int ranks,
                                           const std::function<Box(int)>& box_of, int joined, int cut) {
  const int axes = shape.size();
  std::vector<std::int64_t> bounds(std::size_t{2} * ranks * axes);
  const auto at = [&](int rank) { return &bounds[std::size_t{2} * rank * axes]; };
  const auto store = [&](int rank, const Box& one) {
    std::ranges::copy(one.lower, at(rank));
    std::ranges::copy(one.upper, at(rank) + axes);
  };
  for (int rank = 0; rank < ranks; ++rank) store(rank, box_of(rank));
  const auto group_before = [&](int a, int b) {
    for (int axis = 0; axis < axes; ++axis) {
      const std::pair first(at(a)[axis], at(a)[axes + axis]);
      const std::pair second(at(b)[axis], at(b)[axes + axis]);
      if (axis != joined && first != second) return first < second;
    }
    return false;
  };
  std::vector<int> sorted(ranks);
  std::iota(sorted.begin(), sorted.end(), 0);
  std::stable_sort(sorted.begin(), sorted.end(), group_before);
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto last = std::upper_bound(first, sorted.end(), *first, group_before);
    Box shared = box_of(*first);
    shared.lower[joined] = 0;
    shared.upper[joined] = shape[joined];
    std::int64_t covered = 0;
    for (auto rank = first; rank != last; ++rank) {
      covered += box_of(*rank).size();
      store(*rank, slice(shared, cut, rank - first, last - first));
    }
    if (covered != shared.size()) return nullptr;
    first = last;
  }
  return std::make_shared<BoxList>(shape, std::move(bounds));
}

}  // namespace repencil::core
