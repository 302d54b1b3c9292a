// The element types and reductions of collective calls, at compile time and at run time.
#pragma once

#include <repencil/export.h>

#include <complex>
#include <cstdint>
#include <type_traits>

namespace repencil::inline REPENCIL_ABI {

/// A value and where it was found, for `min_location` and `max_location`.
template <class T>
struct Located {
  T value;
  std::int64_t location;

  bool operator==(const Located&) const = default;
};

/// `opaque` elements can be moved, and reduced by a function of the caller's.
enum class Number {
  // clang-format off
  opaque, boolean, int8, int16, int32, int64, uint8, uint16, uint32, uint64,
  float32, float64, complex64, complex128
  // clang-format on
};

struct Datatype {
  std::int64_t bytes = 0;  ///< Of one element.
  Number number = Number::opaque;
  bool located = false;        ///< Whether the element is a Located of that number.
  const char* name = nullptr;  ///< Tells opaque types of one size apart. Optional.

  template <class T>
  static constexpr Datatype of();

  bool operator==(const Datatype&) const = default;
};

enum class Reduction {
  // clang-format off
  sum, product, min, max, logical_and, logical_or, logical_xor, bit_and, bit_or, bit_xor,
  min_location, max_location, custom
  // clang-format on
};

struct Reducer {
  Reduction reduction = Reduction::sum;
  /// For `custom`: right[i] = left[i] op right[i], where `left` comes from lower ranks. It must be
  /// associative, and must not rely on the arrays' alignment.
  void (*combine)(const void* left, void* right, std::int64_t count, void* context) = nullptr;
  void* context = nullptr;
};

constexpr bool is_defined(Reduction reduction, const Datatype& datatype) {
  const auto within = [&](Number first, Number last) {
    return first <= datatype.number && datatype.number <= last;
  };
  if (reduction == Reduction::custom) return true;
  if (reduction == Reduction::min_location || reduction == Reduction::max_location) {
    return datatype.located && within(Number::int8, Number::float64);
  }
  if (datatype.located || reduction < Reduction::sum || reduction > Reduction::custom) return false;
  if (reduction <= Reduction::product) return within(Number::int8, Number::complex128);
  return within(Number::boolean, reduction <= Reduction::max ? Number::float64 : Number::uint64);
}

/// A reduction that is known at compile time, so that an undefined use of it does not compile.
template <Reduction reduction>
struct Builtin {
  static constexpr Reduction value = reduction;
};

inline constexpr Builtin<Reduction::sum> sum;
inline constexpr Builtin<Reduction::product> product;
inline constexpr Builtin<Reduction::min> min;
inline constexpr Builtin<Reduction::max> max;
inline constexpr Builtin<Reduction::logical_and> logical_and;
inline constexpr Builtin<Reduction::logical_or> logical_or;
inline constexpr Builtin<Reduction::logical_xor> logical_xor;
inline constexpr Builtin<Reduction::bit_and> bit_and;
inline constexpr Builtin<Reduction::bit_or> bit_or;
inline constexpr Builtin<Reduction::bit_xor> bit_xor;
inline constexpr Builtin<Reduction::min_location> min_location;
inline constexpr Builtin<Reduction::max_location> max_location;

namespace detail {

template <class T>
constexpr Number number_of() {
  if (std::is_same_v<T, bool>) return Number::boolean;
  if (std::is_same_v<T, float>) return Number::float32;
  if (std::is_same_v<T, double>) return Number::float64;
  if (std::is_same_v<T, std::complex<float>>) return Number::complex64;
  if (std::is_same_v<T, std::complex<double>>) return Number::complex128;
  if (!std::is_integral_v<T> || sizeof(T) > 8) return Number::opaque;
  const Number narrowest = std::is_signed_v<T> ? Number::int8 : Number::uint8;
  return static_cast<Number>(static_cast<int>(narrowest) + (sizeof(T) == 8 ? 3 : sizeof(T) / 2));
}

template <class T>
constexpr const char* name_of() {
  return __PRETTY_FUNCTION__;
}

template <class T>
inline constexpr Number located_number = Number::opaque;
template <class T>
inline constexpr Number located_number<Located<T>> = number_of<T>();

}  // namespace detail

template <class T>
constexpr Datatype Datatype::of() {
  static_assert(std::is_trivially_copyable_v<T>, "elements are moved as bytes");
  constexpr Number inner = detail::located_number<T>;
  if constexpr (inner >= Number::int8 && inner <= Number::float64) {
    return {sizeof(T), inner, true};
  } else if constexpr (detail::number_of<T>() != Number::opaque) {
    return {sizeof(T), detail::number_of<T>()};
  } else {
    return {sizeof(T), Number::opaque, false, detail::name_of<T>()};
  }
}

}  // namespace repencil::inline REPENCIL_ABI
