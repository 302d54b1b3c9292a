// Adds doubles without rounding, so that the total depends on neither their order nor the instruction set.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace repencil::core {

/// Needs the default floating-point environment: rounding to nearest, and subnormal numbers not flushed.
class ExactSum {
 public:
  /// A fixed-point number in 32-bit digits from 2^-1074 up, then how often each special value was seen.
  /// The totals of up to 2^31 sums add up word by word.
  struct Total {
    std::array<std::int64_t, 70> digits{};
    std::int64_t nan = 0;
    std::int64_t plus_infinity = 0;
    std::int64_t minus_infinity = 0;

    /// The nearest double or float, with ties to even.
    double rounded(bool to_float) const;
  };

  static constexpr std::int64_t block = 1024;

  void add(const double* values, std::int64_t count);

  /// Adds term(0) to term(count - 1).
  template <class Term>
  void add_each(std::int64_t count, Term term) {
    for (std::int64_t done = 0; done < count;) {
      const std::int64_t step = std::min(count - done, block - held_);
      double* free = &waiting_[held_];
      for (std::int64_t i = 0; i < step; ++i) free[i] = term(done + i);
      done += step;
      held_ = (held_ + step) % block;
      if (held_ == 0) add_block(waiting_.data(), waiting_.data());
    }
  }

  Total finish();

 private:
  void add_block(const double* values, const double* next);
  void add_one(double value);
  void add_integer(std::int64_t value, int position);

  alignas(64) std::array<double, block> waiting_;
  std::int64_t held_ = 0;
  std::int64_t blocks_ = 0;
  Total total_;
};

}  // namespace repencil::core
