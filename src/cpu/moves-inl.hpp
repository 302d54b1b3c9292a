// Transposition in registers. Included once for each instruction set.
#if defined(REPENCIL_MOVES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef REPENCIL_MOVES_INL
#undef REPENCIL_MOVES_INL
#else
#define REPENCIL_MOVES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "cpu/rows-inl.hpp"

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

/// The rows in and out that are still to do.
struct Rectangle {
  std::int64_t i0, i1, j0, j1;
};

/// Element by element. Bytes 0 stands for the job's own size.
template <int Bytes>
void transpose_rest(const Transposition& job, const Rectangle& left) {
  const std::int64_t bytes = Bytes == 0 ? job.element_bytes : Bytes;
  for (std::int64_t j = left.j0; j < left.j1; ++j) {
    for (std::int64_t i = left.i0; i < left.i1; ++i)
      std::memcpy(job.out[j] + i * bytes, job.in[i] + j * bytes, bytes);
  }
}

/// In blocks of `Block` rows each way, and then the edges in smaller ones. Where vectors are narrow, a block
/// of several squares spreads the cost of the tables, and uses a cache line while it is at hand.
template <int Bytes, bool Stream,
          int Block = std::max<int>(std::min<int>(cache_line / Bytes, 8), vector_bytes / Bytes)>
void transpose_as(const Transposition& given, const Rectangle& left) {
  constexpr int side = vector_bytes / Bytes;
  const Transposition job = given;
  const std::int64_t i1 = left.i1 - (left.i1 - left.i0) % Block;
  const std::int64_t j1 = left.j1 - (left.j1 - left.j0) % Block;
  Ahead ahead = *job.ahead;
  for (std::int64_t j = left.j0; j < j1; j += Block) {
    std::byte* out[Block];
#pragma GCC unroll 16
    for (int k = 0; k < Block; ++k) out[k] = job.out[j + k];
    for (std::int64_t i = left.i0; i < i1; i += Block) {
#pragma GCC unroll 4
      for (int y = 0; y < Block; y += side) {
        Bits rows[Block];
#pragma GCC unroll 16
        for (int k = 0; k < Block; ++k) rows[k] = load<std::uint64_t>(job.in[i + k] + (j + y) * Bytes);
#pragma GCC unroll 4
        for (int x = 0; x < Block; x += side) transpose_square<Bytes>(rows + x);
#pragma GCC unroll 16
        for (int k = 0; k < Block; ++k) {
          const int x = k % (Block / side) * side;
          const int row = k / (Block / side);
          store<std::uint64_t>(rows[x + row], out[y + row] + (i + x) * Bytes, Stream);
        }
      }
      ahead.fetch(Block * Block / side);
    }
  }
  *job.ahead = ahead;
  for (const Rectangle& edge : {Rectangle{i1, left.i1, left.j0, j1}, {left.i0, left.i1, j1, left.j1}}) {
    if (edge.i0 == edge.i1 || edge.j0 == edge.j1) continue;
    if constexpr (Block > side) {
      transpose_as<Bytes, Stream, side>(job, edge);
    } else {
      transpose_rest<Bytes>(job, edge);
    }
  }
}

template <int Bytes>
void transpose_all(const Transposition& job) {
  const std::int64_t lead = bytes_to_line(job.out[0]) / Bytes;
  const std::int64_t head = job.stream ? std::min(lead, job.in_rows) : job.in_rows;
  const std::int64_t tail = job.in_rows - (job.in_rows - head) % (cache_line / Bytes);
  if (head < tail) transpose_as<Bytes, true>(job, {head, tail, 0, job.out_rows});
  if (head > 0) transpose_as<Bytes, false>(job, {0, head, 0, job.out_rows});
  if (tail < job.in_rows) transpose_as<Bytes, false>(job, {tail, job.in_rows, 0, job.out_rows});
}

inline void transpose(const Transposition& job) {
  const Rectangle all{0, job.in_rows, 0, job.out_rows};
  switch (job.element_bytes) {
    case 1:
      return transpose_rest<1>(job, all);
    case 2:
      return transpose_rest<2>(job, all);
    case 4:
      return transpose_all<4>(job);
    case 8:
      return transpose_all<8>(job);
    case 16:
      return transpose_all<16>(job);
    default:
      return transpose_rest<0>(job, all);
  }
}

}  // namespace repencil::core::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
