// A field whose transform is known without an FFT: the outer product of one random vector for each axis.
// Such products span all arrays, so a linear map that is wrong at all is almost surely wrong on one of them.
// A long axis has no table, since the whole of it may not fit on one rank.
#pragma once

#include <repencil/repencil.hpp>

#include <complex>
#include <functional>
#include <map>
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
  struct Factor {
    std::map<std::int64_t, std::complex<double>> entries;  // Of the field; the others are 0.
    std::int64_t length = 0;
    std::function<std::complex<double>(std::int64_t)> at;

    /// Makes it the transform of `entries`, which `length` cells hold.
    void transform(Kind kind, std::int64_t modes);
  };

  std::vector<Factor> factors_;
};

}  // namespace repencil::cli
