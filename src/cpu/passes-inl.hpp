// The steps of a line transform, each a loop over tables of rows. Included once for each instruction set.
#if defined(REPENCIL_PASSES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef REPENCIL_PASSES_INL
#undef REPENCIL_PASSES_INL
#else
#define REPENCIL_PASSES_INL
#endif

#include <hwy/highway.h>

#include "cpu/lengthwise-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace repencil::core::HWY_NAMESPACE {

/// Radix 0 stands for the pass's own, an odd prime.
template <class T, int Radix, bool Twiddled>
struct Butterflies {
  template <class In, class Out>
  static void run(const Pass& pass) {
    constexpr int most = Radix == 0 ? max_prime_radix : Radix;
    const int radix = Radix == 0 ? pass.radix : Radix;
    const auto* root = static_cast<const T*>(pass.constants);
    const T* const first_twiddle = Radix == 0 ? root + 3 * radix : root;
    const T* const last_twiddle = first_twiddle + 3 * radix * pass.period;
    const T* twiddle = first_twiddle + 3 * radix * pass.phase;
    const std::int64_t vectors = pass.bytes / vector_bytes;
    const bool stream = !buffers_rows && pass.stream;
    const std::int64_t lines = In::is_spaced || Out::is_spaced ? 1 : pass.lines;
    const Walk walks[2] = {pass.from, pass.to};
    std::byte* const* const end = pass.in + pass.count * radix;
    std::byte* const* out = pass.out;
    Ahead ahead = *pass.ahead;
    for (std::byte* const* in = pass.in; in != end; in += radix, out += radix) {
      // Stores could change the twiddles, for all that the compiler knows. Copies pay in rows of some length.
      Factor<T> factors[most];
#pragma GCC unroll 32
      for (int k = 0; k < radix && Twiddled && !In::is_spaced; ++k) factors[k] = Factor<T>(twiddle + 3 * k);
      for (std::int64_t line = 0; line < lines; ++line) {
        In from(walks[0], line);
        Out to(walks[1], line);
        for (std::int64_t left = vectors; left > 0; --left, from.advance(), to.advance()) {
          ahead.fetch(radix);
          Vector<T> x[most];
          x[0] = from.read(in[0]);
#pragma GCC unroll 32
          for (int k = 1; k < radix; ++k) x[k] = from.read(in[k]);
          if constexpr (Radix == 0) {
            odd_dft<T, max_prime_radix>(x, radix, root);
          } else {
            dft<T, Radix>(x);
          }
#pragma GCC unroll 32
          for (int k = 0; k < radix; ++k) {
            if constexpr (Twiddled)
              x[k] = (In::is_spaced ? Factor<T>(twiddle + 3 * k) : factors[k]).times(x[k]);
            to.write(x[k], out[k], stream);
          }
        }
      }
      if constexpr (Twiddled)
        twiddle = twiddle + 3 * radix == last_twiddle ? first_twiddle : twiddle + 3 * radix;
    }
    *pass.ahead = ahead;
  }
};

template <class T, int Radix>
void butterflies(const Pass& pass) {
  run_butterflies(pass, pass.period != 0 ? run_with_cursors<T, Butterflies<T, Radix, true>>
                                         : run_with_cursors<T, Butterflies<T, Radix, false>>);
}

/// One row of a mix, ready for each vector of it.
template <class T, int Terms>
struct MixedRow {
  HWY_INLINE MixedRow(const Pass& pass, std::int64_t row) {
    const T* matrices = static_cast<const T*>(pass.constants) + 4 * Terms * row;
    for (int k = 0; k < 2 * Terms; ++k) weights[k] = pairs(matrices + 2 * k);
    for (int k = 0; k < Terms; ++k) in[k] = pass.in[Terms * row + k];
  }

  template <class In>
  HWY_INLINE Vector<T> at(const In& cursor) const {
    const Vector<T> z = cursor.read(in[0]);
    const Vector<T> sum = hn::MulAdd(swapped<T>(z), weights[1], hn::Mul(z, weights[0]));
    if constexpr (Terms == 1) return sum;
    const Vector<T> other = cursor.read(in[Terms - 1]);
    return hn::MulAdd(swapped<T>(other), weights[2 * Terms - 1],
                      hn::MulAdd(other, weights[2 * Terms - 2], sum));
  }

  Vector<T> weights[2 * Terms];
  const std::byte* in[Terms];
};

