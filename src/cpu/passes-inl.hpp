// The steps of a line transform, each a loop over tables of rows. Included once for each instruction set.
#if defined(REPENCIL_PASSES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef REPENCIL_PASSES_INL
#undef REPENCIL_PASSES_INL
#else
#define REPENCIL_PASSES_INL
#endif

#include <hwy/highway.h>

#include "cpu/butterflies-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace repencil::core::HWY_NAMESPACE {

inline constexpr std::int64_t vector_bytes = hn::MaxLanes(hn::ScalableTag<std::uint8_t>());

template <class T>
HWY_INLINE Vector<T> load(const std::byte* from) {
  return hn::LoadU(hn::ScalableTag<T>(), reinterpret_cast<const T*>(from));
}

template <class T>
HWY_INLINE void store(Vector<T> value, std::byte* to, bool stream) {
  const hn::ScalableTag<T> d;
  if (stream) return hn::Stream(value, d, reinterpret_cast<T*>(to));
  hn::StoreU(value, d, reinterpret_cast<T*>(to));
}

/// Radix 0 stands for the pass's own, an odd prime.
template <class T, int Radix, bool Twiddled, bool Stream>
void butterflies_as(const Pass& pass) {
  const int radix = Radix == 0 ? pass.radix : Radix;
  const auto* root = static_cast<const T*>(pass.constants);
  const T* const first_twiddle = Radix == 0 ? root + 3 * radix : root;
  const T* const last_twiddle = first_twiddle + 3 * radix * pass.period;
  const T* twiddle = first_twiddle;
  const std::int64_t bytes = pass.bytes;
  std::byte* const* const end = pass.in + pass.count * radix;
  std::byte* const* out = pass.out;
  Ahead ahead = *pass.ahead;
  for (std::byte* const* in = pass.in; in != end; in += radix, out += radix) {
    for (std::int64_t at = 0; at < bytes; at += vector_bytes) {
      ahead.fetch(radix);
      Vector<T> x[Radix == 0 ? max_prime_radix : Radix];
      x[0] = load<T>(in[0] + at);
#pragma GCC unroll 32
      for (int k = 1; k < radix; ++k) x[k] = load<T>(in[k] + at);
      if constexpr (Radix == 0) {
        odd_dft<T, max_prime_radix>(x, radix, root);
      } else {
        dft<T, Radix>(x);
      }
#pragma GCC unroll 32
      for (int k = 0; k < radix; ++k)
        store<T>(Twiddled ? times<T>(x[k], twiddle + 3 * k) : x[k], out[k] + at, Stream);
    }
    if constexpr (Twiddled)
      twiddle = twiddle + 3 * radix == last_twiddle ? first_twiddle : twiddle + 3 * radix;
  }
  *pass.ahead = ahead;
}

template <class T, int Radix>
void butterflies(const Pass& pass) {
  if (pass.period != 0) return butterflies_as<T, Radix, true, false>(pass);
  (pass.stream ? butterflies_as<T, Radix, false, true> : butterflies_as<T, Radix, false, false>)(pass);
}

template <class T, int Terms>
void mix(const Pass& given) {
  const Pass pass = given;
  Ahead ahead = *pass.ahead;
  for (std::int64_t i = 0; i < pass.count; ++i) {
    const T* matrices = static_cast<const T*>(pass.constants) + 4 * Terms * i;
    Vector<T> weights[2 * Terms];
    for (int k = 0; k < 2 * Terms; ++k) weights[k] = pairs(matrices + 2 * k);
    const std::byte* const in[2] = {pass.in[Terms * i], pass.in[Terms * i + Terms - 1]};
    std::byte* const out = pass.out[i];
    for (std::int64_t at = 0; at < pass.bytes; at += vector_bytes) {
      const Vector<T> z = load<T>(in[0] + at);
      Vector<T> sum = hn::MulAdd(swapped<T>(z), weights[1], hn::Mul(z, weights[0]));
      if constexpr (Terms == 2) {
        const Vector<T> other = load<T>(in[1] + at);
        sum = hn::Add(sum, hn::MulAdd(swapped<T>(other), weights[3], hn::Mul(other, weights[2])));
      }
      store<T>(sum, out + at, pass.stream);
      ahead.fetch(1);
    }
  }
  *pass.ahead = ahead;
}

template <class T>
void pack(const Pass& given) {
  const hn::ScalableTag<T> d;
  const Pass pass = given;
  const auto* weights = static_cast<const T*>(pass.constants);
  Ahead ahead = *pass.ahead;
  for (std::int64_t i = 0; i < pass.count; ++i) {
    for (std::int64_t at = 0; 2 * at < pass.bytes; at += vector_bytes) {
      hn::StoreInterleaved2(hn::Mul(load<T>(pass.in[2 * i] + at), hn::Set(d, weights[2 * i])),
                            hn::Mul(load<T>(pass.in[2 * i + 1] + at), hn::Set(d, weights[2 * i + 1])), d,
                            reinterpret_cast<T*>(pass.out[i] + 2 * at));
      ahead.fetch(2);
    }
  }
  *pass.ahead = ahead;
}

template <class T>
void unpack(const Pass& given) {
  const hn::ScalableTag<T> d;
  const Pass pass = given;
  const auto* weights = static_cast<const T*>(pass.constants);
  Ahead ahead = *pass.ahead;
  for (std::int64_t i = 0; i < pass.count; ++i) {
    for (std::int64_t at = 0; 2 * at < pass.bytes; at += vector_bytes) {
      const Vector<T> low = load<T>(pass.in[i] + 2 * at);
      const Vector<T> high = load<T>(pass.in[i] + 2 * at + vector_bytes);
      const Vector<T> real = hn::Mul(hn::ConcatEven(d, high, low), hn::Set(d, weights[2 * i]));
      const Vector<T> imaginary = hn::Mul(hn::ConcatOdd(d, high, low), hn::Set(d, weights[2 * i + 1]));
      store<T>(real, pass.out[2 * i] + at, pass.stream);
      store<T>(imaginary, pass.out[2 * i + 1] + at, pass.stream);
      ahead.fetch(2);
    }
  }
  *pass.ahead = ahead;
}

template <class T, int... Radices>
constexpr LineKernels line_kernels_with() {
  LineKernels kernels{{}, butterflies<T, 0>, {mix<T, 1>, mix<T, 2>}, pack<T>, unpack<T>};
  ((kernels.butterflies[Radices] = butterflies<T, Radices>), ...);
  return kernels;
}

template <class T>
constexpr LineKernels line_kernels() {
  if constexpr (vector_bytes == 16) {
    return line_kernels_with<T, 1, 2, 3, 4, 5, 6, 7, 8>();
  } else if constexpr (vector_bytes == 32) {
    return line_kernels_with<T, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16>();
  } else {
    return line_kernels_with<T, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 15, 16, 20, 24>();
  }
}

}  // namespace repencil::core::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
