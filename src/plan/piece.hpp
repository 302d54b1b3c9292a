// A box of cells in a buffer.
#pragma once

#include <repencil/index.hpp>

#include <cstdint>

namespace repencil::core {

/// Where the cells of a box lie in a buffer. Offsets and strides count elements.
struct Piece {
  int buffer = 0;
  Box box;
  std::int64_t offset = 0;  ///< Of `box.lower`.
  Index strides;

  std::int64_t at(const Index& cell) const {
    std::int64_t result = offset;
    for (int axis = 0; axis < box.axes(); ++axis) result += (cell[axis] - box.lower[axis]) * strides[axis];
    return result;
  }

  /// The part that lies in `part`, which must be inside the box.
  Piece within(const Box& part) const { return {buffer, part, at(part.lower), strides}; }
};

}  // namespace repencil::core
