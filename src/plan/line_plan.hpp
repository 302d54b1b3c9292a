// Every kind of transform as one complex FFT between sparse linear maps. Devices run these tables.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <vector>

#include "plan/kinds.hpp"

namespace repencil::core {

using Precise = std::complex<long double>;

/// exp(-2 pi i k / n), exact on the axes.
Precise root_of_unity(std::int64_t k, std::int64_t n);

/// The n-th roots of unity from two tables of about sqrt(n) entries. With k = a 2^shift + b, root k is
/// c + c f, where c is entry 2^shift + a and f is entry b. That form rounds little more than one table would.
struct RootTables {
  /// With `inverse`, the conjugates.
  RootTables(std::int64_t n, bool inverse);

  int shift;
  std::vector<double> entries;  ///< Real and imaginary parts in turn.
};

/// A real 2x2 matrix applied to (re, im) of one complex entry. It covers products and conjugates alike.
struct Term {
  std::int64_t index = -1;            ///< -1 for no term.
  std::array<double, 4> matrix = {};  ///< Row by row.

  /// a z + b conj(z).
  static Term of(std::int64_t index, Precise a, Precise b = 0);
  bool is_identity() const { return index >= 0 && matrix == std::array<double, 4>{1, 0, 0, 1}; }
};

/// Each new entry is the sum of up to two terms; the second is used only if the first is. Empty for no
/// change.
using Mix = std::vector<std::array<Term, 2>>;

/// One half of a complex entry stands for `weight` times the real entry at `index`.
struct Half {
  std::int64_t index = -1;  ///< -1 for zero going in, and for dropped coming out.
  double weight = 1;
};

/// The real and imaginary half of each complex entry. Empty where the data is complex already.
using Pairing = std::vector<std::array<Half, 2>>;

/// The steps, in order. Lines never mix, so a large or infinite value stays in its own line.
struct LinePlan {
  Pairing pack;
  Mix before;
  std::int64_t length = 0;  ///< Of the unscaled complex FFT.
  bool inverse = false;     ///< Whether its sign is +1.
  double scale = 1;         ///< Left to the FFT; always 1 if there is a pairing, since a mix then takes it.
  Mix after;
  Pairing unpack;
  /// Twiddles::length, or 0. They multiply the results, or with `inverse` their conjugates the inputs.
  std::int64_t twiddles = 0;
};

/// For complex data, a line plan from reals to reals is run on the real and on the imaginary parts.
LinePlan line_plan_of(const AxisTransform& transform);

}  // namespace repencil::core
