// How much more memory this process may take before the system or its batch job ends it.
#pragma once

#include <string>

namespace repencil::core {

/// The least that the host and the process's control groups have left, in bytes; infinity if none says. File
/// caches count as free, and swap does not. `root` stands before /proc and /sys.
double available_memory(const std::string& root = "");

}  // namespace repencil::core
