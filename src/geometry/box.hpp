// Arithmetic on boxes, memory orders and sets of axes.
#pragma once

#include <repencil/index.hpp>

#include <bitset>
#include <cstdint>

namespace repencil::core {

using AxisSet = std::bitset<max_axes + 1>;

/// The most cells in an array, and the most elements in a rank's memory.
inline constexpr std::int64_t max_cells = std::int64_t{1} << 50;

/// Throws unless the shape is within the limits on axes and cells.
void check_shape(const Shape& shape);

/// Throws unless `order` names each of `axes` axes once.
void check_permutation(const char* what, const Index& order, int axes);

constexpr std::int64_t divide_up(std::int64_t value, std::int64_t unit) { return (value + unit - 1) / unit; }
constexpr std::int64_t round_up(std::int64_t value, std::int64_t unit) {
  return divide_up(value, unit) * unit;
}

Box intersection(const Box& a, const Box& b);

inline bool overlap(const Box& a, const Box& b) {
  for (int axis = 0; axis < a.axes(); ++axis) {
    if (std::max(a.lower[axis], b.lower[axis]) >= std::min(a.upper[axis], b.upper[axis])) return false;
  }
  return true;
}

/// Part `part` of `parts` along an axis. The first parts are the longer ones.
Box slice(Box box, std::int64_t axis, std::int64_t part, std::int64_t parts);

/// 0, 1, ..., axes - 1.
Index natural_order(int axes);

Index dense_strides(const Shape& shape, const Index& order);

/// Strides that start long rows on a cache line and keep neighbouring rows in different cache sets.
Index padded_strides(const Shape& shape, const Index& order, std::int64_t element_bytes);

/// Elements from the first cell of a shape to just past its last.
std::int64_t span_of(const Shape& shape, const Index& strides);

}  // namespace repencil::core
