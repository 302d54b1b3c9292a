// The steps of a line transform, each a loop over tables of rows. Included once for each instruction set.
#if defined(REPENCIL_PASSES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef REPENCIL_PASSES_INL
#undef REPENCIL_PASSES_INL
#else
#define REPENCIL_PASSES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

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

/// `bytes` are whole vectors.
HWY_INLINE void stream_vectors(std::byte* to, const std::byte* from, std::int64_t bytes) {
#pragma GCC unroll 4
  for (std::int64_t at = 0; at < bytes; at += vector_bytes)
    store<std::uint64_t>(load<std::uint64_t>(from + at), to + at, true);
}

/// A butterfly touches one vector in each of many rows. With vectors narrower than a cache line, that is slow
/// if its stores bypass the cache, and if the rows share a set of the level 1 cache. It then works in a
/// buffer, which is copied in runs of this length.
inline constexpr std::int64_t run_bytes = 8 * cache_line;

/// Whether a butterfly has more rows in one set of the level 1 cache than the set holds.
HWY_INLINE bool collide(std::byte* const* rows, int radix) {
  constexpr int configs = 8;
  constexpr std::uintptr_t way_bytes = 4096;
  const auto address = [&](int k) { return reinterpret_cast<std::uintptr_t>(rows[k]); };
  return radix > configs && (address(1) - address(0)) % way_bytes == 0;
}

/// Radix 0 stands for the pass's own, an odd prime.
template <class T, int Radix, bool Twiddled>
void butterflies_as(const Pass& pass) {
  constexpr int most = Radix == 0 ? max_prime_radix : Radix;
  const int radix = Radix == 0 ? pass.radix : Radix;
  const auto* root = static_cast<const T*>(pass.constants);
  const T* const first_twiddle = Radix == 0 ? root + 3 * radix : root;
  const T* const last_twiddle = first_twiddle + 3 * radix * pass.period;
  const T* twiddle = first_twiddle;
  const std::int64_t bytes = pass.bytes;
  std::byte* const* const end = pass.in + pass.count * radix;
  std::byte* const* out = pass.out;
  Ahead ahead = *pass.ahead;

  alignas(cache_line) std::byte buffer[most][run_bytes];
  std::byte* held[most];
  for (int k = 0; k < radix; ++k) held[k] = buffer[k];
  constexpr bool narrow = vector_bytes < cache_line;
  const bool gathers = narrow && bytes > cache_line && collide(pass.in, radix);
  const bool streams = narrow && pass.stream;
  const bool streams_itself = !narrow && pass.stream;
  const std::int64_t run = gathers || streams ? run_bytes : bytes;
  for (std::byte* const* in = pass.in; in != end; in += radix, out += radix) {
    std::byte* const* const from = gathers ? held : in;
    std::byte* const* const to = streams ? held : out;
    for (std::int64_t first = 0; first < bytes; first += run) {
      const std::int64_t size = std::min(run, bytes - first);
      for (int k = 0; gathers && k < radix; ++k) std::memcpy(held[k], in[k] + first, size);
      for (std::int64_t i = gathers ? 0 : first, j = streams ? 0 : first, last = i + size; i < last;
           i += vector_bytes, j += vector_bytes) {
        ahead.fetch(radix);
        Vector<T> x[most];
        x[0] = load<T>(from[0] + i);
#pragma GCC unroll 32
        for (int k = 1; k < radix; ++k) x[k] = load<T>(from[k] + i);
        if constexpr (Radix == 0) {
          odd_dft<T, max_prime_radix>(x, radix, root);
        } else {
          dft<T, Radix>(x);
        }
#pragma GCC unroll 32
        for (int k = 0; k < radix; ++k)
          store<T>(Twiddled ? times<T>(x[k], twiddle + 3 * k) : x[k], to[k] + j, streams_itself);
      }
      for (int k = 0; streams && k < radix; ++k) stream_vectors(out[k] + first, held[k], size);
    }
    if constexpr (Twiddled)
      twiddle = twiddle + 3 * radix == last_twiddle ? first_twiddle : twiddle + 3 * radix;
  }
  *pass.ahead = ahead;
}

template <class T, int Radix>
void butterflies(const Pass& pass) {
  (pass.period != 0 ? butterflies_as<T, Radix, true> : butterflies_as<T, Radix, false>)(pass);
}

