#include "cpu/operator.hpp"

#include <cstring>

#include "geometry/box.hpp"
#include "plan/spectrum.hpp"

namespace repencil::core {

TileOperator::TileOperator(const OperatorSite& site, const Shape& shape, const Index& strides,
                           const Index& order, const Kernels& kernels)
    : site_(site), strides_(strides), kernels_(is_single(site.element) ? kernels.single : kernels.twice) {
  for (const std::int64_t axis : order) {
    if (axis < site.shape.size()) order_.push_back(axis);
  }
  std::stable_partition(order_.begin(), order_.end(), [&](std::int64_t axis) { return shape[axis] == 1; });
}

void TileOperator::run(const OperatorCall& call) const {
  site_.multipliers.empty() ? call_function(call) : multiply(call);
}

/// One plane of the two fastest axes at a time. The first field comes last, since the others may be made from
/// it.
void TileOperator::multiply(const OperatorCall& call) const {
  const Box& tile = call.tile;
  const int axes = site_.shape.size();
  const bool batch = tile.axes() > axes;
  const std::int64_t bytes = site_.element.bytes;
  const std::int64_t inner = order_.back();
  const std::int64_t outer = order_[std::max(axes - 2, 0)];
  const Piece own{0, tile, 0, strides_};
  for (std::int64_t field = batch ? tile.upper[axes] : 1; field-- > (batch ? tile.lower[axes] : 0);) {
    const auto& [factors, complex] = site_.multiplier_of(field);
    const auto kernel = kernels_.multiply[complex ? 2 : is_complex(site_.element) ? 1 : 0];
    const std::int64_t factor_bytes = floating_type(is_single(site_.element), complex).bytes;
    const std::int64_t to_input = batch && site_.inputs < site_.outputs ? field * strides_[axes] * bytes : 0;
    Index cell = tile.lower;
    if (batch) cell[axes] = field;
    do {
      std::byte* const out = call.values + own.at(cell) * bytes;
      kernel({.out = out,
              .in = out - to_input,
              .factors = call.addresses[factors.buffer] + factors.at(cell) * factor_bytes,
              .rows = axes > 1 ? tile.extent(outer) : 1,
              .columns = tile.extent(inner),
              .pitch = strides_[outer] * bytes,
              .factor_pitch = factors.strides[outer] * factor_bytes,
              .factor_step = factors.strides[inner] * factor_bytes});
    } while (detail::next_cell(cell, tile, order_, std::max(axes - 2, 0)));
  }
}

void TileOperator::call_function(const OperatorCall& call) const {
  const Box& tile = call.tile;
  const int axes = site_.shape.size();
  Tile view{call.values, axes, std::max(site_.inputs, site_.outputs), site_.line_axis,
            tile.axes() > axes ? strides_[axes] : 0};
  if (site_.outputs > site_.inputs) {
    const std::int64_t field_bytes = view.field_stride * site_.element.bytes;
    std::memset(call.values + site_.inputs * field_bytes, 0, (site_.outputs - site_.inputs) * field_bytes);
  }
  std::int64_t* numbers = call.wave_numbers;
  for (int axis = 0; axis < axes; numbers += tile.extent(axis++)) {
    view.lower[axis] = tile.lower[axis];
    view.shape[axis] = tile.extent(axis);
    view.strides[axis] = strides_[axis];
    view.wave_numbers[axis] = numbers;
    list_wave_numbers(site_.kinds.empty() ? Kind::none : site_.kinds[axis], site_.shape[axis],
                      along(site_.scrambling, axis), tile.lower[axis], std::span(numbers, tile.extent(axis)));
    if (!site_.kinds.empty()) set_kind(view, axis, site_.kinds[axis], site_.modes[axis]);
  }
  call.op->function(&view, call.op->context);
}

}  // namespace repencil::core
