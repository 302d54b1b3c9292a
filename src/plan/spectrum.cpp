#include "plan/spectrum.hpp"

#include <cmath>
#include <numbers>

#include "base/error.hpp"
#include "base/text.hpp"

namespace repencil::core {
namespace {

bool is_nyquist_mode(const AxisTransform& transform, std::int64_t index) {
  return is_periodic(transform.kind) && 2 * index == transform.modes;
}

}  // namespace

void list_wave_numbers(Kind kind, std::int64_t extent, const Fold* order, std::int64_t first,
                       std::span<std::int64_t> numbers) {
  for (std::int64_t& number : numbers) number = wave_number(kind, extent, index_at(order, first++));
}

void set_kind(Tile& tile, int axis, Kind kind, std::int64_t modes) {
  tile.transformed[axis] = kind != Kind::none;
  if (is_periodic(kind)) tile.periods[axis] = modes;
  if (kind == Kind::rfft) tile.real_axis = axis;
}

double hermitian_weight(const AxisTransform& transform, std::int64_t index) {
  return transform.kind == Kind::rfft && index > 0 && !is_nyquist_mode(transform, index) ? 2 : 1;
}

double parseval_weight(const AxisTransform& transform, Norm norm, std::int64_t index) {
  using enum Kind;
  const Kind kind = transform.kind;
  double weight = hermitian_weight(transform, index);
  if (kind == r2hc && index > 0 && !is_nyquist_mode(transform, index)) weight = 2;
  // On a finer grid, the Nyquist entry is two modes of half its size.
  if (is_nyquist_mode(transform, index) && transform.modes < transform.length) weight /= 2;
  if (norm == Norm::ortho) return weight;
  if (index == 0 && (kind == dct1 || kind == dct2)) weight /= 2;
  if (index == transform.length - 1 && (kind == dct1 || kind == dst2)) weight /= 2;
  const auto factor = static_cast<double>(round_trip_factor(kind, transform.length));
  return norm == Norm::forward ? weight * factor : weight / factor;
}

double angular_wave_number(const AxisTransform& transform, std::int64_t index, double size) {
  using enum Kind;
  const Kind kind = transform.kind;
  if (kind == none) return 0;
  const auto number = static_cast<double>(wave_number(kind, transform.spectrum_length(), index));
  if (is_periodic(kind)) return number * (2 * std::numbers::pi / size);
  const double first = kind == dct1 || kind == dct2 ? 0 : kind == dst1 || kind == dst2 ? 1 : 0.5;
  return (number + first) * (std::numbers::pi / size);
}

void check_derivative(const AxisTransform& transform, Norm norm, int order, int axes) {
  using enum Kind;
  const Kind kind = transform.kind;
  const int axis = axis_number(transform.axis, axes);
  require(kind != none, "axis {} is not transformed, so no factor takes a derivative along it", axis);
  require(kind != hc2r, "axis {} is of kind hc2r, whose spectrum holds no modes to take a derivative of",
          axis);
  require(order >= 0, "the order of a derivative must not be negative, but is {}", order);
  require(order % 2 == 0 || !is_real_to_real(kind),
          "a derivative of odd order {} along axis {}, of kind {}, turns cosines into sines and sines into "
          "cosines, which no factor does",
          order, axis, name(kind));
  require(
      order == 0 || norm != Norm::ortho || (kind != dct1 && kind != dct3 && kind != dst3),
      "norm ortho weights the end cells of axis {}, of kind {}, so no factor takes a derivative along it; "
      "use another norm",
      axis, name(kind));
}

std::complex<double> derivative_factor(const AxisTransform& transform, std::int64_t index, int order,
                                       double size) {
  const double power =
      std::pow(angular_wave_number(transform, index, size), order) * (order % 4 < 2 ? 1 : -1);
  if (order % 2 == 0) return power;
  return {0, is_nyquist_mode(transform, index) ? 0 : power};
}

}  // namespace repencil::core
