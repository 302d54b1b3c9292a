// Fails one chosen allocation or set-up call of this process, and counts what it holds.
#pragma once

#include <cstddef>
#include <cstdint>

namespace repencil::test {

struct Saboteur {
  bool armed = false;
  std::int64_t countdown = 0;    ///< While armed, this many calls succeed before the one that fails.
  std::size_t least_bytes = 0;   ///< If set, only allocations of this size or more count as calls.
  const char* struck = nullptr;  ///< The call that failed.
  void (*observe)() = nullptr;   ///< While armed, runs before each call of the system or of MPI.

  // Made and not yet freed.
  std::int64_t allocations = 0;
  std::int64_t mappings = 0;
  std::int64_t communicators = 0;
  std::int64_t datatypes = 0;
  std::int64_t requests = 0;
};

inline Saboteur saboteur;

}  // namespace repencil::test
