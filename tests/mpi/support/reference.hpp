// Whole arrays that every rank holds, and their transforms by FFTW.
#pragma once

#include <repencil/repencil.hpp>

#include <complex>
#include <functional>
#include <vector>

namespace repencil::test {

using Value = std::complex<double>;

class Whole {
 public:
  explicit Whole(const Shape& shape) : layout_(shape, Box::whole(shape)), values_(shape.product()) {}
  /// The same on all ranks.
  static Whole random(const Shape& shape, bool complex, int seed);

  const Shape& shape() const { return layout_.shape(); }
  const Index& strides() const { return layout_.strides(); }
  Value* data() { return values_.data(); }
  Value& operator[](const Index& cell) { return values_[layout_.offset(cell)]; }
  Value operator[](const Index& cell) const { return values_[layout_.offset(cell)]; }
  void each(const std::function<void(const Index&, Value&)>& visit);
  double largest() const;

 private:
  Layout layout_;
  std::vector<Value> values_;
};

/// One array for each field of a call.
using Batch = std::vector<Whole>;
Batch random_batch(const Shape& shape, bool complex, int fields = 1, int seed = 1);

/// `transform.kinds` with an entry for each axis.
std::vector<Kind> kinds_of(const Transform& transform, int axes);

inline constexpr Kind all_kinds[] = {Kind::none, Kind::fft,  Kind::rfft, Kind::dct1, Kind::dct2,
                                     Kind::dct3, Kind::dct4, Kind::dst1, Kind::dst2, Kind::dst3,
                                     Kind::dst4, Kind::r2hc, Kind::hc2r, Kind::dht};

enum class Site { spectrum, field };

/// Where the entry at `position` of an array of that shape would lie if the array were not scrambled.
Index unscrambled(const Transform& transform, Site site, const Shape& shape, Index position);

/// An `rfft` axis is kept whole, like an `fft` axis; the library's spectrum is its first part.
Batch reference_forward(Batch fields, const Transform& transform);
Batch reference_backward(Batch spectra, const Shape& shape, const Transform& transform);

}  // namespace repencil::test
