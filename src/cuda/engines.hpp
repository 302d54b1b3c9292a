// The engines and kernel shapes that a choice may name for a GPU.
#pragma once

#include <repencil/report.hpp>

#include "cuda/launch.hpp"

namespace repencil::core::gpu {

/// The default is first.
std::vector<Feature> engines();
std::vector<Feature> kernel_shapes();

/// Nothing for the engine `cufft`.
std::optional<KernelShape> fused_shape(const Choice& choice);

}  // namespace repencil::core::gpu
