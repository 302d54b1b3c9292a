// How a plan runs. No option changes what it computes, beyond the last bits.
#pragma once

#include <repencil/export.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace repencil {

enum class Device { cpu, cuda };

/// An option that is left unset takes the variable REPENCIL_<NAME>, or else the library's choice.
/// All but `stream`, `threads` and `simd` must be the same on every rank.
struct REPENCIL_API Options {
  Device device = Device::cpu;  ///< Where the arrays are. It has no variable.
  void* stream = nullptr;       ///< The cudaStream_t that calls are ordered on.

  std::optional<std::string> transport;    ///< A name that `repencil info` lists, or "auto".
  std::optional<int> threads;              ///< Threads in each rank; 1 by default.
  std::optional<bool> check;               ///< Whether ranks agree on errors in every call; on by default.
  std::optional<int> chunks;               ///< Parts in which a message is sent while the next is computed.
  std::optional<std::int64_t> tile_bytes;  ///< The most that a stage keeps in cache at once.
  std::optional<std::string> simd;         ///< The widest instruction set to use, such as "avx2".
  std::optional<int> ranks_per_node;       ///< Cuts each host into pretend nodes of this many ranks.

  /// Sets an option from text, as its variable would. Throws, on this rank alone, for a bad name or value.
  void set(std::string_view name, std::string_view value);
};

}  // namespace repencil
