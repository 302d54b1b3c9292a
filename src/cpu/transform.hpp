// The fused stage: loads a tile, transforms it, and stores it where the next stage needs it.
#pragma once

#include <memory>

#include "cpu/workshop.hpp"

namespace repencil::core {

std::unique_ptr<Kernel> make_transform_kernel(const Stage& stage, Workshop& workshop);

}  // namespace repencil::core
