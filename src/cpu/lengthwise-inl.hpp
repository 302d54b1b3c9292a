// The steps that only a lengthwise program has, in which a vector holds neighbouring entries of one line.
// Included once for each instruction set.
#if defined(REPENCIL_LENGTHWISE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef REPENCIL_LENGTHWISE_INL
#undef REPENCIL_LENGTHWISE_INL
#else
#define REPENCIL_LENGTHWISE_INL
#endif

#include <hwy/highway.h>

#include "cpu/moves-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace repencil::core::HWY_NAMESPACE {

template <class T>
inline constexpr int vector_entries = vector_bytes / (2 * sizeof(T));

/// Each lane is a butterfly of its own. The results are transposed, so that each butterfly fills one row, and
/// the later passes need not mix lanes.
template <class T, int Radix>
void opening_butterflies(const Pass& given) {
  constexpr int side = vector_entries<T>;
  const Pass pass = given;
  Ahead ahead = *pass.ahead;
  for (std::int64_t line = 0; line < pass.lines; ++line) {
    const std::int64_t from = pass.from.first + line * pass.from.step;
    const auto* twiddles = static_cast<const std::byte*>(pass.constants);
    for (std::int64_t i = 0; i < pass.count; ++i, twiddles += 2 * Radix * vector_bytes) {
      ahead.fetch(Radix);
      Vector<T> x[Radix];
#pragma GCC unroll 32
      for (int k = 0; k < Radix; ++k) x[k] = load<T>(pass.in[i * Radix + k] + from);
      dft<T, Radix>(x);
      std::byte* out[side];
      for (int j = 0; j < side; ++j) out[j] = pass.out[i * side + j] + line * pass.to.step;
#pragma GCC unroll 32
      for (int first = 0; first < Radix; first += side) {
        Bits square[side];
#pragma GCC unroll 8
        for (int j = 0; j < side; ++j) {
          const int k = std::min(first, Radix - side) + j;
          const std::byte* const w = twiddles + 2 * k * vector_bytes;
          const Factor<T> factor(load<T>(w), load<T>(w + vector_bytes));
          square[j] = hn::BitCast(hn::ScalableTag<std::uint64_t>(), factor.times(x[k]));
        }
        transpose_square<2 * sizeof(T)>(square);
#pragma GCC unroll 8
        for (int j = 0; j < side; ++j)
          store<std::uint64_t>(square[j], out[j] + first / side * vector_bytes, false);
      }
    }
  }
  *pass.ahead = ahead;
}

template <class T, int Radix>
constexpr PassKernel opening_kernel() {
  if constexpr (Radix > 1 && Radix >= vector_entries<T>) return opening_butterflies<T, Radix>;
  return nullptr;
}

/// A mix of two terms, whose second runs backward through the line.
template <class T>
void mirrored_mix(const Pass& given) {
  const Pass pass = given;
  const auto* matrices = static_cast<const std::byte*>(pass.constants);
  Ahead ahead = *pass.ahead;
  for (std::int64_t i = 0; i < pass.count; ++i) {
    Vector<T> weights[4];
    for (int k = 0; k < 4; ++k) weights[k] = load<T>(matrices + (4 * i + k) * vector_bytes);
    const std::byte* const in[2] = {pass.in[2 * i] + pass.from.first, pass.in[2 * i + 1] + pass.from.first};
    std::byte* const out = pass.out[i] + pass.to.first;
    ahead.fetch(pass.lines);
    for (std::int64_t line = 0; line < pass.lines; ++line) {
      const Vector<T> z = load<T>(in[0] + line * pass.from.step);
      const Vector<T> swapped_mirror =
          hn::Reverse(hn::ScalableTag<T>(), load<T>(in[1] + line * pass.from.step));
      Vector<T> sum = hn::MulAdd(swapped<T>(z), weights[1], hn::Mul(z, weights[0]));
      sum = hn::MulAdd(swapped<T>(swapped_mirror), weights[2], sum);
      store<T>(hn::MulAdd(swapped_mirror, weights[3], sum), out + line * pass.to.step, false);
    }
  }
  *pass.ahead = ahead;
}

}  // namespace repencil::core::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
