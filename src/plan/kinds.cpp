#include "plan/kinds.hpp"

#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace repencil::inline REPENCIL_ABI {
namespace {

constexpr std::array<std::string_view, 14> kind_names{"none", "fft",  "rfft", "dct1", "dct2", "dct3", "dct4",
                                                      "dst1", "dst2", "dst3", "dst4", "r2hc", "hc2r", "dht"};
constexpr std::array<std::string_view, 4> norm_names{"backward", "forward", "ortho", "none"};

std::string_view name_at(const char* what, std::span<const std::string_view> names, int value) {
  core::require(value >= 0 && value < std::ssize(names), "{} is not a valid {}", value, what);
  return names[value];
}

}  // namespace

std::string_view name(Kind kind) { return name_at("kind", kind_names, static_cast<int>(kind)); }
std::string_view name(Norm norm) { return name_at("norm", norm_names, static_cast<int>(norm)); }
Kind parse_kind(std::string_view text) {
  return static_cast<Kind>(core::parse_name("a kind", text, kind_names));
}
Norm parse_norm(std::string_view text) {
  return static_cast<Norm>(core::parse_name("norm", text, norm_names));
}

}  // namespace repencil::inline REPENCIL_ABI

namespace repencil::core {

std::int64_t rows_of(const AxisTransform& transform) {
  const std::int64_t step = transform.kind == Kind::rfft && transform.length % 2 == 0 ? 2 : 1;
  auto rows = static_cast<std::int64_t>(std::sqrt(static_cast<double>(transform.length))) / step * step;
  while (rows > 1 && transform.length % rows != 0) rows -= step;
  return std::max<std::int64_t>(rows, 1);
}

bool can_split(const AxisTransform& transform, int axes) {
  const bool is_fourier = transform.kind == Kind::fft || transform.kind == Kind::rfft;
  return is_fourier && transform.is_full() && axes < max_axes && transform.length <= max_split_length &&
         rows_of(transform) > 1;
}

void check_transform(const AxisTransform& transform, int axes) {
  const int axis = axis_number(transform.axis, axes);
  const std::string_view kind = name(transform.kind);
  const std::int64_t length = transform.length;
  require(transform.zeros >= 0, "the length of the transform along axis {} is {}, less than the field's {}",
          axis, length, transform.field_length());
  require(transform.zeros == 0 || (transform.kind != Kind::none && transform.field_length() > 0),
          "axis {} is empty or not transformed, so it cannot be padded from {} to length {}", axis,
          transform.field_length(), length);
  if (transform.kind == Kind::none) {
    require(transform.modes == length,
            "axis {} is not transformed, so its modes ({}) must equal its length ({})", axis, transform.modes,
            length);
    return;
  }
  require(length >= (transform.kind == Kind::dct1 ? 2 : 1),
          "{} is undefined for axis {}, which has length {}", kind, axis, length);
  require(length <= max_length || (can_split(transform, axes) && length / rows_of(transform) <= max_length),
          "axis {} is too large for {}: its length is {} and the limit is {}; fft and rfft without modes or "
          "lengths take up to 2^40, if that is a product of two such lengths",
          axis, kind, length, max_length);
  require(transform.modes >= 1 && transform.modes <= length,
          "the modes of axis {} must lie between 1 and its length {}, not {}", axis, length, transform.modes);
  require(
      transform.kind != Kind::hc2r || transform.is_full(),
      "axis {} is of kind hc2r, which takes neither modes nor lengths; use the backward direction of r2hc",
      axis);
}

std::int64_t round_trip_factor(Kind kind, std::int64_t length) {
  if (kind == Kind::none) return 1;
  if (kind == Kind::dct1) return 2 * (length - 1);
  if (kind == Kind::dst1) return 2 * (length + 1);
  return is_cosine_or_sine(kind) ? 2 * length : length;
}

}  // namespace repencil::core
