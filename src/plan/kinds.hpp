// The transform along one axis: its lengths, its scale and its wave numbers.
#pragma once

#include <repencil/transform.hpp>

#include <compare>
#include <cstdint>

namespace repencil::core {

/// The longest line that can be transformed as it is, and the longest that can be if it is split.
inline constexpr std::int64_t max_length = std::int64_t{1} << 27;
inline constexpr std::int64_t max_split_length = std::int64_t{1} << 40;

/// Mode k of the line at index j along `axis` is multiplied by exp(-2 pi i j k / length).
struct Twiddles {
  int axis = -1;  ///< -1 for none.
  std::int64_t length = 0;

  auto operator<=>(const Twiddles&) const = default;
};

struct AxisTransform {
  int axis = 0;
  Kind kind = Kind::none;
  std::int64_t length = 0;  ///< Of the transform.
  std::int64_t modes = 0;   ///< The length of the grid whose spectrum is kept; at most `length`.
  std::int64_t zeros = 0;   ///< By how much the field is shorter than `length`.
  bool inverse = false;
  bool ortho = false;  ///< Whether the ends of cosine and sine kinds are weighted to make them orthogonal.
  double scale = 1;
  // The two transforms of a split line (plan/split.hpp).
  Twiddles twiddles = {};
  bool mirrors = false;  ///< Whether the modes from half the length on are conjugated.

  std::int64_t spectrum_length() const { return kind == Kind::rfft ? modes / 2 + 1 : modes; }
  std::int64_t field_length() const { return length - zeros; }
  std::int64_t inputs() const { return inverse ? spectrum_length() : field_length(); }
  std::int64_t outputs() const { return inverse ? field_length() : spectrum_length(); }
  /// Whether it neither drops modes nor adds zeros.
  bool is_full() const { return modes == length && zeros == 0; }
  /// Whether it does more than its kind says, and so must keep its place among a stage's transforms.
  bool is_half_of_split() const { return twiddles.axis >= 0 || mirrors; }

  auto operator<=>(const AxisTransform&) const = default;
};

/// These map reals to reals, and treat the halves of complex data separately.
constexpr bool is_real_to_real(Kind kind) { return kind >= Kind::dct1; }
constexpr bool is_cosine_or_sine(Kind kind) { return kind >= Kind::dct1 && kind <= Kind::dst4; }
/// Whether the upper half of the spectrum has the negative wave numbers.
constexpr bool is_signed(Kind kind) { return kind == Kind::fft || kind == Kind::r2hc || kind == Kind::dht; }
/// Whether the spectrum holds the Fourier modes of a periodic field.
constexpr bool is_periodic(Kind kind) { return is_signed(kind) || kind == Kind::rfft; }

/// The rows of the matrix that a line is split into: the largest divisor of its length up to the square root,
/// and for a real line an even one if there is any. Scrambled orders follow from it, so it must not change.
std::int64_t rows_of(const AxisTransform& transform);

/// Whether it can be split in an array with so many axes.
bool can_split(const AxisTransform& transform, int axes);

/// Throws if the transform is undefined.
void check_transform(const AxisTransform& transform, int axes);

/// The factor by which an unscaled forward and backward transform multiply their input.
std::int64_t round_trip_factor(Kind kind, std::int64_t length);

/// The wave number at `index` along an axis of the spectrum with `extent` entries.
constexpr std::int64_t wave_number(Kind kind, std::int64_t extent, std::int64_t index) {
  return is_signed(kind) && 2 * index >= extent ? index - extent : index;
}

}  // namespace repencil::core
