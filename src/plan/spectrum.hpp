// What the modes along one axis of a spectrum stand for: their wave numbers, weights and derivatives.
#pragma once

#include <repencil/tile.hpp>

#include <complex>
#include <cstdint>

#include "plan/kinds.hpp"

namespace repencil::core {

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
