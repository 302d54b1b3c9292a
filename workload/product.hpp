// A field whose transform is known without an FFT: the outer product of one random vector for each axis.
// Such products span all arrays, so a linear map that is wrong at all is almost surely wrong on one of them.
#pragma once

#include <repencil/repencil.hpp>

#include <complex>
#include <vector>

namespace repencil::cli {

inline bool is_fourier(Kind kind) { return kind == Kind::fft || kind == Kind::rfft; }

class Product {
 public:
  /// The same on every rank.
  Product(const Shape& shape, bool complex);

  /// Continued with zeros, unless `lengths` is empty.
  Product padded(const Shape& lengths) const;

  /// The unscaled forward transform, by the defining sums. `kinds` has an entry for each axis.
  Product transformed(const std::vector<Kind>& kinds, const Shape& modes = {}) const;

  /// An index just outside the array wraps around.
  std::complex<double> operator()(const Index& cell) const;

 private:
  std::vector<std::vector<std::complex<double>>> factors_;
};

}  // namespace repencil::cli
