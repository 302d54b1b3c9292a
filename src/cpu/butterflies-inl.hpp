// Small DFTs in registers, on vectors of interleaved complex values. Included once for each instruction set.
#if defined(REPENCIL_BUTTERFLIES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef REPENCIL_BUTTERFLIES_INL
#undef REPENCIL_BUTTERFLIES_INL
#else
#define REPENCIL_BUTTERFLIES_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <cstring>
#include <numbers>
#include <numeric>

#include "cpu/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace repencil::core::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Vector = hn::Vec<hn::ScalableTag<T>>;

/// exp(-2 pi i k / N) for each k, as (re, -im, im).
template <class T, int N>
inline constexpr std::array<T, 3 * N> roots = [] {
  std::array<T, 3 * N> table{};
  for (int k = 0; k < N; ++k) {
    const long double angle = 2 * std::numbers::pi_v<long double> * (2 * k > N ? k - N : k) / N;
    std::array<long double, 4> sums{};  // Of the Taylor series' terms, by their power of i.
    long double term = 1;
    for (int power = 0; power < 40; term *= angle / ++power) sums[power % 4] += term;
    table[3 * k] = static_cast<T>(sums[0] - sums[2]);
    table[3 * k + 1] = static_cast<T>(sums[1] - sums[3]);
    table[3 * k + 2] = -table[3 * k + 1];
  }
  return table;
}();

/// Two scalars, repeated.
template <class T>
HWY_INLINE Vector<T> pairs(const T* two) {
  const hn::ScalableTag<T> d;
  if constexpr (sizeof(T) == 8) {
    return hn::LoadDup128(d, two);
  } else {
    std::uint64_t bits = 0;
    std::memcpy(&bits, two, sizeof bits);
    return hn::BitCast(d, hn::Set(hn::ScalableTag<std::uint64_t>(), bits));
  }
}

template <class T>
HWY_INLINE Vector<T> swapped(Vector<T> z) {
  return hn::Reverse2(hn::ScalableTag<T>(), z);
}

/// A complex factor for each value of a vector.
template <class T>
struct Factor {
  Factor() = default;
  HWY_INLINE Factor(Vector<T> re, Vector<T> signed_im) : real(re), imaginary(signed_im) {}
  /// The same for all, from (re, -im, im).
  HWY_INLINE explicit Factor(const T* w) : Factor(hn::Set(hn::ScalableTag<T>(), *w), pairs(w + 1)) {}

  HWY_INLINE Vector<T> times(Vector<T> z) const {
    return hn::MulAdd(swapped<T>(z), imaginary, hn::Mul(z, real));
  }

  Vector<T> real;
  Vector<T> imaginary;  ///< Negated in the even lanes.
};

/// -i z is swapped(z) times these.
template <class T>
HWY_INLINE Vector<T> signs() {
  const hn::ScalableTag<T> d;
  return hn::OddEven(hn::Set(d, -1), hn::Set(d, 1));
}

/// The defining sum for an odd n up to Most, folded by its symmetry.
template <class T, int Most>
HWY_INLINE void odd_dft(Vector<T>* x, int n, const T* root) {
  const hn::ScalableTag<T> d;
  const Vector<T> first = x[0];
  Vector<T> sums[Most / 2 + 1];
  Vector<T> differences[Most / 2 + 1];
#pragma GCC unroll 6
  for (int j = 1; j <= n / 2; ++j) {
    sums[j] = hn::Add(x[j], x[n - j]);
    differences[j] = swapped<T>(hn::Sub(x[j], x[n - j]));
    x[0] = hn::Add(x[0], sums[j]);
  }
#pragma GCC unroll 6
  for (int k = 1; k <= n / 2; ++k) {
    Vector<T> even = hn::MulAdd(sums[1], hn::Set(d, root[3 * k]), first);
    Vector<T> odd = hn::Mul(differences[1], pairs(root + 3 * k + 1));
    int at = k;
#pragma GCC unroll 5
    for (int j = 2; j <= n / 2; ++j) {
      at += at + k < n ? k : k - n;
      even = hn::MulAdd(sums[j], hn::Set(d, root[3 * at]), even);
      odd = hn::MulAdd(differences[j], pairs(root + 3 * at + 1), odd);
    }
    x[k] = hn::Add(even, odd);
    x[n - k] = hn::Sub(even, odd);
  }
}

/// The forward DFT of x[0..N), in place and in natural order.
template <class T, int N>
HWY_INLINE void dft(Vector<T>* x) {
  constexpr int A = std::gcd(N, N % 2 == 0 ? 4 : 3);
  constexpr int B = N / A;
  if constexpr (N == 2) {
    const Vector<T> sum = hn::Add(x[0], x[1]);
    x[1] = hn::Sub(x[0], x[1]);
    x[0] = sum;
  } else if constexpr (N == 4) {
    const Vector<T> even_sum = hn::Add(x[0], x[2]);
    const Vector<T> even_difference = hn::Sub(x[0], x[2]);
    const Vector<T> odd_sum = hn::Add(x[1], x[3]);
    const Vector<T> odd_difference = swapped<T>(hn::Sub(x[1], x[3]));
    x[0] = hn::Add(even_sum, odd_sum);
    x[1] = hn::MulAdd(odd_difference, signs<T>(), even_difference);
    x[2] = hn::Sub(even_sum, odd_sum);
    x[3] = hn::NegMulAdd(odd_difference, signs<T>(), even_difference);
  } else if constexpr (A == 1 || B == 1) {
    if constexpr (N > 1) odd_dft<T, N>(x, N, roots<T, N>.data());
  } else {
    // Coprime factors need no twiddles between them (Good and Thomas).
    constexpr bool coprime = std::gcd(A, B) == 1;
    Vector<T> rows[A][B];
#pragma GCC unroll 16
    for (int b = 0; b < B; ++b) {
      Vector<T> column[A];
#pragma GCC unroll 4
      for (int a = 0; a < A; ++a) column[a] = x[coprime ? (B * a + A * b) % N : B * a + b];
      dft<T, A>(column);
#pragma GCC unroll 4
      for (int a = 0; a < A; ++a) {
        rows[a][b] = column[a];
        if (coprime || a * b == 0) continue;
        rows[a][b] = 4 * a * b == N ? hn::Mul(swapped<T>(column[a]), signs<T>())
                                    : Factor<T>(&roots<T, N>[3 * a * b]).times(column[a]);
      }
    }
#pragma GCC unroll 4
    for (int a = 0; a < A; ++a) dft<T, B>(rows[a]);
#pragma GCC unroll 32
    for (int k = 0; k < N; ++k) x[k] = rows[k % A][coprime ? k % B : k / A];
  }
}

}  // namespace repencil::core::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
