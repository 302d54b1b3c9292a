#include <repencil/layout.hpp>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "geometry/box.hpp"

namespace repencil::inline REPENCIL_ABI {

using core::require;

namespace {

Index widths(const char* what, const Index& given, int axes) {
  if (given.empty()) return Index::filled(axes, 0);
  require(given.size() == axes, "{} {} must have an entry for each of the {} axes", what, given, axes);
  for (const std::int64_t width : given) {
    require(width >= 0 && width <= core::max_cells, "{} {} must lie between 0 and 2^50", what, given);
  }
  return given;
}

}  // namespace

Layout::Layout(const Shape& shape, const Box& box, const Storage& storage) : shape_(shape), box_(box) {
  if (const auto error = core::attempt([&] { arrange(storage); })) {
    fault_ = error->what();
    box_ = {};
    size_ = 0;
  }
}

void Layout::arrange(const Storage& storage) {
  core::check_shape(shape_);
  if (box_ == Box{}) box_ = Box::whole(Index::filled(axes(), 0));
  require(box_.lower.size() == axes() && box_.upper.size() == axes(),
          "the box from {} to {} must have the {} axes of shape {}", box_.lower, box_.upper, axes(), shape_);
  for (int axis = 0; axis < axes(); ++axis) {
    require(box_.lower[axis] <= box_.upper[axis], "box {} ends before it starts", box_);
    require(box_.empty() || (box_.lower[axis] >= 0 && box_.upper[axis] <= shape_[axis]),
            "box {} reaches outside shape {}; indices start at 0 and upper bounds are excluded", box_,
            shape_);
  }
  ghosts_ = widths("ghosts", storage.ghosts, axes());
  const Index padding = widths("padding", storage.padding, axes());
  const Shape held = ghosted_box().shape();
  Shape padded = held;
  for (int axis = 0; axis < axes(); ++axis) padded[axis] += padding[axis];
  core::check_shape(padded);

  if (storage.strides.empty()) {
    order_ = storage.order.empty() ? core::natural_order(axes()) : storage.order;
    core::check_permutation("order", order_, axes());
    strides_ = core::dense_strides(padded, order_);
    size_ = box_.empty() ? 0 : padded.product();
    return;
  }
  require(storage.order.empty() && storage.padding.empty(), "strides cannot be given with order or padding");
  strides_ = widths("strides", storage.strides, axes());
  order_ = core::natural_order(axes());
  std::stable_sort(order_.begin(), order_.end(), [&](auto a, auto b) { return strides_[a] > strides_[b]; });
  if (box_.empty()) return;
  size_ = 1;
  for (int i = axes() - 1; i >= 0; --i) {
    const std::int64_t steps = held[order_[i]] - 1;
    const std::int64_t stride = strides_[order_[i]];
    require(steps == 0 || stride >= size_, "strides {} make cells of a {} block share memory", strides_,
            held);
    require(steps == 0 || stride <= core::max_cells / steps, "strides {} span more than 2^50 elements",
            strides_);
    size_ += steps * stride;
  }
}

Storage Layout::storage() const {
  const Shape held = ghosted_box().shape();
  Storage result{ghosts_, order_, Index::filled(axes(), 0)};
  std::int64_t outer = size_;
  for (const std::int64_t axis : order_) {
    const std::int64_t room = outer / std::max<std::int64_t>(strides_[axis], 1);
    if (room > std::max<std::int64_t>(held[axis], 1)) result.padding[axis] = room - held[axis];
    outer = strides_[axis];
  }
  const Layout again(shape_, box_, result);
  if (again.strides_ == strides_ && again.size_ == size_) return result;
  return {.ghosts = ghosts_, .strides = strides_};
}

Box Layout::ghosted_box() const {
  Box result = box_;
  if (box_.empty()) return result;
  for (int axis = 0; axis < axes(); ++axis) {
    result.lower[axis] -= ghosts_[axis];
    result.upper[axis] += ghosts_[axis];
  }
  return result;
}

Layout Layout::transposed(const Index& axes) const {
  Layout result = *this;
  if (!fault_.empty()) return result;
  if (const auto error = core::attempt([&] { core::check_permutation("axes", axes, shape_.size()); })) {
    result.fault_ = error->what();
    return result;
  }
  for (int to = 0; to < axes.size(); ++to) {
    const std::int64_t from = axes[to];
    result.shape_[to] = shape_[from];
    result.box_.lower[to] = box_.lower[from];
    result.box_.upper[to] = box_.upper[from];
    result.ghosts_[to] = ghosts_[from];
    result.strides_[to] = strides_[from];
    result.order_[std::find(order_.begin(), order_.end(), from) - order_.begin()] = to;
  }
  return result;
}

void Layout::validate() const {
  require(fault_.empty(), "{}", fault_);
  require(axes() > 0, "the layout has no shape");
}

}  // namespace repencil::inline REPENCIL_ABI