/// One row of a mix, ready for each vector of it.
template <class T, int Terms>
struct MixedRow {
  HWY_INLINE MixedRow(const Pass& pass, std::int64_t row) {
    const T* matrices = static_cast<const T*>(pass.constants) + 4 * Terms * row;
    for (int k = 0; k < 2 * Terms; ++k) weights[k] = pairs(matrices + 2 * k);
    for (int k = 0; k < Terms; ++k) in[k] = pass.in[Terms * row + k];
  }

  HWY_INLINE Vector<T> at(std::int64_t offset) const {
    const Vector<T> z = load<T>(in[0] + offset);
    const Vector<T> sum = hn::MulAdd(swapped<T>(z), weights[1], hn::Mul(z, weights[0]));
    if constexpr (Terms == 1) return sum;
    const Vector<T> other = load<T>(in[Terms - 1] + offset);
    return hn::MulAdd(swapped<T>(other), weights[2 * Terms - 1],
                      hn::MulAdd(other, weights[2 * Terms - 2], sum));
  }

  Vector<T> weights[2 * Terms];
  const std::byte* in[Terms];
};

template <class T, int Terms>
void mix(const Pass& given) {
  const Pass pass = given;
  Ahead ahead = *pass.ahead;
  for (std::int64_t i = 0; i < pass.count; ++i) {
    const MixedRow<T, Terms> row(pass, i);
    std::byte* const out = pass.out[i];
    ahead.fetch(pass.bytes / vector_bytes);
    for (std::int64_t at = 0; at < pass.bytes; at += vector_bytes)
      store<T>(row.at(at), out + at, pass.stream);
  }
  *pass.ahead = ahead;
}

template <class T, int Terms>
void pack(const Pass& given) {
  const hn::ScalableTag<T> d;
  const Pass pass = given;
  Ahead ahead = *pass.ahead;
  for (std::int64_t i = 0; i < pass.count; ++i) {
    const T* const matrices = static_cast<const T*>(pass.constants) + 4 * Terms * i;
    Vector<T> weights[4 * Terms];
    for (int k = 0; k < 4 * Terms; ++k) weights[k] = hn::Set(d, matrices[k]);
    const std::byte* in[2 * Terms];
    for (int k = 0; k < 2 * Terms; ++k) in[k] = pass.in[2 * Terms * i + k];
    std::byte* const out = pass.out[i];
    ahead.fetch(pass.bytes / vector_bytes);
    for (std::int64_t at = 0; 2 * at < pass.bytes; at += vector_bytes) {
      Vector<T> real = hn::Zero(d);
      Vector<T> imaginary = hn::Zero(d);
      for (int k = 0; k < Terms; ++k) {
        const Vector<T> x = load<T>(in[2 * k] + at);
        const Vector<T> y = load<T>(in[2 * k + 1] + at);
        real = hn::MulAdd(y, weights[4 * k + 2], hn::MulAdd(x, weights[4 * k], real));
        imaginary = hn::MulAdd(y, weights[4 * k + 1], hn::MulAdd(x, weights[4 * k + 3], imaginary));
      }
      hn::StoreInterleaved2(real, imaginary, d, reinterpret_cast<T*>(out + 2 * at));
    }
  }
  *pass.ahead = ahead;
}

template <class T, int Terms>
void unpack(const Pass& given) {
  const hn::ScalableTag<T> d;
  const Pass pass = given;
  Ahead ahead = *pass.ahead;
  for (std::int64_t i = 0; i < pass.count; ++i) {
    const MixedRow<T, Terms> row(pass, i);
    std::byte* const out[2] = {pass.out[2 * i], pass.out[2 * i + 1]};
    ahead.fetch(pass.bytes / vector_bytes);
    for (std::int64_t at = 0; 2 * at < pass.bytes; at += vector_bytes) {
      const Vector<T> low = row.at(2 * at);
      const Vector<T> high = row.at(2 * at + vector_bytes);
      store<T>(hn::ConcatEven(d, high, low), out[0] + at, pass.stream);
      store<T>(hn::ConcatOdd(d, high, low), out[1] + at, pass.stream);
    }
  }
  *pass.ahead = ahead;
}

