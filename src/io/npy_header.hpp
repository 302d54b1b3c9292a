// The start of a .npy file: a magic string, a version, a length, and a Python dictionary. No MPI, no files.
#pragma once

#include <repencil/npy.hpp>

#include <cstdint>
#include <string>
#include <string_view>

#include "io/dtype.hpp"

namespace repencil::core {

inline constexpr std::int64_t max_header_bytes = 1 << 16;

struct NpyHeader {
  NpyInfo info;
  FileElement element;
  std::int64_t data_offset = 0;
};

/// `start` is the first `max_header_bytes` of a file of `file_bytes`, or all of it. Throws unless it begins
/// an array of numbers, all of which the file holds.
NpyHeader parse_header(std::string_view start, std::int64_t file_bytes);

/// Version 1, in C order, padded to a multiple of 64 bytes.
std::string format_header(const Shape& shape, const Datatype& element);

}  // namespace repencil::core
