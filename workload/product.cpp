#include "workload/product.hpp"

#include <algorithm>
#include <bit>
#include <numbers>
#include <random>

namespace repencil::cli {
namespace {

using Line = std::vector<std::complex<double>>;
using Exact = std::complex<long double>;

/// A shorter axis has a table of its values. One of this length or more has four entries that are not zero.
constexpr std::int64_t long_axis = 1 << 20;

/// Every kind sums x[j] times a part of exp(-2 pi i (2k + output_shift)(2j + input_shift) / (4 period)).
struct Sum {
  int output_shift;
  int input_shift;
  std::int64_t period;
};

Sum sum_of(Kind kind, std::int64_t n) {
  switch (kind) {
    case Kind::dct1:
      return {0, 0, 2 * n - 2};
    case Kind::dct2:
      return {0, 1, 2 * n};
    case Kind::dct3:
      return {1, 0, 2 * n};
    case Kind::dct4:
      return {1, 1, 2 * n};
    case Kind::dst1:
      return {2, 2, 2 * n + 2};
    case Kind::dst2:
      return {2, 1, 2 * n};
    case Kind::dst3:
      return {1, 2, 2 * n};
    case Kind::dst4:
      return {1, 1, 2 * n};
    default:
      return {0, 0, n};
  }
}

/// What one cell adds to each entry of the spectrum. Its phases are products from two tables of about the
/// root of the length.
class Wave {
 public:
  Wave(Kind kind, std::int64_t length, std::int64_t cell, std::complex<double> value)
      : kind_(kind),
        length_(length),
        cell_(cell),
        value_(value),
        bits_(static_cast<int>(std::bit_width<std::uint64_t>(length)) / 2) {
    const Sum sum = sum_of(kind, length);
    const __int128 place = 2 * cell + sum.input_shift;
    weight_ = place == 0 || place == sum.period ? 1 : 2;  // A point on a mirror counts once.
    const auto root = [&](std::int64_t steps) {
      const auto turns = static_cast<long double>(place * steps % (4 * sum.period)) / (4 * sum.period);
      return std::polar(1.0L, -2 * std::numbers::pi_v<long double> * turns);
    };
    for (std::int64_t k = 0; k < 1 << bits_; ++k) fine_.emplace_back(root(2 * k + sum.output_shift));
    for (std::int64_t k = 0; k < length; k += 1 << bits_) coarse_.emplace_back(root(2 * k));
  }

  std::complex<double> operator()(std::int64_t k) const {
    const std::complex<double> phase = coarse_[k >> bits_] * fine_[k & ((1 << bits_) - 1)];
    if (is_fourier(kind_)) return value_ * phase;
    if (kind_ == Kind::dht) return value_ * (phase.real() - phase.imag());
    if (kind_ == Kind::r2hc) return value_ * (2 * k <= length_ ? phase.real() : -phase.imag());
    const bool sine = kind_ == Kind::hc2r ? 2 * cell_ > length_ : kind_ >= Kind::dst1;
    return value_ * (weight_ * (sine ? -phase.imag() : phase.real()));
  }

 private:
  Kind kind_;
  std::int64_t length_;
  std::int64_t cell_;
  std::complex<double> value_;
  int bits_;
  double weight_ = 1;
  Line fine_;
  Line coarse_;
};

}  // namespace

void Product::Factor::transform(Kind kind, std::int64_t modes) {
  const std::int64_t n = length;
  const bool periodic = is_fourier(kind) || kind == Kind::r2hc || kind == Kind::dht;
  if (periodic) length = modes;
  if (kind == Kind::none) {
    at = [own = entries](std::int64_t i) { return own.contains(i) ? own.at(i) : 0; };
  } else {
    std::vector<Wave> waves;
    waves.reserve(entries.size());
    for (const auto& [cell, value] : entries) waves.emplace_back(kind, n, cell, value);
    at = [=, waves = std::move(waves)](std::int64_t k) {
      Exact sum;
      for (const Wave& wave : waves) {
        sum += wave(periodic && 2 * k > modes ? n - modes + k : k);
        // The modes at +m/2 and -m/2 of a smaller grid fall together. `r2hc` keeps their equal real parts.
        if (periodic && 2 * k == modes && modes < n) sum += wave(kind == Kind::r2hc ? k : n - k);
      }
      return std::complex<double>(sum);
    };
  }
  if (length >= long_axis) return;
  Line table(length);
  for (std::int64_t i = 0; i < length; ++i) table[i] = at(i);
  at = [table = std::move(table)](std::int64_t i) { return table[i]; };
}

Product::Product(const Shape& shape, bool complex) {
  std::mt19937_64 generator(shape.product());
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (const std::int64_t n : shape) {
    // The longer an axis, the fewer of its entries are not zero, which bounds the cost of its sums.
    const std::int64_t count = std::clamp<std::int64_t>(4 * long_axis / n, std::min<std::int64_t>(n, 4), n);
    Factor& factor = factors_.emplace_back(Factor{.length = n});
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int64_t cell = count == n ? i : static_cast<std::int64_t>(generator() % n);
      factor.entries[cell] = {uniform(generator), complex ? uniform(generator) : 0};
    }
    factor.transform(Kind::none, n);
  }
}

Product Product::padded(const Shape& lengths) const {
  Product result = *this;
  for (int axis = 0; axis < lengths.size(); ++axis) {
    result.factors_[axis].length = lengths[axis];
    result.factors_[axis].transform(Kind::none, lengths[axis]);
  }
  return result;
}

Product Product::transformed(const std::vector<Kind>& kinds, const Shape& modes) const {
  Product result = *this;
  for (std::size_t axis = 0; axis < kinds.size(); ++axis) {
    Factor& factor = result.factors_[axis];
    factor.transform(kinds[axis], modes.empty() ? factor.length : modes[axis]);
  }
  return result;
}

std::complex<double> Product::operator()(const Index& cell) const {
  std::complex<double> value = 1;
  for (int axis = 0; axis < cell.size(); ++axis) {
    const std::int64_t n = factors_[axis].length;
    const std::int64_t i = cell[axis];
    value *= factors_[axis].at(i < 0 ? i + n : i < n ? i : i - n);
  }
  return value;
}

}  // namespace repencil::cli
