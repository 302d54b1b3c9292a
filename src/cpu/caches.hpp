// The sizes of this processor's caches.
#pragma once

#include <cstdint>

namespace repencil::core {

/// In bytes for each core. The defaults stand where the system does not say.
struct Caches {
  std::int64_t level2 = 1 << 20;
  std::int64_t level3 = 2 << 20;
};

/// Of the core on which this process first asks.
const Caches& caches();

}  // namespace repencil::core