template <class T, int Terms>
struct Mixes {
  template <class In, class Out>
  static void run(const Pass& given) {
    const Pass pass = given;
    const std::int64_t vectors = pass.bytes / vector_bytes;
    Ahead ahead = *pass.ahead;
    for (std::int64_t i = 0; i < pass.count; ++i) {
      const MixedRow<T, Terms> row(pass, i);
      std::byte* const out = pass.out[i];
      ahead.fetch(vectors);
      In from(pass.from);
      Out to(pass.to);
      for (std::int64_t left = vectors; left > 0; --left, from.advance(), to.advance())
        to.write(row.at(from), out, pass.stream);
    }
    *pass.ahead = ahead;
  }
};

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
      const Vector<T> low = row.at(Cursor<T, false>({2 * at}));
      const Vector<T> high = row.at(Cursor<T, false>({2 * at + vector_bytes}));
      store<T>(hn::ConcatEven(d, high, low), out[0] + at, pass.stream);
      store<T>(hn::ConcatOdd(d, high, low), out[1] + at, pass.stream);
    }
  }
  *pass.ahead = ahead;
}

/// The twiddle of a cell is that of the first column of its run, times that of its place in the run. Runs
/// start at the same columns however the strips are cut, so that the rounding is the same too.
template <class T>
void twiddle(const Pass& given) {
  constexpr int vectors = twiddle_run_bytes / vector_bytes;
  constexpr std::int64_t columns = twiddle_run_bytes / (2 * sizeof(T));
  const hn::ScalableTag<T> d;
  const Pass pass = given;
  const std::int64_t place = pass.column % columns;
  const auto* table = static_cast<const std::byte*>(pass.constants);
  const auto* roots = reinterpret_cast<const double*>(table + (pass.count + 1) * twiddle_run_bytes);
  const std::byte* places = table + place * 2 * sizeof(T);
  const Vector<T> sign = hn::Neg(signs<T>());
  Ahead ahead = *pass.ahead;
  for (std::int64_t k = 0; k < pass.count; ++k, places += twiddle_run_bytes) {
    Factor<T> near[vectors];
    for (int i = 0; i < vectors; ++i) {
      const Vector<T> w = pass.column_step == 0 ? pairs(reinterpret_cast<const T*>(places))
                                                : load<T>(places + i * vector_bytes);
      near[i] = {hn::DupEven(w), hn::Mul(hn::DupOdd(w), sign)};
    }
    const std::byte* const in = pass.in[k];
    std::byte* const out = pass.out[k];
    ahead.fetch(pass.bytes / vector_bytes);
    std::int64_t power = k * (pass.column - place);
    for (std::int64_t at = 0; at < pass.bytes; power += k * pass.column_step * columns) {
      const std::array<double, 2> root = root_at(roots, pass.period, power);
      const Factor<T> first(hn::Set(d, static_cast<T>(root[0])),
                            hn::Mul(hn::Set(d, static_cast<T>(root[1])), sign));
#pragma GCC unroll 8
      for (int i = 0; i < vectors; ++i, at += vector_bytes) {
        if (at == pass.bytes) break;
        store<T>(first.times(near[i].times(load<T>(in + at))), out + at, pass.stream);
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
                      {run_with_cursors<T, Mixes<T, 1>>, run_with_cursors<T, Mixes<T, 2>>},
                      {pack<T, 1>, pack<T, 2>},
                      {unpack<T, 1>, unpack<T, 2>},
                      twiddle<T>,
                      {},
                      mirrored_mix<T>,
                      {multiply<T, 1, 1>, multiply<T, 2, 1>, multiply<T, 2, 2>},
                      vector_entries<T>,
                      vector_bytes < 64,
                      takes_spacing<T>,
                      buffers_rows};
  ((kernels.butterflies[Radices] = butterflies<T, Radices>), ...);
  ((kernels.openings[Radices] = opening_kernel<T, Radices>()), ...);
  return kernels;
}

template <class T>
constexpr LineKernels line_kernels() {
  if constexpr (vector_bytes == 16) {
    return line_kernels_with<T, 1, 2, 3, 4, 5, 6, 7, 8>();
  } else if constexpr (vector_bytes == 32) {
    return line_kernels_with<T, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 20>();
  } else {
    return line_kernels_with<T, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 20, 24>();
  }
}

}  // namespace repencil::core::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
