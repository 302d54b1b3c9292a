#include "base/hash.hpp"

#include <fmt/format.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace repencil::core {

std::uint64_t stable_hash(std::string_view bytes) { return XXH64(bytes.data(), bytes.size(), 0); }

std::string digest(std::string_view bytes) { return fmt::format("{:016x}", stable_hash(bytes)); }

}  // namespace repencil::core