/// The twiddle of a cell is that of the first column of its run, times that of its place in the run.
template <class T>
void twiddle(const Pass& given) {
  constexpr int vectors = twiddle_run_bytes / vector_bytes;
  constexpr std::int64_t columns = twiddle_run_bytes / (2 * sizeof(T));
  const hn::ScalableTag<T> d;
  const Pass pass = given;
  const auto* places = static_cast<const std::byte*>(pass.constants);
  const auto* roots = reinterpret_cast<const double*>(places + pass.count * twiddle_run_bytes);
  const Vector<T> sign = hn::Neg(signs<T>());
  const auto product = [&](Vector<T> z, Vector<T> real, Vector<T> imaginary)
                           HWY_ATTR { return hn::MulAdd(swapped<T>(z), imaginary, hn::Mul(z, real)); };
  Ahead ahead = *pass.ahead;
  for (std::int64_t k = 0; k < pass.count; ++k, places += twiddle_run_bytes) {
    Vector<T> real[vectors];
    Vector<T> imaginary[vectors];
    for (int i = 0; i < vectors; ++i) {
      const Vector<T> w = pass.column_step == 0 ? pairs(reinterpret_cast<const T*>(places))
                                                : load<T>(places + i * vector_bytes);
      real[i] = hn::DupEven(w);
      imaginary[i] = hn::Mul(hn::DupOdd(w), sign);
    }
    const std::byte* const in = pass.in[k];
    std::byte* const out = pass.out[k];
    ahead.fetch(pass.bytes / vector_bytes);
    std::int64_t power = k * pass.column;
    for (std::int64_t at = 0; at < pass.bytes; power += k * pass.column_step * columns) {
      const std::array<double, 2> first = root_at(roots, pass.period, power);
      const Vector<T> first_real = hn::Set(d, static_cast<T>(first[0]));
      const Vector<T> first_imaginary = hn::Mul(hn::Set(d, static_cast<T>(first[1])), sign);
#pragma GCC unroll 8
      for (int i = 0; i < vectors; ++i, at += vector_bytes) {
        if (at == pass.bytes) break;
        const Vector<T> z = product(load<T>(in + at), real[i], imaginary[i]);
        store<T>(product(z, first_real, first_imaginary), out + at, pass.stream);
      }
    }
  }
  *pass.ahead = ahead;
}

/// `step` is known when it is inlined for contiguous and for repeated factors.
template <class T, int Parts, int FactorParts>
HWY_INLINE void multiply_row(T* out, const T* in, const std::byte* factors, std::int64_t step,
                             std::int64_t count) {
  using Unaligned [[gnu::aligned(1)]] = T;
#pragma omp simd
  for (std::int64_t i = 0; i < count; ++i) {
    const Unaligned* factor = reinterpret_cast<const Unaligned*>(factors + i * step);
    if constexpr (FactorParts == 2) {
      const T real = in[2 * i] * factor[0] - in[2 * i + 1] * factor[1];
      const T imaginary = in[2 * i + 1] * factor[0] + in[2 * i] * factor[1];
      out[2 * i] = real;
      out[2 * i + 1] = imaginary;
    } else {
      const T weight = *factor;
      for (int part = 0; part < Parts; ++part) out[Parts * i + part] = in[Parts * i + part] * weight;
    }
  }
}

template <class T, int Parts, int FactorParts>
void multiply(const Multiplication& given) {
  constexpr std::int64_t contiguous = FactorParts * sizeof(T);
  const Multiplication rows = given;
  for (std::int64_t row = 0; row < rows.rows; ++row) {
    T* const out = reinterpret_cast<T*>(rows.out + row * rows.pitch);
    const T* const in = reinterpret_cast<const T*>(rows.in + row * rows.pitch);
    const std::byte* const factors = rows.factors + row * rows.factor_pitch;
    if (rows.factor_step == contiguous) {
      multiply_row<T, Parts, FactorParts>(out, in, factors, contiguous, rows.columns);
    } else if (rows.factor_step == 0) {
      multiply_row<T, Parts, FactorParts>(out, in, factors, 0, rows.columns);
    } else {
      multiply_row<T, Parts, FactorParts>(out, in, factors, rows.factor_step, rows.columns);
    }
  }
}

template <class T, int... Radices>
constexpr LineKernels line_kernels_with() {
  LineKernels kernels{{},
                      butterflies<T, 0>,
                      {mix<T, 1>, mix<T, 2>},
                      {pack<T, 1>, pack<T, 2>},
                      {unpack<T, 1>, unpack<T, 2>},
                      twiddle<T>,
                      {multiply<T, 1, 1>, multiply<T, 2, 1>, multiply<T, 2, 2>}};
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
