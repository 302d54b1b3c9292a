#include "host_gpu/cufft.hpp"

#include <fftw3.h>

#include <complex>
#include <stdexcept>

namespace repencil::core::gpu {
namespace {

using Type = Batch::Type;
// FFTW's planner serves one thread for each precision, and the tests' own references plan in double.
using Value = std::complex<long double>;

void demand(bool condition, const char* fault) {
  if (!condition) throw std::logic_error(fault);
}

/// The input or the output of a batch.
class Cells {
 public:
  Cells(const Batch::Layout& layout, bool input)
      : layout_(layout), array_(input ? layout.in : layout.out), shape_(layout.lengths) {
    parts_ = layout.type == (input ? Type::real_to_complex : Type::complex_to_real) ? 1 : 2;
    if (layout.type != Type::complex && parts_ == 2) shape_.back() = shape_.back() / 2 + 1;
    for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
      demand(array_.embedding.at(axis) >= shape_[axis], "an embedding is smaller than its array");
      size_ *= shape_[axis];
    }
  }

  Long span() const { return (offset(layout_.count - 1, size_ - 1) + 1) * parts_ * (layout_.single ? 4 : 8); }

  /// The real numbers of all transforms, densely.
  std::vector<long double> numbers() const {
    return std::vector<long double>(layout_.count * size_ * parts_);
  }

  /// Calls `visit(number in memory, its place in numbers())`.
  template <class Visit>
  void each(char* data, Visit visit) const {
    for (Long i = 0; i < layout_.count * size_; ++i) {
      const Long at = offset(i / size_, i % size_) * parts_;
      for (int part = 0; part < parts_; ++part) {
        layout_.single ? visit(reinterpret_cast<float*>(data)[at + part], i * parts_ + part)
                       : visit(reinterpret_cast<double*>(data)[at + part], i * parts_ + part);
      }
    }
  }

  /// Whether the first and the Nyquist plane of each half spectrum equal their conjugate mirror images.
  bool is_hermitian(const Value* values) const {
    for (Long i = 0; i < layout_.count * size_; ++i) {
      if (2 * (i % shape_.back()) % layout_.lengths.back() != 0) continue;
      Long mirror = i;
      Long stride = shape_.back();
      for (int axis = static_cast<int>(shape_.size()) - 2; axis >= 0; stride *= shape_[axis--]) {
        const Long index = i / stride % shape_[axis];
        mirror += ((shape_[axis] - index) % shape_[axis] - index) * stride;
      }
      if (std::norm(values[i] - std::conj(values[mirror])) > 0) return false;
    }
    return true;
  }

  Long size() const { return size_; }

 private:
  Long offset(Long transform, Long cell) const {
    Long result = transform * array_.distance;
    Long stride = array_.stride;
    for (std::size_t axis = shape_.size(); axis-- > 0; stride *= array_.embedding[axis]) {
      result += cell % shape_[axis] * stride;
      cell /= shape_[axis];
    }
    return result;
  }

  const Batch::Layout& layout_;
  const Batch::Array& array_;
  std::vector<Long> shape_;
  Long size_ = 1;
  int parts_;
};

}  // namespace

Long span_in_bytes(const Batch::Layout& layout, bool input) { return Cells(layout, input).span(); }

void run_on_host(const Batch::Layout& layout, bool inverse, char* in, char* out) {
  const Cells from(layout, true);
  const Cells to(layout, false);
  for (const char* data : {in, out}) {
    demand(reinterpret_cast<std::uintptr_t>(data) % (layout.single ? 8 : 16) == 0,
           "a buffer lacks the alignment of a complex number");
  }
  const bool in_place = in == out && layout.type == Type::complex && layout.in == layout.out;
  demand(in_place || in + from.span() <= out || out + to.span() <= in,
         "the buffers are neither equal nor disjoint");

  std::vector<long double> input = from.numbers();
  std::vector<long double> output = to.numbers();
  auto* complex_in = reinterpret_cast<fftwl_complex*>(input.data());
  auto* complex_out = reinterpret_cast<fftwl_complex*>(output.data());
  const std::vector<int> lengths(layout.lengths.begin(), layout.lengths.end());
  const auto plan_by = [&](auto make, auto* source, auto* target, auto... sign) {
    return make(lengths.size(), lengths.data(), layout.count, source, nullptr, 1, from.size(), target,
                nullptr, 1, to.size(), sign..., FFTW_ESTIMATE);
  };
  fftwl_plan plan =
      layout.type == Type::complex ? plan_by(fftwl_plan_many_dft, complex_in, complex_out, inverse ? 1 : -1)
      : layout.type == Type::real_to_complex ? plan_by(fftwl_plan_many_dft_r2c, input.data(), complex_out)
                                             : plan_by(fftwl_plan_many_dft_c2r, complex_in, output.data());
  const bool destroys =
      layout.type == Type::complex_to_real || (layout.type == Type::real_to_complex && layout.in.stride != 1);
  from.each(in, [&](auto& number, Long i) {
    input[i] = number;
    if (destroys) number = NAN;
  });
  demand(layout.type != Type::complex_to_real || from.is_hermitian(reinterpret_cast<Value*>(input.data())),
         "the input of C2R is not Hermitian");
  fftwl_execute(plan);
  fftwl_destroy_plan(plan);
  to.each(out, [&](auto& number, Long i) { number = output[i]; });
}

}  // namespace repencil::core::gpu
