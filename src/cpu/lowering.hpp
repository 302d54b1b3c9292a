// The builder of a line program, which line.cpp and lengthwise.cpp share.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "cpu/line.hpp"

namespace repencil::core {

Mix identity(std::int64_t length);
/// A mix's rows with the term of their own index first, as `mirrored_mix` adds them.
Mix own_term_first(Mix mix);

class Lowering {
 public:
  Lowering(const LineKernels& kernels, bool single, Engine& engine)
      : kernels_(kernels), single_(single), engine_(engine) {}

  LineProgram run(const LinePlan& line_plan, std::int64_t inputs, std::int64_t outputs);
  LineProgram run_lengthwise(const LinePlan& line_plan, std::int64_t inputs, std::int64_t outputs);

 private:
  /// One entry of the line as the steps so far have left it.
  struct Value {
    std::int32_t row = LineProgram::zero_row;
    std::int64_t written_at = -1;
    std::int64_t input = -1;  // The entry of the input, if no step has changed it.
  };
  using Values = std::vector<Value>;
  using Factors = std::function<Precise(std::int64_t)>;

  Value value_at(std::int64_t index) const { return index < 0 ? Value() : values_[index]; }

  void mark_read(const Value& value);
  void constant(long double value);
  void twiddle(Precise w);
  Values step(PassKernel kernel, const Values& in, std::int64_t count, std::int64_t outputs, int radix = 0,
              std::int64_t period = 0);
  void matrix(const Term& term, const std::array<Half, 2>& in = {}, const std::array<Half, 2>& out = {});
  void pack(const Pairing& pairing, const Mix& mix);
  void unpack(const Mix& mix, const Pairing& pairing, std::int64_t outputs);
  void mix(const Mix& mix);
  void twiddle_lines(std::int64_t n, bool inverse);
  /// Makes a forward transform's result that of the backward one.
  void reverse() { std::reverse(values_.begin() + 1, values_.end()); }

  /// The inverse of a butterfly is the forward one, with its inputs after the first in reverse order.
  static std::int64_t input_of(std::int64_t k, int radix, bool inverse) {
    return inverse ? (radix - k) % radix : k;
  }

  void fft(const std::vector<int>& radices, bool inverse, long double scale,
           const Factors& factors = nullptr);
  LineProgram::End listed_end(std::int64_t count, std::int64_t first);
  void find_uses(LineProgram::End& end, std::int64_t from, std::int64_t to) const;
  void line_step(PassKernel kernel, const std::vector<std::int64_t>& in,
                 const std::vector<std::int64_t>& out);
  void mirror(const Mix& mix, std::int64_t n, std::int64_t from, std::int64_t to);
  void open(int radix, std::int64_t part, bool inverse, long double scale);
  void bluestein(long double scale);
  void mark_streaming();
  void mark_walks();

  const LineKernels& kernels_;
  bool single_;
  Engine& engine_;
  LineProgram program_;
  Values values_;
  std::vector<bool> unread_;  // By position in the rows: whether it is a result that nothing has read.
  std::vector<std::byte> constants_;
};

}  // namespace repencil::core
