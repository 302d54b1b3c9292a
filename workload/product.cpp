#include "workload/product.hpp"

#include <numbers>
#include <random>

namespace repencil::cli {
namespace {

using Line = std::vector<std::complex<double>>;
using Exact = std::complex<long double>;

/// Every kind sums x[j] times a part of exp(-2 pi i (2k + output_shift)(2j + input_shift) / (4 period)).
struct Sum {
  enum class Part { all, cosine, sine } part;
  int output_shift;
  int input_shift;
  std::int64_t period;
};

Sum sum_of(Kind kind, std::int64_t n) {
  using enum Sum::Part;
  switch (kind) {
    case Kind::dct1:
      return {cosine, 0, 0, 2 * n - 2};
    case Kind::dct2:
      return {cosine, 0, 1, 2 * n};
    case Kind::dct3:
      return {cosine, 1, 0, 2 * n};
    case Kind::dct4:
      return {cosine, 1, 1, 2 * n};
    case Kind::dst1:
      return {sine, 2, 2, 2 * n + 2};
    case Kind::dst2:
      return {sine, 2, 1, 2 * n};
    case Kind::dst3:
      return {sine, 1, 2, 2 * n};
    case Kind::dst4:
      return {sine, 1, 1, 2 * n};
    default:
      return {all, 0, 0, n};
  }
}

Line transform(const Line& input, Kind kind) {
  const auto n = static_cast<std::int64_t>(input.size());
  const Sum sum = sum_of(kind, n);
  const auto root = [&](__int128 steps) {
    const auto turns = static_cast<long double>(steps % (4 * sum.period)) / (4 * sum.period);
    return std::polar(1.0L, -2 * std::numbers::pi_v<long double> * turns);
  };
  Line output(n);
  std::vector<Exact> totals(n);
  for (std::int64_t j = 0; j < n; ++j) {
    if (input[j] == 0.0) continue;
    const __int128 place = 2 * j + sum.input_shift;
    const long double weight = place == 0 || place == sum.period ? 1 : 2;  // A point on a mirror counts once.
    const Exact step = root(2 * place);
    Exact phase;
    for (std::int64_t k = 0; k < n; ++k) {
      phase = k % 64 == 0 ? root(place * (2 * k + sum.output_shift)) : phase * step;
      const long double part = sum.part == Sum::Part::cosine ? phase.real() : -phase.imag();
      totals[k] += Exact(input[j]) * (sum.part == Sum::Part::all ? phase : Exact(weight * part));
    }
  }
  std::copy(totals.begin(), totals.end(), output.begin());
  return output;
}

/// The spectrum of a grid of `m` points. The modes at +m/2 and -m/2 fall together.
Line truncate(const Line& full, std::size_t m) {
  if (m == full.size()) return full;
  Line kept(m);
  for (std::size_t k = 0; 2 * k <= m; ++k) {
    kept[k] += full[k];
    if (k > 0) kept[m - k] += full[full.size() - k];
  }
  return kept;
}

}  // namespace

Product::Product(const Shape& shape, bool complex) {
  std::mt19937_64 generator(shape.product());
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (const std::int64_t n : shape) {
    // A very long axis gets few entries that are not zero, which bounds the cost of its sums.
    const std::int64_t entries = std::min(n, std::max<std::int64_t>((1 << 22) / n, 4));
    Line& factor = factors_.emplace_back(n);
    for (std::int64_t i = 0; i < entries; ++i) {
      factor[entries == n ? i : generator() % n] = {uniform(generator), complex ? uniform(generator) : 0};
    }
  }
}

Product Product::padded(const Shape& lengths) const {
  Product result = *this;
  for (int axis = 0; axis < lengths.size(); ++axis) result.factors_[axis].resize(lengths[axis]);
  return result;
}

Product Product::transformed(const std::vector<Kind>& kinds, const Shape& modes) const {
  Product result = *this;
  for (std::size_t axis = 0; axis < kinds.size(); ++axis) {
    Line& factor = result.factors_[axis];
    if (kinds[axis] != Kind::none) factor = transform(factor, kinds[axis]);
    if (!modes.empty() && is_fourier(kinds[axis])) factor = truncate(factor, modes[axis]);
  }
  return result;
}

std::complex<double> Product::operator()(const Index& cell) const {
  std::complex<double> value = 1;
  for (int axis = 0; axis < cell.size(); ++axis) {
    const auto n = static_cast<std::int64_t>(factors_[axis].size());
    const std::int64_t i = cell[axis];
    value *= factors_[axis][i < 0 ? i + n : i < n ? i : i - n];
  }
  return value;
}

}  // namespace repencil::cli
