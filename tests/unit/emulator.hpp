// An executor that takes the steps of a GPU on the CPU, one after another.
#pragma once

#include "cuda/launch.hpp"
#include "device/executor.hpp"

namespace repencil::test {

/// An operator's function takes the place of an expression: one that names `values` if `by_lines`.
std::unique_ptr<core::Executor> make_emulator(std::optional<core::gpu::KernelShape> fused,
                                              bool by_lines = false);

}  // namespace repencil::test
