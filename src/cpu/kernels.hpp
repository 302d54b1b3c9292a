// The vector kernels, compiled once for each instruction set.
//
// They work on rows: a row holds the same point of several neighbouring lines, complex values interleaved, so
// butterflies never mix lanes. Rows are reached through tables of pointers, which is how digit reversal,
// padding with zeros and storing into other ranks' memory cost nothing extra.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace repencil::core {

inline constexpr std::int64_t cache_line = 64;

/// From an address to the next start of a cache line.
inline std::int64_t bytes_to_line(const std::byte* address) {
  return -reinterpret_cast<std::int64_t>(address) & (cache_line - 1);
}

/// Memory that is needed next. Kernels fetch a little of it after every few vectors, so that arithmetic hides
/// the time that memory takes.
struct Ahead {
  static constexpr std::int64_t span = 4 * cache_line;  ///< Bytes for each entry.
  static constexpr std::int64_t unit = 1 << 16;

  const std::byte* const* next = nullptr;
  const std::byte* const* end = nullptr;
  std::int64_t rate = 0;  ///< Entries for each vector of work, in units.
  std::int64_t credit = 0;

  [[gnu::always_inline]] void fetch(std::int64_t vectors) {
    for (credit += vectors * rate; credit >= unit && next != end; credit -= unit, ++next) {
      for (std::int64_t at = 0; at < span; at += cache_line) __builtin_prefetch(*next + at, 0, 2);
    }
  }
};

struct AddressRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  bool contains(const std::byte* address) const {
    return begin <= reinterpret_cast<std::int64_t>(address) && reinterpret_cast<std::int64_t>(address) < end;
  }
  AddressRange moved(std::int64_t bytes) const { return {begin + bytes, end + bytes}; }
};

/// Where the vectors of a row lie, in bytes from its pointer. Only butterflies and mixes can leave the
/// defaults, which suit the scratch.
struct Walk {
  std::int64_t first = 0;
  /// No vector starts further on. If the lines do not fill whole vectors, the last overlaps the one before.
  std::int64_t last = INT64_MAX / 2;
  std::int64_t spacing = 0;  ///< From one line to the next, unless they are adjacent. See `takes_spacing`.
  std::int64_t step = 0;     ///< From one of the pass's `lines` to the next.
};

/// One step over all rows of a strip: `count` small operations, each on the next few entries of the tables.
struct Pass {
  std::byte* const* in;
  std::byte* const* out;
  const void* constants;
  std::int64_t count;
  std::int64_t period;  ///< Butterflies: after how many the twiddles repeat; 0 if there are none.
  int radix;
  std::int64_t bytes;  ///< Of a complex row; whole vectors, and whole pairs of them if there are real rows.
  /// Whether to store past the cache. Rows must then be aligned, but see `buffers_streams`.
  bool stream;
  Ahead* ahead;
  Walk from = {};
  Walk to = {};
  std::int64_t lines = 1;    ///< In a lengthwise program: how many lines each have `bytes` of a row.
  std::int64_t phase = 0;    ///< The first butterfly's place in the period.
  AddressRange cached = {};  ///< Where butterflies that stream through a buffer store as usual instead.
  // For the twiddles of a split line.
  std::int64_t column = 0;       ///< Of the strip's first line.
  std::int64_t column_step = 0;  ///< From one line to the next: 0 or 1.
};
using PassKernel = void (*)(const Pass&);

/// Rows of values times factors. Strides are in bytes.
struct Multiplication {
  std::byte* out;
  const std::byte* in;  ///< It may be `out`.
  const std::byte* factors;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t pitch;  ///< From one row to the next.
  std::int64_t factor_pitch;
  std::int64_t factor_step;  ///< From one column to the next.
};

inline constexpr int max_fixed_radix = 24;
inline constexpr int max_prime_radix = 61;

/// Twiddles are looked up once for each run of this many bytes of a row. A strip of columns starts where a
/// run does, or lies within one.
inline constexpr std::int64_t twiddle_run_bytes = 128;

/// Root k from the entries of RootTables.
[[gnu::always_inline]] inline std::array<double, 2> root_at(const double* entries, std::int64_t shift,
                                                            std::int64_t k) {
  const std::int64_t fine = std::int64_t{1} << shift;
  const double* f = entries + 2 * (k & (fine - 1));
  const double* c = entries + 2 * (fine + (k >> shift));
  return {c[0] + (c[0] * f[0] - c[1] * f[1]), c[1] + (c[0] * f[1] + c[1] * f[0])};
}

/// A complex constant w is stored as (re, -im, im). A matrix is stored as (m00, m11, m01, m10).
struct LineKernels {
  /// By radix, or null. Constants: `period` x radix twiddles, which multiply the outputs.
  std::array<PassKernel, max_fixed_radix + 1> butterflies;
  PassKernel prime;                  ///< Any odd radix. Its roots of unity come before the twiddles.
  std::array<PassKernel, 2> mix;     ///< One or two rows in, one out. Constants: a matrix for each row in.
  std::array<PassKernel, 2> pack;    ///< The same with each row in as two real rows.
  std::array<PassKernel, 2> unpack;  ///< The same with the row out as two real rows.
  /// Constants: for each row and one more, the twiddles of a run that starts at column 0; then RootTables,
  /// whose shift is the period.
  PassKernel twiddle;
  /// The first pass of a lengthwise program, by radix, or null. Constants: for each row in, a vector of real
  /// parts and one of signed imaginary parts.
  std::array<PassKernel, max_fixed_radix + 1> openings;
  PassKernel mirrored_mix;  ///< Lengthwise, two rows in and one out. Constants: two vectors for each row in.
  /// Real by real, complex by real, and complex by complex.
  std::array<void (*)(const Multiplication&), 3> multiply;
  int vector_entries;  ///< Complex values in a vector.
  bool has_few_registers;
  /// Whether a vector holds two values, which are as quickly loaded from two lines as transposed.
  bool takes_spacing;
  bool buffers_streams;  ///< Whether butterflies stream through a buffer, and so to any address.
};

/// Element j of `in[i]` goes to element i of `out[j]`.
struct Transposition {
  std::byte* const* in;
  std::byte* const* out;
  std::int64_t in_rows;
  std::int64_t out_rows;
  std::int64_t element_bytes;
  /// Whether to store whole cache lines past the cache. Rows out must then start equally far from one, by
  /// whole elements.
  bool stream;
  Ahead* ahead;
};

struct Kernels {
  std::int64_t target;  ///< Highway's number for the instruction set.
  std::int64_t vector_bytes;
  LineKernels single;
  LineKernels twice;  ///< Double precision.
  void (*transpose)(const Transposition&);
  void (*copy)(std::byte* to, const std::byte* from, std::int64_t bytes);
  void (*stream_copy)(std::byte* to, const std::byte* from, std::int64_t bytes);
};

/// Those that this CPU can run, from the widest, or from the one named, down. Throws for a name that it
/// cannot.
std::vector<const Kernels*> available_kernels(const std::optional<std::string>& widest);

/// As the option `simd` takes it.
std::string name_of(const Kernels& kernels);

/// Orders stores that bypassed the cache before all later ones.
void finish_streaming();

}  // namespace repencil::core
