// Transposition in registers, and copies that bypass the cache. Included once for each instruction set.
#if defined(REPENCIL_MOVES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef REPENCIL_MOVES_INL
#undef REPENCIL_MOVES_INL
#else
#define REPENCIL_MOVES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "cpu/passes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace repencil::core::HWY_NAMESPACE {

using Bits = Vector<std::uint64_t>;

/// Trades the odd units of `a` for the even units of `b`.
template <int Unit>
HWY_INLINE void trade(Bits& a, Bits& b) {
  const hn::ScalableTag<std::uint64_t> d;
  const Bits first = a;
  if constexpr (2 * Unit == vector_bytes) {
    a = hn::ConcatLowerLower(d, b, first);
    b = hn::ConcatUpperUpper(d, b, first);
  } else if constexpr (Unit == 16) {
    a = hn::OddEvenBlocks(hn::SwapAdjacentBlocks(b), first);
    b = hn::OddEvenBlocks(b, hn::SwapAdjacentBlocks(first));
  } else if constexpr (Unit == 8) {
    a = hn::InterleaveLower(d, first, b);
    b = hn::InterleaveUpper(d, first, b);
  } else {
    const hn::ScalableTag<std::uint32_t> words;
    a = hn::BitCast(d, hn::OddEven(hn::DupEven(hn::BitCast(words, b)), hn::BitCast(words, first)));
    b = hn::BitCast(d, hn::OddEven(hn::BitCast(words, b), hn::DupOdd(hn::BitCast(words, first))));
  }
}

template <int Bytes, int Unit = Bytes>
HWY_INLINE void transpose_square(Bits* rows) {
  if constexpr (Unit < vector_bytes) {
#pragma GCC unroll 16
    for (int i = 0; i < vector_bytes / Bytes; ++i) {
      if ((i & Unit / Bytes) == 0) trade<Unit>(rows[i], rows[i + Unit / Bytes]);
    }
    transpose_square<Bytes, 2 * Unit>(rows);
  }
}

/// Element by element, from row `i0` in and row `j0` out. Bytes 0 stands for the job's own size.
template <int Bytes>
void transpose_rest(const Transposition& job, std::int64_t i0, std::int64_t j0, std::int64_t j1) {
  const std::int64_t bytes = Bytes == 0 ? job.element_bytes : Bytes;
  for (std::int64_t j = j0; j < j1 && i0 < job.in_rows; ++j) {
    for (std::int64_t i = i0; i < job.in_rows; ++i)
      std::memcpy(job.out[j] + i * bytes, job.in[i] + j * bytes, bytes);
  }
}

template <int Bytes, bool Stream>
void transpose_as(const Transposition& given) {
  constexpr int side = vector_bytes / Bytes;
  const Transposition job = given;
  const std::int64_t in_rows = job.in_rows / side * side;
  const std::int64_t out_rows = job.out_rows / side * side;
  Ahead ahead = *job.ahead;
  for (std::int64_t j = 0; j < out_rows; j += side) {
    for (std::int64_t i = 0; i < in_rows; i += side) {
      Bits rows[side];
#pragma GCC unroll 16
      for (int k = 0; k < side; ++k) rows[k] = load<std::uint64_t>(job.in[i + k] + j * Bytes);
      transpose_square<Bytes>(rows);
#pragma GCC unroll 16
      for (int k = 0; k < side; ++k) store<std::uint64_t>(rows[k], job.out[j + k] + i * Bytes, Stream);
      ahead.fetch(side);
    }
  }
  *job.ahead = ahead;
  transpose_rest<Bytes>(job, in_rows, 0, out_rows);
  transpose_rest<Bytes>(job, 0, out_rows, job.out_rows);
}

inline void transpose(const Transposition& job) {
  switch (job.element_bytes) {
    case 1:
      return transpose_rest<1>(job, 0, 0, job.out_rows);
    case 2:
      return transpose_rest<2>(job, 0, 0, job.out_rows);
    case 4:
      return (job.stream ? transpose_as<4, true> : transpose_as<4, false>)(job);
    case 8:
      return (job.stream ? transpose_as<8, true> : transpose_as<8, false>)(job);
    case 16:
      return (job.stream ? transpose_as<16, true> : transpose_as<16, false>)(job);
    default:
      return transpose_rest<0>(job, 0, 0, job.out_rows);
  }
}

inline void stream_copy(std::byte* to, const std::byte* from, std::int64_t bytes) {
  const std::int64_t head = std::min(bytes, -reinterpret_cast<std::int64_t>(to) & (cache_line - 1));
  const std::int64_t tail = head + (bytes - head) / cache_line * cache_line;
  if (head != 0) std::memcpy(to, from, head);
  for (std::int64_t at = head; at < tail; at += vector_bytes) {
    store<std::uint64_t>(load<std::uint64_t>(from + at), to + at, true);
  }
  if (tail != bytes) std::memcpy(to + tail, from + tail, bytes - tail);
}

}  // namespace repencil::core::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
