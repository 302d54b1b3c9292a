#include "plan/fold.hpp"

#include <algorithm>
#include <cstdlib>

#include "geometry/box_list.hpp"

namespace repencil::core {
namespace {

/// A rank's box is the least one that holds its parts.
class FoldedCuts final : public BoxList {
 public:
  using Parts = std::function<std::vector<Box>(int rank)>;

  FoldedCuts(const Shape& extents, std::vector<std::int64_t> bounds, Parts parts)
      : BoxList(extents, std::move(bounds)), parts_(std::move(parts)) {
    whole.reset();
  }

  std::vector<Box> parts(int rank) const override { return parts_(rank); }

 private:
  Parts parts_;
};

void append_bounds(std::vector<std::int64_t>& bounds, const Box& box) {
  bounds.insert(bounds.end(), box.lower.begin(), box.lower.end());
  bounds.insert(bounds.end(), box.upper.begin(), box.upper.end());
}

}  // namespace

Fold::Fold(const AxisTransform& transform, int axes, End end, bool scrambled)
    : axis_(transform.axis),
      axes_(axes),
      end_(end),
      rows_(rows_of(transform)),
      columns_(transform.length / rows_),
      positions_(end == End::field ? transform.inputs() : transform.outputs()),
      shape_{rows_, columns_} {
  if (end == End::spectrum && transform.kind == Kind::rfft) {
    add_real_spectrum(scrambled);
  } else {
    const bool by_rows = (end == End::field) != scrambled;
    sheets_ = {{{0, 0}, shape_, 0, by_rows ? Pair{columns_, 1} : Pair{1, rows_}}};
  }
}

void Fold::add_real_spectrum(bool scrambled) {
  const std::int64_t n = rows_ * columns_;
  const std::int64_t middle = (rows_ + 1) / 2;  // The spectrum has this row only if `rows_` is even.
  const std::int64_t end = shape_[0] = rows_ / 2 + 1;
  const std::int64_t mirrored = (columns_ + 1) / 2;  // The first column of the modes from n / 2 on.
  const std::int64_t repeated = columns_ / 2 + 1;    // The first of them that row 0 has already.
  if (scrambled) {
    const std::int64_t origin = repeated - columns_;  // Row 0 is short.
    const Pair up{columns_, 1};
    const Pair down{-columns_, -1};
    sheets_ = {{{0, 0}, {1, repeated}, 0, up},
               {{1, 0}, {middle, columns_}, origin, up},
               {{middle, 0}, {end, mirrored}, origin, up},
               {{0, repeated}, {1, columns_}, columns_, down, true},
               {{middle, mirrored}, shape_, origin + n + columns_ - 1, down, true}};
  } else {
    const Pair down{-1, -rows_};
    sheets_ = {{{0, 0}, {end, mirrored}, 0, {1, rows_}},
               {{0, mirrored}, {1, repeated}, n, down},
               {{1, mirrored}, {middle, columns_}, n, down},
               {{0, repeated}, {1, columns_}, n, down, true},
               {{middle, mirrored}, shape_, n, down, true}};
  }
  std::erase_if(sheets_, [](const Sheet& sheet) {
    return sheet.lower[0] >= sheet.upper[0] || sheet.lower[1] >= sheet.upper[1];
  });
}

std::vector<Fold::Sheet> Fold::Sheet::between(std::int64_t first, std::int64_t last) const {
  const int slow = std::abs(strides[1]) > std::abs(strides[0]) ? 1 : 0;
  const int fast = 1 - slow;
  const std::int64_t width = upper[fast] - lower[fast];
  const std::int64_t pitch = std::abs(strides[slow]);
  const std::int64_t start = origin + lower[0] * strides[0] + lower[1] * strides[1];
  const bool descends = strides[0] < 0;
  // Cells are counted run by run from the lower corner. This is how many come before a position is reached.
  const auto count_to = [&](std::int64_t position) {
    const std::int64_t distance =
        std::max<std::int64_t>(descends ? start + 1 - position : position - start, 0);
    return std::min(distance / pitch * width + std::min(distance % pitch, width),
                    width * (upper[slow] - lower[slow]));
  };
  std::vector<Sheet> parts;
  const std::int64_t end = count_to(descends ? first : last);
  for (std::int64_t at = count_to(descends ? last : first); at < end;) {
    const std::int64_t run = std::min(width - at % width, end - at);
    const std::int64_t runs = run == width ? (end - at) / width : 1;
    Sheet& part = parts.emplace_back(*this);
    part.lower[slow] += at / width;
    part.lower[fast] += at % width;
    part.upper[slow] = part.lower[slow] + runs;
    part.upper[fast] = part.lower[fast] + run;
    at += runs * run;
  }
  return parts;
}

std::int64_t Fold::index_at(std::int64_t position) const {
  if (end_ == End::field) return position % rows_ * columns_ + position / rows_;
  const bool is_half = positions_ < rows_ * columns_;
  const std::int64_t left_out_of_row_0 = is_half && position > columns_ / 2 ? (columns_ - 1) / 2 : 0;
  const std::int64_t cell = position + left_out_of_row_0;
  const std::int64_t mode = cell / columns_ + cell % columns_ * rows_;
  return mode < positions_ ? mode : rows_ * columns_ - mode;
}

std::int64_t Fold::nearest_start(std::int64_t position) const {
  if (position == positions_) return position;
  const std::int64_t length = end_ == End::field ? rows_ : columns_;
  const std::int64_t shift = positions_ < rows_ * columns_ ? (columns_ - 1) / 2 : 0;
  return std::clamp<std::int64_t>((position + shift + length / 2) / length * length - shift, 0, positions_);
}

Index Fold::order_of(const Index& order) const {
  Index result;
  for (const std::int64_t axis : order) {
    if (axis == axis_ && end_ == End::spectrum) result.push_back(axes_);
    result.push_back(axis);
    if (axis == axis_ && end_ == End::field) result.push_back(axes_);
  }
  return result;
}

Index Fold::widened(const Index& values, std::int64_t row, std::int64_t column) const {
  Index result = values;
  result[axis_] = row;
  result.push_back(column);
  std::rotate(result.begin() + axes_, result.end() - 1, result.end());
  return result;
}

std::vector<Piece> Fold::pieces_of(const std::vector<Piece>& pieces, bool written) const {
  std::vector<Piece> folded;
  for (const auto& [buffer, box, offset, strides] : pieces) {
    const std::int64_t step = strides[axis_];
    for (const Sheet& sheet : sheets_) {
      if (box.empty() || (written && sheet.repeats)) continue;
      for (const Sheet& part : sheet.between(box.lower[axis_], box.upper[axis_])) {
        const auto [row, column] = part.lower;
        const std::int64_t position = part.origin + row * part.strides[0] + column * part.strides[1];
        folded.push_back({buffer,
                          {widened(box.lower, row, column), widened(box.upper, part.upper[0], part.upper[1])},
                          offset + (position - box.lower[axis_]) * step,
                          widened(strides, part.strides[0] * step, part.strides[1] * step)});
      }
    }
  }
  return folded;
}

Partition Fold::partition_of(const Partition& partition) const {
  const auto parts = [fold = *this, partition](int rank) {
    std::vector<Box> boxes;
    for (const Piece& piece :
         fold.pieces_of({{0, partition.box(rank), 0, Index::filled(fold.axes_, 0)}}, false))
      add_joined(boxes, piece.box);
    return boxes;
  };
  const Shape shape = widened(partition.shape(), shape_[0], shape_[1]);
  std::vector<std::int64_t> bounds;
  bool has_gaps = false;
  for (int rank = 0; rank < partition.ranks(); ++rank) {
    const std::vector<Box> boxes = parts(rank);
    Box hull = boxes.empty() ? Box{shape, shape} : boxes[0];
    std::int64_t cells = 0;
    for (const Box& box : boxes) {
      std::ranges::transform(hull.lower, box.lower, hull.lower.begin(), std::ranges::min);
      std::ranges::transform(hull.upper, box.upper, hull.upper.begin(), std::ranges::max);
      cells += box.size();
    }
    has_gaps = has_gaps || cells < hull.size();
    append_bounds(bounds, hull);
  }
  if (has_gaps) return Partition(std::make_shared<FoldedCuts>(shape, std::move(bounds), parts));
  return Partition(std::make_shared<BoxList>(shape, std::move(bounds)));
}

Partition with_bounds_moved(const Partition& partition, int axis,
                            const std::function<std::int64_t(std::int64_t)>& moved) {
  Shape shape = partition.shape();
  std::vector<std::int64_t> bounds;
  for (int rank = 0; rank < partition.ranks(); ++rank) {
    Box box = partition.box(rank);
    for (Index* corner : {&box.lower, &box.upper})
      (*corner)[axis] = moved(std::clamp<std::int64_t>((*corner)[axis], 0, shape[axis]));
    append_bounds(bounds, box);
  }
  shape[axis] = moved(shape[axis]);
  return Partition(std::make_shared<BoxList>(shape, std::move(bounds)));
}

}  // namespace repencil::core
