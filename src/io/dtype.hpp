// The number types of NumPy, and their conversion to ours.
#pragma once

#include <repencil/problem.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace repencil::core {

struct Dtype {
  char kind = 'f';  ///< b, i, u, f or c, as in NumPy.
  int bytes = 8;
  bool swapped = false;  ///< Whether the byte order is not this machine's.

  /// From text such as "<f8". Throws unless it names a number.
  static Dtype parse(std::string_view text);
  /// Throws for an element that is not a number.
  static Dtype of(Element element);
  std::string text() const;

  bool operator==(const Dtype&) const = default;
};

bool converts(Dtype from, Element to);

/// Converts `count` elements, and may change the source.
void convert(Dtype from, std::byte* source, Element to, std::byte* target, std::int64_t count);

}  // namespace repencil::core
