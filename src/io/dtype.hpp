// The number types of NumPy's files, and their conversion to ours.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/element.hpp"

namespace repencil::core {

/// An element as a file holds it. Half and extended precision, which can only be loaded, are opaque types
/// with a name.
struct FileElement {
  Datatype type;
  bool swapped = false;  ///< Whether the byte order is not this machine's.

  /// From text such as "<f8". Throws unless it names a number.
  static FileElement parse(std::string_view text);
};

/// Such as "<f8", in this machine's byte order. Throws for a type that files do not hold.
std::string dtype_text(const Datatype& type);

/// The floating-point type that holds the values of a file's type, or comes nearest.
Datatype type_to_compute_in(const Datatype& stored);

bool converts(const Datatype& from, const Datatype& to);

/// Converts `count` elements, and may change the source.
void convert(const FileElement& from, std::byte* source, const Datatype& to, std::byte* target,
             std::int64_t count);

}  // namespace repencil::core
