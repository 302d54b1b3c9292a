#include "geometry/box.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"

namespace repencil::core {

void check_shape(const Shape& shape) {
  require(!shape.empty() && shape.size() <= max_axes, "an array has 1 to {} axes, but the shape has {}",
          max_axes, shape.empty() ? "none" : "more");
  double cells = 1;
  for (const std::int64_t extent : shape) {
    require(extent >= 0, "shape {} has a negative extent", shape);
    cells *= static_cast<double>(std::max<std::int64_t>(extent, 1));
  }
  require(cells <= max_cells, "shape {} is too large: the limit is 2^50 cells", shape);
}

void check_permutation(const char* what, const Index& order, int axes) {
  const Index natural = natural_order(axes);
  const int first = axis_number(0, axes);
  const int last = axis_number(axes - 1, axes);
  require(std::is_permutation(order.begin(), order.end(), natural.begin(), natural.end()),
          "{} {} must name each axis from {} to {} once", what, axes_text(order, axes), std::min(first, last),
          std::max(first, last));
}

Box intersection(const Box& a, const Box& b) {
  Box result = a;
  for (int axis = 0; axis < a.axes(); ++axis) {
    result.lower[axis] = std::max(a.lower[axis], b.lower[axis]);
    result.upper[axis] = std::min(a.upper[axis], b.upper[axis]);
  }
  return result;
}

Box slice(Box box, std::int64_t axis, std::int64_t part, std::int64_t parts) {
  const std::int64_t least = box.extent(axis) / parts;
  const std::int64_t longer = box.extent(axis) % parts;
  box.lower[axis] += part * least + std::min(part, longer);
  box.upper[axis] = box.lower[axis] + least + (part < longer ? 1 : 0);
  return box;
}

Index natural_order(int axes) {
  Index order = Index::filled(axes, 0);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Index dense_strides(const Shape& shape, const Index& order) {
  Index strides = shape;
  std::int64_t stride = 1;
  for (int i = order.size() - 1; i >= 0; --i) {
    strides[order[i]] = stride;
    stride *= std::max<std::int64_t>(shape[order[i]], 1);
  }
  return strides;
}

Index padded_strides(const Shape& shape, const Index& order, std::int64_t element_bytes) {
  constexpr std::int64_t line_bytes = 64;
  const std::int64_t line = line_bytes / std::gcd(line_bytes, element_bytes);
  Index strides = shape;
  std::int64_t stride = 1;
  for (int i = order.size() - 1; i >= 0; --i) {
    strides[order[i]] = stride;
    stride *= std::max<std::int64_t>(shape[order[i]], 1);
    // Short rows are left to run on, so that a few axes can be taken as one.
    if (stride >= (i + 1 == order.size() ? 8 : 64) * line) stride = round_up(stride, line);
    if (stride * element_bytes % 2048 == 0) stride += line;
  }
  return strides;
}

std::int64_t span_of(const Shape& shape, const Index& strides) {
  std::int64_t span = 1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0) return 0;
    span += (shape[axis] - 1) * strides[axis];
  }
  return span;
}

}  // namespace repencil::core
