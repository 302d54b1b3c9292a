// The element type of plans, files and collectives alike is `Datatype`. `Element` converts to it at the door.
#pragma once

#include <repencil/problem.hpp>
#include <repencil/reduction.hpp>

namespace repencil::core {

/// Throws if its members do not fit together.
Datatype datatype_of(const Element& element);
/// Unsigned integers become signed ones, which add alike, and what cannot be added becomes opaque.
Element element_of(const Datatype& datatype);

constexpr bool is_complex(const Datatype& type) {
  return type.number == Number::complex64 || type.number == Number::complex128;
}
constexpr bool is_single(const Datatype& type) {
  return type.number == Number::float32 || type.number == Number::complex64;
}
/// Real or complex.
constexpr bool is_floating(const Datatype& type) { return type.number >= Number::float32; }
constexpr bool can_be_added(const Datatype& type) { return is_defined(Reduction::sum, type); }

/// Of each number in an element that can be added: the whole, or each half of a complex one.
constexpr int number_bytes_of(const Datatype& type) {
  if (is_floating(type)) return is_single(type) ? 4 : 8;
  return 1 << (static_cast<int>(type.number) - static_cast<int>(Number::int8)) % 4;
}

/// The floating-point type of that precision.
constexpr Datatype floating_type(bool single, bool complex) {
  if (complex) return single ? Datatype::of<std::complex<float>>() : Datatype::of<std::complex<double>>();
  return single ? Datatype::of<float>() : Datatype::of<double>();
}

}  // namespace repencil::core
