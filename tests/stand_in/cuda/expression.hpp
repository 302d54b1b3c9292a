// Builds the expression in a kernel's source with the host's compiler.
#pragma once

#include <string>

#include "host_gpu/expression_call.hpp"

namespace stand_in {

using Expression = void (*)(const repencil::core::gpu::ExpressionCall&);

/// The constant `spec` of a kernel's source.
repencil::core::gpu::Spec spec_in(const std::string& source);

/// Null if the kernel has none. Throws std::runtime_error with the compiler's messages, worded as NVRTC's.
Expression expression_in(const std::string& source);

}  // namespace stand_in
