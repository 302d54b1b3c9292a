// Copies, scales or adds any number of boxes in one launch, a tile for each block.
#pragma once

#include "cuda/kernels/arguments.hpp"

namespace repencil::core::gpu {

template <class Number, int width>
struct alignas(width * sizeof(Number)) Word {
  Number parts[width];
};

REPENCIL_INLINE const Move& move_of_block(const Call& call) {
  const Move* moves = call.table<Move>(0);
  for (int count = static_cast<int>(call.arguments.count); count > 1;) {
    const int half = count / 2;
    const bool beyond = moves[half].first_block <= call.block;
    moves += beyond ? half : 0;
    count = beyond ? count - half : half;
  }
  return *moves;
}

template <class Number, int width>
REPENCIL_INLINE void copy_tile(const Call& call) {
  using Unit = Word<Number, width>;
  constexpr int tile_shift = copy_shift(sizeof(Unit));
  constexpr int words = (1 << tile_shift) / copy_threads;
  const Move& move = move_of_block(call);
  const int shifts[2] = {move.shift, tile_shift - move.shift};
  const char* from = call.buffers[move.from.buffer] + move.from.offset;
  char* to = call.buffers[move.to.buffer] + move.to.offset;
  int extents[2] = {};
  auto rest = static_cast<unsigned>(call.block - move.first_block);
#pragma unroll
  for (int dim = 0; dim < spec.dims; ++dim) {
    const int shift = dim < 2 ? shifts[dim] : 0;
    const auto tiles = static_cast<unsigned>(((move.extents[dim] - 1) >> shift) + 1);
    const Long first = static_cast<Long>(rest % tiles) << shift;
    rest /= tiles;
    from += first * move.from.strides[dim];
    to += first * move.to.strides[dim];
    const Long left = move.extents[dim] - first;
    if (dim < 2) extents[dim] = left < (1 << shift) ? static_cast<int>(left) : 1 << shift;
  }

  Unit held[words] = {};
  // Neighbouring threads take neighbouring words along dimension `fast`.
  const auto each_word = [&](int fast, auto visit) {
#pragma unroll
    for (int i = 0; i < words; ++i) {
      const int place = i * copy_threads + static_cast<int>(call.thread);
      const int shift = fast == 0 ? shifts[0] : shifts[1];
      const int low = place & ((1 << shift) - 1);
      const int x = fast == 0 ? low : place >> shift;
      const int y = fast == 0 ? place >> shift : low;
      if (x < extents[0] && y < extents[1]) visit(held[i], x, y);
    }
  };
  each_word(0, [&](Unit& word, int x, int y) {
    word = *reinterpret_cast<const Unit*>(from + x * move.from.strides[0] + y * move.from.strides[1]);
  });
  if (move.transposes) {
    Unit* tile = reinterpret_cast<Unit*>(call.shared);
    each_word(0, [&](Unit& word, int x, int y) { tile[(y << shifts[0]) + y + x] = word; });
    __syncthreads();
    each_word(1, [&](Unit& word, int x, int y) { word = tile[(y << shifts[0]) + y + x]; });
  }
  each_word(move.transposes, [&](Unit word, int x, int y) {
    Unit& target = *reinterpret_cast<Unit*>(to + x * move.to.strides[0] + y * move.to.strides[1]);
    for (int part = 0; part < width; ++part) {
      if (spec.scales) word.parts[part] *= static_cast<Number>(call.arguments.scale);
      if (spec.adds) word.parts[part] += target.parts[part];
    }
    target = word;
  });
}

}  // namespace repencil::core::gpu
