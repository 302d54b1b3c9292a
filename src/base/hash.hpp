// A hash that is the same with every compiler and standard library, for what is stored or sent.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace repencil::core {

std::uint64_t stable_hash(std::string_view bytes);

/// The same as 16 hexadecimal digits.
std::string digest(std::string_view bytes);

}  // namespace repencil::core
