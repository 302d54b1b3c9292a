// What the rest of the library needs from NVIDIA GPUs, free of CUDA's headers.
#pragma once

#include <repencil/report.hpp>

#include <string>

#include "base/error.hpp"
#include "device/executor.hpp"

namespace repencil::core::gpu {

/// Why no GPU can be used; empty if one can.
const std::string& obstacle();

inline void require_gpu() {
  if (!obstacle().empty()) fail(ErrorCode::unavailable, "device cuda is unavailable: {}", obstacle());
}

/// The GPU that is current, or why there is none.
Feature feature();

/// The rest throws `unavailable`, on this rank alone, if there is no GPU.
std::unique_ptr<Executor> make_executor(const Options& options, const Choice& choice);
Memory allocate_zeroed(std::int64_t bytes);
/// Makes a GPU current, counting round them, and gives its number.
int select(int place);
/// Both return once the stream is idle.
void copy(void* to, const void* from, std::size_t bytes, void* stream);
void synchronize(void* stream);

}  // namespace repencil::core::gpu
