// The transforms by their defining sums, in extended precision.
#pragma once

#include <repencil/transform.hpp>

#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

namespace repencil::test {

using Exact = std::complex<long double>;

/// What entry j of n adds to entry k of the forward transform, scaled as `norm` says.
inline Exact coefficient(Kind kind, Norm norm, std::int64_t n, std::int64_t k, std::int64_t j) {
  constexpr long double pi = std::numbers::pi_v<long double>;
  const long double root2 = std::sqrt(2.0L);
  const bool ortho = norm == Norm::ortho;
  const auto at_end = [&](std::int64_t i) { return i == 0 || i == n - 1; };
  const Exact wave = std::polar(1.0L, -2 * pi * (j * k % n) / n);
  long double size = 2 * n;
  Exact value;
  switch (kind) {
    case Kind::none:
      return j == k ? 1 : 0;
    case Kind::fft:
    case Kind::rfft:
      size = n;
      value = wave;
      break;
    case Kind::r2hc:
      size = n;
      value = 2 * k <= n ? wave.real() : -wave.imag();
      break;
    case Kind::hc2r:
      size = n;
      value = j == 0 || 2 * j == n ? wave.real() : 2 * j < n ? 2 * wave.real() : -2 * wave.imag();
      break;
    case Kind::dht:
      size = n;
      value = wave.real() - wave.imag();
      break;
    case Kind::dct1:
      size = 2 * (n - 1);
      value = std::cos(pi * j * k / (n - 1)) *
              (!at_end(j) ? 2
               : ortho    ? root2
                          : 1) /
              (ortho && at_end(k) ? root2 : 1);
      break;
    case Kind::dct2:
      value = 2 * std::cos(pi * k * (j + 0.5L) / n) / (ortho && k == 0 ? root2 : 1);
      break;
    case Kind::dct3:
      value = std::cos(pi * j * (k + 0.5L) / n) * (j != 0 ? 2 : ortho ? root2 : 1);
      break;
    case Kind::dct4:
      value = 2 * std::cos(pi * (j + 0.5L) * (k + 0.5L) / n);
      break;
    case Kind::dst1:
      size = 2 * (n + 1);
      value = 2 * std::sin(pi * (j + 1) * (k + 1) / (n + 1));
      break;
    case Kind::dst2:
      value = 2 * std::sin(pi * (k + 1) * (j + 0.5L) / n) / (ortho && k == n - 1 ? root2 : 1);
      break;
    case Kind::dst3:
      value = std::sin(pi * (j + 1) * (k + 0.5L) / n) * (j != n - 1 ? 2 : ortho ? root2 : 1);
      break;
    case Kind::dst4:
      value = 2 * std::sin(pi * (j + 0.5L) * (k + 0.5L) / n);
      break;
  }
  return value / (ortho ? std::sqrt(size) : norm == Norm::forward ? size : 1);
}

/// A whole array, the last axis fastest.
struct Dense {
  Shape shape;
  std::vector<Exact> values = std::vector<Exact>(shape.product());

  Exact& operator[](const Index& cell) {
    std::int64_t at = 0;
    for (int axis = 0; axis < shape.size(); ++axis) at = at * shape[axis] + cell[axis];
    return values[at];
  }
};

/// One axis of a transform: its kind, its length, and the length of the grid whose modes it keeps.
struct Definition {
  Kind kind;
  Norm norm;
  std::int64_t length;
  std::int64_t modes;

  bool is_fourier() const {
    return kind == Kind::fft || kind == Kind::rfft || kind == Kind::r2hc || kind == Kind::dht;
  }
  /// Whether entry k stands for two modes of the longer spectrum.
  bool is_folded(std::int64_t k) const { return is_fourier() && 2 * k == modes && modes < length; }

  /// What cell j adds to entry k of the spectrum.
  Exact forward(std::int64_t k, std::int64_t j) const {
    const Exact own =
        coefficient(kind, norm, length, is_fourier() && 2 * k > modes ? length - modes + k : k, j);
    // Of `r2hc`, it is the sum of their real parts, which are equal.
    const std::int64_t other = kind == Kind::r2hc ? k : length - k;
    return is_folded(k) ? own + coefficient(kind, norm, length, other, j) : own;
  }

  /// What entry k adds to cell j. Along an `rfft` axis, the field is the real part of the sum.
  Exact backward(std::int64_t j, std::int64_t k) const {
    Definition inverse = *this;
    if (norm != Norm::ortho) inverse.norm = norm == Norm::forward ? Norm::backward : Norm::forward;
    if (is_fourier()) {
      const bool has_conjugate = (kind == Kind::rfft || kind == Kind::r2hc) && k > 0 && 2 * k != modes;
      return std::conj(inverse.forward(k, j)) * (has_conjugate ? 2.0L : is_folded(k) ? 0.5L : 1.0L);
    }
    if (kind == Kind::hc2r) inverse.kind = Kind::r2hc;
    if (kind == Kind::dct2 || kind == Kind::dct3) inverse.kind = kind == Kind::dct2 ? Kind::dct3 : Kind::dct2;
    if (kind == Kind::dst2 || kind == Kind::dst3) inverse.kind = kind == Kind::dst2 ? Kind::dst3 : Kind::dst2;
    return inverse.forward(j, k);
  }
};

/// Multiplies each line along `axis` by the matrix of `count` rows that has `entry(row, column)`.
template <class Entry>
Dense transformed(const Dense& in, int axis, std::int64_t count, Entry entry) {
  const std::int64_t n = in.shape[axis];
  Shape shape = in.shape;
  shape[axis] = count;
  std::int64_t inner = 1;
  for (int later = axis + 1; later < shape.size(); ++later) inner *= shape[later];
  const std::int64_t outers = shape.product() / (count * inner);
  Dense out{shape};
  for (std::int64_t k = 0; k < count; ++k) {
    for (std::int64_t j = 0; j < n; ++j) {
      const Exact factor = entry(k, j);
      for (std::int64_t outer = 0; outer < outers; ++outer) {
        for (std::int64_t i = 0; i < inner; ++i) {
          out.values[(outer * count + k) * inner + i] += factor * in.values[(outer * n + j) * inner + i];
        }
      }
    }
  }
  return out;
}

}  // namespace repencil::test
