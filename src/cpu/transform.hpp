// The fused stage: loads a tile, transforms it, and stores it where the next stage needs it.
#pragma once

#include <memory>

#include "cpu/resources.hpp"

namespace repencil::core {

std::unique_ptr<Kernel> make_transform_kernel(const Stage& stage, CpuResources& resources);

}  // namespace repencil::core
