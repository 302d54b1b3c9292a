// Lists the memory that the next piece of work will touch, for the kernels to fetch during the present one.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "cpu/kernels.hpp"

namespace repencil::core {

/// A rank's own arrays up to this size are expected to stay in the shared cache, so stores do not bypass it.
inline constexpr std::int64_t cached_bytes = 4 << 20;

inline bool is_line_aligned(const std::byte* first, std::int64_t stride) {
  return (reinterpret_cast<std::int64_t>(first) | stride) % cache_line == 0;
}

/// From an address to the next start of a cache line.
inline std::int64_t bytes_to_line(const std::byte* address) {
  return -reinterpret_cast<std::int64_t>(address) & (cache_line - 1);
}

class Lookahead {
 public:
  /// `count` runs of `bytes` each, `stride` apart. What does not fit the list, or a core's cache, is left
  /// out.
  void add(const std::byte* first, std::int64_t bytes, std::int64_t count, std::int64_t stride) {
    const std::int64_t spans = (bytes + Ahead::span - 1) / Ahead::span;
    const std::int64_t room = std::ssize(spans_) - size_;
    count = std::min(count, room / spans);
    // A long run that starts inside a cache line shares that line with the run before it.
    if (bytes >= Ahead::span) first += cache_line - 1;
    const std::byte** list = spans_.data() + size_;
    for (std::int64_t run = 0; run < count; ++run, first += stride) {
      for (std::int64_t i = 0; i < spans; ++i) *list++ = first + i * Ahead::span;
    }
    size_ += count * spans;
  }

  /// Spreads the list over so many vectors of work, and starts a new list.
  Ahead over(std::int64_t vectors) {
    const std::int64_t size = std::exchange(size_, 0);
    return {spans_.data(), spans_.data() + size, size * Ahead::unit / (vectors + 1) + 1};
  }

 private:
  std::array<const std::byte*, 4096> spans_;
  std::int64_t size_ = 0;
};

}  // namespace repencil::core
