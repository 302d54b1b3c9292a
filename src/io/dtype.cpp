#include "io/dtype.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/error.hpp"

namespace repencil::core {
namespace {

constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

struct Half {
  std::uint16_t bits;

  operator float() const {
    const int exponent = (bits >> 10) & 31;
    const auto fraction = static_cast<float>(bits & 1023);
    const float special = fraction == 0 ? INFINITY : NAN;
    const float finite =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    return std::copysign(exponent == 31 ? special : finite, bits >> 15 == 0 ? 1.0F : -1.0F);
  }
};

/// Converts `count` real numbers, and stores them `step` numbers apart.
using Converter = void (*)(const std::byte* source, std::byte* target, std::int64_t count, int step);

template <class From, class To>
void convert_numbers(const std::byte* source, std::byte* target, std::int64_t count, int step) {
  for (std::int64_t i = 0; i < count; ++i) {
    From from;
    std::memcpy(&from, source + i * sizeof(From), sizeof(From));
    const auto to = static_cast<To>(from);
    std::memcpy(target + i * step * sizeof(To), &to, sizeof(To));
  }
}

struct Number {
  char kind;
  int bytes;
  Converter to_float;
  Converter to_double;
};

template <class T>
constexpr Number number(char kind) {
  return {kind, sizeof(T), convert_numbers<T, float>, convert_numbers<T, double>};
}

constexpr Number numbers[] = {
    number<std::uint8_t>('b'),  number<std::int8_t>('i'),   number<std::int16_t>('i'),
    number<std::int32_t>('i'),  number<std::int64_t>('i'),  number<std::uint8_t>('u'),
    number<std::uint16_t>('u'), number<std::uint32_t>('u'), number<std::uint64_t>('u'),
    number<Half>('f'),          number<float>('f'),         number<double>('f'),
    number<long double>('f')};

int parts_of(Dtype dtype) { return dtype.kind == 'c' ? 2 : 1; }

/// The type of a real element, or of each half of a complex one; null if there is none.
const Number* number_of(Dtype dtype) {
  const auto* found = std::find_if(std::begin(numbers), std::end(numbers), [&](const Number& number) {
    return number.kind == (dtype.kind == 'c' ? 'f' : dtype.kind) &&
           number.bytes * parts_of(dtype) == dtype.bytes;
  });
  return found == std::end(numbers) ? nullptr : found;
}

}  // namespace

Dtype Dtype::parse(std::string_view text) {
  std::string_view rest = text;
  Dtype dtype{.bytes = 0};
  if (!rest.empty() && std::string_view("<>|=").find(rest[0]) != std::string_view::npos) {
    dtype.swapped = rest[0] == (native_order == '<' ? '>' : '<');
    rest.remove_prefix(1);
  }
  if ((rest.size() == 2 || rest.size() == 3) &&
      rest.find_first_not_of("0123456789", 1) == std::string_view::npos) {
    dtype.kind = rest[0];
    dtype.bytes = std::stoi(std::string(rest.substr(1)));
  }
  require(number_of(dtype) != nullptr, "its dtype {:?} {}; only real, complex, integer and bool arrays load",
          text.substr(0, 32), rest == "O" ? "holds Python objects" : "is not a number type");
  return dtype;
}

Dtype Dtype::of(Element element) {
  const bool integer = element.scalar == Scalar::int32 || element.scalar == Scalar::int64;
  const int part = element.scalar == Scalar::float32 || element.scalar == Scalar::int32 ? 4 : 8;
  require(element.scalar != Scalar::opaque && element.bytes == part * (element.complex && !integer ? 2 : 1),
          "a .npy file takes real, complex or integer elements, not opaque ones of {} bytes", element.bytes);
  return {integer ? 'i' : element.complex ? 'c' : 'f', static_cast<int>(element.bytes)};
}

std::string Dtype::text() const { return fmt::format("{}{}{}", native_order, kind, bytes); }

bool converts(Dtype from, Element to) {
  if (Dtype::of(to).kind == 'i') return from.kind == 'i' && from.bytes == to.bytes;
  return from.kind != 'c' || to.complex;
}

void convert(Dtype from, std::byte* source, Element to, std::byte* target, std::int64_t count) {
  const Number& number = *number_of(from);
  const std::int64_t parts = count * parts_of(from);
  for (std::int64_t i = 0; from.swapped && i < parts; ++i) {
    std::reverse(source + i * number.bytes, source + (i + 1) * number.bytes);
  }
  from.swapped = false;
  if (from == Dtype::of(to)) {
    std::memcpy(target, source, count * to.bytes);
    return;
  }
  const bool widens = to.complex && from.kind != 'c';
  if (widens) std::memset(target, 0, count * to.bytes);
  (to.scalar == Scalar::float32 ? number.to_float : number.to_double)(source, target, parts, widens ? 2 : 1);
}

}  // namespace repencil::core
