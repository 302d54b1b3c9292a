// How a kernel on the CPU calls an expression. It includes little, since each expression compiles it anew.
#pragma once

#include "cuda/kernels/arguments.hpp"

namespace repencil::core::gpu {

struct ExpressionCall {
  const Spec& spec;
  const Long* wave_numbers;
  int field;
  void* value;
  char* first;  ///< Of `values`.
  Long count;
  Long step;
};

}  // namespace repencil::core::gpu
