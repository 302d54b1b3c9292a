// Lists the memory that the next piece of work will touch, for the kernels to fetch during the present one.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "cpu/kernels.hpp"

namespace repencil::core {

/// Arrays up to this size are expected to stay in cache: they are neither fetched ahead nor streamed.
inline constexpr std::int64_t cached_bytes = 4 << 20;

inline bool is_line_aligned(const std::byte* first, std::int64_t stride) {
  return (reinterpret_cast<std::int64_t>(first) | stride) % cache_line == 0;
}

class Lookahead {
 public:
  /// `count` runs of `bytes` each, `stride` apart. What does not fit the list, or a core's cache, is left
  /// out.
  void add(const std::byte* first, std::int64_t bytes, std::int64_t count, std::int64_t stride) {
    std::size_t size = size_;
    for (std::int64_t run = 0; run < count; ++run, first += stride) {
      const std::int64_t skew = reinterpret_cast<std::int64_t>(first) % cache_line;
      for (std::int64_t at = -skew; at < bytes && size < spans_.size(); at += Ahead::span)
        spans_[size++] = first + at;
    }
    size_ = size;
  }

  /// Spreads the list over so many vectors of work, and starts a new list.
  Ahead over(std::int64_t vectors) {
    const auto size = static_cast<std::int64_t>(size_);
    size_ = 0;
    return {spans_.data(), spans_.data() + size, size * Ahead::unit / (vectors + 1) + 1};
  }

 private:
  std::array<const std::byte*, 4096> spans_;
  std::size_t size_ = 0;
};

}  // namespace repencil::core
