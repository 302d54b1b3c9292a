// Where the cells of a matrix lie in the line that it is split from.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "geometry/partition.hpp"
#include "plan/kinds.hpp"
#include "plan/piece.hpp"

namespace repencil::core {

/// One end of a transform of length n = rows * columns. The matrix keeps the number of the line's axis for
/// its rows, and has a further axis, after the array's own, for its columns.
///
/// Cell (r, c) is entry r * columns + c of the field, and mode r + c * rows of the spectrum. A scrambled end
/// stores the matrix the other way round.
///
/// The spectrum of a real field has only the rows up to rows / 2, but all columns. Where that gives a mode k
/// above n / 2, the cell stands for mode n - k, so in the first and the middle row some modes occur twice.
class Fold {
 public:
  enum class End { field, spectrum };

  /// For an array with so many axes. `can_split` must hold.
  Fold(const AxisTransform& transform, int axes, End end, bool scrambled);

  // For a scrambled end.
  /// The cell of the field, or the mode, that lies at a position of the line.
  std::int64_t index_at(std::int64_t position) const;
  /// The nearest position at which one of the lines starts that are transformed there.
  std::int64_t nearest_start(std::int64_t position) const;

  /// The memory order of the matrix in which this end lies in natural order.
  Index order_of(const Index& order) const;
  /// A rank's box becomes several unless it ends where rows or columns do.
  Partition partition_of(const Partition& partition) const;
  /// If they are `written`, the pieces leave out the second occurrence of a mode.
  std::vector<Piece> pieces_of(const std::vector<Piece>& pieces, bool written) const;

  int axis() const { return axis_; }
  int column_axis() const { return axes_; }

 private:
  using Pair = std::array<std::int64_t, 2>;  // A row and a column.

  /// A rectangle of cells whose positions are linear in row and column. One stride is 1 or -1, and the other
  /// has the same sign and steps over a whole run of those.
  struct Sheet {
    Pair lower;
    Pair upper;
    std::int64_t origin;  // The position of cell (0, 0).
    Pair strides;
    bool repeats = false;  // Whether another sheet has the same positions.

    /// Its cells at the positions from `first` to before `last`: at most three rectangles.
    std::vector<Sheet> between(std::int64_t first, std::int64_t last) const;
  };

  void add_real_spectrum(bool scrambled);
  /// With `column` after the array's own axes.
  Index widened(const Index& values, std::int64_t row, std::int64_t column) const;

  int axis_;
  int axes_;
  End end_;
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t positions_;
  Pair shape_;
  std::vector<Sheet> sheets_;
};

/// `partition` with each bound along `axis` moved to `moved(bound)`, which must keep their order.
Partition with_bounds_moved(const Partition& partition, int axis,
                            const std::function<std::int64_t(std::int64_t)>& moved);

}  // namespace repencil::core
