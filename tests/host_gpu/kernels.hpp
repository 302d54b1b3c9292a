// Runs the GPU's kernels on the CPU, from the source that NVRTC compiles.
#pragma once

#include <functional>

#include "host_gpu/expression_call.hpp"

namespace repencil::core::gpu {

struct HostLaunch {
  const Spec& spec;
  const Arguments& arguments;
  const char* tables;
  char* const* buffers;
  Long blocks;
  int shared_bytes;
  std::function<void(const ExpressionCall&)> expression;
};

/// Runs the blocks in an order that `seed` draws. Only one thread of a process may call it at a time.
void run_on_host(const HostLaunch& launch, unsigned seed);

}  // namespace repencil::core::gpu
