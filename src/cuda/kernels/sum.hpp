// Sums any number of boxes along some of their dimensions in one launch.
//
// A Move's dimensions with stride 0 in the destination are summed, and the first two always are. A block
// takes 2^shift sums. Its threads are lanes that share dimension 0; if the move `transposes`, neighbouring
// threads are lanes of one sum, and else they have neighbouring sums.
#pragma once

#include "cuda/kernels/copy.hpp"

namespace repencil::core::gpu {

template <class Number>
struct Total {
  using Type = Number;
};
template <>
struct Total<float> {
  using Type = double;
};

template <class Number, int width>
REPENCIL_INLINE void sum_boxes(const Call& call) {
  using Wide = typename Total<Number>::Type;
  const Move& move = move_of_block(call);
  const int thread = static_cast<int>(call.thread);
  const int sums = 1 << move.shift;
  const int lanes = copy_threads >> move.shift;
  const int lane = move.transposes ? thread % lanes : thread / sums;
  const int place = move.transposes ? thread / lanes : thread % sums;

  const char* from = call.buffers[move.from.buffer] + move.from.offset;
  char* to = call.buffers[move.to.buffer] + move.to.offset;
  Long beyond = ((call.block - move.first_block) << move.shift) + place;
  Long planes = 1;
  for (int dim = 2; dim < max_dims; ++dim) {
    if (move.to.strides[dim] == 0) {
      planes *= move.extents[dim];
      continue;
    }
    const Long index = beyond % move.extents[dim];
    beyond /= move.extents[dim];
    from += index * move.from.strides[dim];
    to += index * move.to.strides[dim];
  }

  Wide totals[width] = {};
  for (Long plane = 0; plane < planes && beyond == 0; ++plane) {
    const char* row = from;
    Long rest = plane;
    for (int dim = 2; rest > 0; ++dim) {
      if (move.to.strides[dim] != 0) continue;
      row += rest % move.extents[dim] * move.from.strides[dim];
      rest /= move.extents[dim];
    }
    for (Long j = 0; j < move.extents[1]; ++j, row += move.from.strides[1]) {
      for (Long i = lane; i < move.extents[0]; i += lanes) {
        const Number* term = reinterpret_cast<const Number*>(row + i * move.from.strides[0]);
        for (int part = 0; part < width; ++part) totals[part] += term[part];
      }
    }
  }

  Wide* shared = reinterpret_cast<Wide*>(call.shared);
  for (int part = 0; part < width; ++part) shared[thread * width + part] = totals[part];
  __syncthreads();
  if (lane > 0 || beyond > 0) return;
  for (int other = 1; other < lanes; ++other) {
    const int holder = thread + other * (move.transposes ? 1 : sums);
    for (int part = 0; part < width; ++part) totals[part] += shared[holder * width + part];
  }
  for (int part = 0; part < width; ++part)
    reinterpret_cast<Number*>(to)[part] = static_cast<Number>(totals[part]);
}

}  // namespace repencil::core::gpu
