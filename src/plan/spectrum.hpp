// What the modes along one axis of a spectrum stand for: their wave numbers, weights and derivatives.
#pragma once

#include <repencil/tile.hpp>

#include <complex>
#include <cstdint>
#include <optional>
#include <span>

#include "plan/fold.hpp"
#include "plan/kinds.hpp"

namespace repencil::core {

/// The order along `axis` of an array with that scrambling; null if it is the natural one.
inline const Fold* along(const std::optional<Fold>& scrambling, int axis) {
  return scrambling && scrambling->axis() == axis ? &*scrambling : nullptr;
}

/// The index in natural order of what lies at `position`.
inline std::int64_t index_at(const Fold* order, std::int64_t position) {
  return order != nullptr ? order->index_at(position) : position;
}

/// Those at the positions from `first` on, along an axis with `extent` entries.
void list_wave_numbers(Kind kind, std::int64_t extent, const Fold* order, std::int64_t first,
                       std::span<std::int64_t> numbers);

/// Fills in the members of a tile that follow from the kind of an axis, and from its count of modes.
void set_kind(Tile& tile, int axis, Kind kind, std::int64_t modes);

/// 2 if the mode at `index` also stands for its conjugate, and else 1.
double hermitian_weight(const AxisTransform& transform, std::int64_t index);

/// What the square of that mode counts for in the sum of the squares of the field.
double parseval_weight(const AxisTransform& transform, Norm norm, std::int64_t index);

/// Its wave number in radians per unit of length, on a domain that is `size` long; 0 for the kind `none`.
double angular_wave_number(const AxisTransform& transform, std::int64_t index, double size);

/// Throws unless a factor for each mode takes a derivative of that order, for an array with so many axes.
void check_derivative(const AxisTransform& transform, Norm norm, int order, int axes);
std::complex<double> derivative_factor(const AxisTransform& transform, std::int64_t index, int order,
                                       double size);

}  // namespace repencil::core
