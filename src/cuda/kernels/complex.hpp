// Complex numbers for kernels, and for the expressions of callers.
#pragma once

namespace repencil::core::gpu {

template <class Real>
struct alignas(2 * sizeof(Real)) Complex {
  Real re, im;

  Complex() = default;
  constexpr Complex(Real real, Real imaginary = 0) : re(real), im(imaginary) {}

  Real real() const { return re; }
  Real imag() const { return im; }

  friend Complex operator-(Complex a) { return {-a.re, -a.im}; }
  friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend Complex operator*(Complex a, Real b) { return {a.re * b, a.im * b}; }
  friend Complex operator*(Real a, Complex b) { return b * a; }
  friend Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  friend Complex operator/(Complex a, Real b) { return a * (1 / b); }
  friend Complex operator/(Complex a, Complex b) { return a * conj(b) / norm(b); }
  friend bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
  friend Complex conj(Complex a) { return {a.re, -a.im}; }
  friend Real norm(Complex a) { return a.re * a.re + a.im * a.im; }

  // clang-format off
  template <class T> Complex& operator+=(T other) { return *this = *this + other; }
  template <class T> Complex& operator-=(T other) { return *this = *this - other; }
  template <class T> Complex& operator*=(T other) { return *this = *this * other; }
  template <class T> Complex& operator/=(T other) { return *this = *this / other; }
  // clang-format on
};

}  // namespace repencil::core::gpu
