// What a GPU does for one chunk of a stage: kernel launches and cuFFT calls, as plain data.
#pragma once

#include <repencil/operator.hpp>

#include <array>
#include <variant>

#include "cuda/launch.hpp"

namespace repencil::core::gpu {

/// The two scratch buffers have the numbers -1 and -2.
constexpr int scratch_index(int buffer) { return -1 - buffer; }

struct KernelSequence {
  std::vector<std::variant<Launch, Batch>> list;
  std::array<std::int64_t, 2> scratch_bytes{};
  int sweeps = 0;  ///< Of a stage that transforms. A call of cuFFT counts one for each axis.
};

KernelSequence steps_of(const Stage& stage, std::size_t chunk, const LaunchConfig& config);

/// The most that any chunk takes.
int sweeps_of(const Stage& stage, const LaunchConfig& config);

/// The largest power of two, up to 16, that divides the address of every buffer of the stage.
int alignment_of(const Stage& stage, std::byte* const* addresses);

/// As Executor's.
Reach reach_of(const Operator& op);

}  // namespace repencil::core::gpu
