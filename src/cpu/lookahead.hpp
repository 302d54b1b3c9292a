// Lists the memory that the next piece of work will touch, for the kernels to fetch during the present one.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "cpu/kernels.hpp"

namespace repencil::core {

/// A rank's own arrays up to this size are expected to stay in the shared cache, so stores do not bypass it.
inline constexpr std::int64_t cached_bytes = 4 << 20;

inline bool is_line_aligned(const std::byte* first, std::int64_t stride) {
  return (reinterpret_cast<std::int64_t>(first) | stride) % cache_line == 0;
}

/// Whether rows that lie `stride` apart are as a `Transposition` needs them to stream.
inline bool can_stream(const std::byte* first, std::int64_t stride, std::int64_t element_bytes) {
  return stride % cache_line == 0 && bytes_to_line(first) % element_bytes == 0;
}

/// Positions count all entries that were ever listed.
class Lookahead {
 public:
  Lookahead() = default;
  Lookahead(const Lookahead&) = delete;

  /// `count` runs of `bytes` each, `stride` apart. What would not fit a core's cache is left out.
  void add(const std::byte* first, std::int64_t bytes, std::int64_t count, std::int64_t stride) {
    if (ahead_.next - spans_.data() >= most_pending) {
      dropped_ += ahead_.next - spans_.data();
      ahead_.end = std::copy(ahead_.next, ahead_.end, spans_.data());
      ahead_.next = spans_.data();
    }
    if (bytes == 0) return;
    const std::int64_t spans = (bytes + Ahead::span - 1) / Ahead::span;
    count = std::min(count, (most_pending - (ahead_.end - ahead_.next)) / spans);
    // A long run that starts inside a cache line shares that line with the run before it.
    if (bytes >= Ahead::span) first += cache_line - 1;
    const std::byte** list = spans_.data() + (ahead_.end - spans_.data());
    for (std::int64_t run = 0; run < count; ++run, first += stride) {
      for (std::int64_t i = 0; i < spans; ++i) *list++ = first + i * Ahead::span;
    }
    ahead_.end = list;
  }

  std::int64_t listed() const { return dropped_ + (ahead_.end - spans_.data()); }
  std::int64_t fetched() const { return dropped_ + (ahead_.next - spans_.data()); }
  void skip_to(std::int64_t position) { ahead_.next += std::max<std::int64_t>(position - fetched(), 0); }

  /// For kernels to work through.
  Ahead& at_rate(std::int64_t rate) {
    ahead_.rate = rate;
    ahead_.credit = 0;
    return ahead_;
  }

 private:
  static constexpr std::int64_t most_pending = 4096;

  std::array<const std::byte*, 2 * most_pending> spans_;
  Ahead ahead_{spans_.data(), spans_.data()};
  std::int64_t dropped_ = 0;
};

}  // namespace repencil::core
