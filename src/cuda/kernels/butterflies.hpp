// Forward transforms of a few values that one thread holds in registers.
#pragma once

#include "cuda/kernels/complex.hpp"

namespace repencil::core::gpu {

/// exp(-2 pi i k / n) for each k, by Taylor's series around the nearest axis.
template <int n>
struct Roots {
  double re[n] = {};
  double im[n] = {};

  constexpr Roots() {
    for (int k = 0; k < n; ++k) {
      const int quarter = (8 * k + n) / (2 * n);
      const double x = 3.14159265358979323846 * (4 * k - quarter * n) / (2 * n);
      double c = 1;
      double s = 1;
      for (int term = 20; term > 0; term -= 2) {
        c = 1 - c * x * x / (term * (term - 1));
        s = 1 - s * x * x / (term * (term + 1));
      }
      const double cycle[4] = {c, -s * x, -c, s * x};
      re[k] = cycle[quarter % 4];
      im[k] = cycle[(quarter + 1) % 4];
    }
  }
};

constexpr int least_factor(int n) {
  int factor = 2;
  while (factor < n && n % factor != 0) ++factor;
  return factor;
}

template <int n, class Real>
REPENCIL_INLINE void odd_butterfly(Complex<Real>* x) {
  constexpr Roots<n> roots;
  Complex<Real> sums[n];  // Then, mirrored, the differences.
  const Complex<Real> first = x[0];
#pragma unroll
  for (int j = 1; j <= n / 2; ++j) {
    sums[j] = x[j] + x[n - j];
    sums[n - j] = x[j] - x[n - j];
    x[0] += sums[j];
  }
#pragma unroll
  for (int k = 1; k <= n / 2; ++k) {
    Complex<Real> even = first + sums[1] * Real(roots.re[k]);
    Complex<Real> odd = sums[n - 1] * Real(roots.im[k]);
#pragma unroll
    for (int j = 2; j <= n / 2; ++j) {
      even += sums[j] * Real(roots.re[j * k % n]);
      odd += sums[n - j] * Real(roots.im[j * k % n]);
    }
    x[k] = {even.re - odd.im, even.im + odd.re};
    x[n - k] = {even.re + odd.im, even.im - odd.re};
  }
}

/// In place and in natural order.
template <int n, class Real>
REPENCIL_INLINE void butterfly(Complex<Real>* x) {
  constexpr int a = n == 16 ? 4 : least_factor(n);
  constexpr int b = n / a;
  if constexpr (n == 2) {
    const Complex<Real> first = x[0];
    x[0] = first + x[1];
    x[1] = first - x[1];
  } else if constexpr (b == 1) {
    odd_butterfly<n>(x);
  } else if constexpr (b > 1) {
    constexpr Roots<n> roots;
    Complex<Real> rows[a][b];
#pragma unroll
    for (int j = 0; j < n; ++j) rows[j % a][j / a] = x[j];
#pragma unroll
    for (int j = 0; j < a; ++j) butterfly<b>(rows[j]);
#pragma unroll
    for (int k = 0; k < b; ++k) {
      Complex<Real> column[a];
#pragma unroll
      for (int j = 0; j < a; ++j) {
        const Complex<Real> z = rows[j][k];
        column[j] = j * k == 0       ? z
                    : 4 * j * k == n ? Complex<Real>(z.im, -z.re)
                                     : z * Complex<Real>(roots.re[j * k], roots.im[j * k]);
      }
      butterfly<a>(column);
#pragma unroll
      for (int j = 0; j < a; ++j) x[k + j * b] = column[j];
    }
  }
}

}  // namespace repencil::core::gpu
