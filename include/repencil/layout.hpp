// Which part of an array a rank owns, and how that part lies in its memory.
#pragma once

#include <mpi.h>

#include <repencil/export.h>
#include <repencil/index.hpp>

#include <cstdint>
#include <string>

namespace repencil::inline REPENCIL_ABI {

/// How a rank's box lies in memory. Every list is empty or has an entry for each axis.
struct Storage {
  Index ghosts;   ///< Cells kept on both sides of the box.
  Index order;    ///< The axes from slowest to fastest; {0, 1, 2} by default, {2, 1, 0} for Fortran's.
  Index padding;  ///< Unused cells after the upper ghosts.
  Index strides;  ///< In elements, for memory that `order` and `padding` cannot describe; replaces both.
};

/// One rank's view of a distributed array. Pointers given with it address the first element, ghosts included.
class REPENCIL_API Layout {
 public:
  Layout() = default;

  /// This rank owns `box`. Never throws: a fault is raised by the plan that is given the layout, on all
  /// ranks.
  Layout(const Shape& shape, const Box& box, const Storage& storage = {});

  /// Even blocks on a grid of ranks, numbered with the last axis fastest. Collective.
  /// A grid entry of 0 is chosen by the library, and so is the whole grid if it is left out.
  static Layout split(MPI_Comm comm, const Shape& shape, const Index& grid = {}, const Storage& storage = {});

  /// Even blocks on the grid of a Cartesian communicator; axes beyond its dimensions stay whole. Collective.
  static Layout cartesian(MPI_Comm comm, const Shape& shape, const Storage& storage = {});

  int axes() const { return shape_.size(); }
  const Shape& shape() const { return shape_; }  ///< Of the whole array.
  const Box& box() const { return box_; }
  const Index& ghosts() const { return ghosts_; }
  const Index& strides() const { return strides_; }  ///< In elements.
  const Index& order() const { return order_; }      ///< The axes from slowest to fastest.
  std::int64_t size() const { return size_; }        ///< Elements to allocate; 0 for an empty box.

  /// What makes this layout again: its order and padding if those do, and else its strides.
  Storage storage() const;

  /// The box grown by its ghosts.
  Box ghosted_box() const;

  /// Where a cell of the ghosted box lies, in elements from the start of the array.
  std::int64_t offset(const Index& cell) const {
    std::int64_t result = 0;
    for (int axis = 0; axis < axes(); ++axis) {
      result += (cell[axis] - box_.lower[axis] + ghosts_[axis]) * strides_[axis];
    }
    return result;
  }

  /// The same memory seen as the array that numpy.transpose(array, axes) gives.
  Layout transposed(const Index& axes) const;

  /// Throws, on this rank alone, if the constructor's arguments were faulty.
  void validate() const;

  bool operator==(const Layout&) const = default;

 private:
  void arrange(const Storage& storage);

  Shape shape_;
  Box box_;
  Index ghosts_;
  Index strides_;
  Index order_;
  std::int64_t size_ = 0;
  std::string fault_;
};

/// Calls `visit(cell, value)` for each owned cell of an array in host memory, in memory order.
template <class T, class Visit>
void each(const Layout& layout, T* data, Visit&& visit) {
  const Box& box = layout.box();
  if (box.empty()) return;
  const std::int64_t fastest = layout.order().back();
  const std::int64_t stride = layout.strides()[fastest];
  Index row = box.lower;
  do {
    T* value = data + layout.offset(row);
    for (Index cell = row; cell[fastest] < box.upper[fastest]; ++cell[fastest], value += stride) {
      visit(static_cast<const Index&>(cell), *value);
    }
  } while (detail::next_cell(row, box, layout.order(), layout.axes() - 1));
}

}  // namespace repencil::inline REPENCIL_ABI
