// What `apply` does to the spectrum between the forward and the backward transform.
#pragma once

#include <repencil/export.h>
#include <repencil/index.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <type_traits>

namespace repencil::inline REPENCIL_ABI {

/// The part of the spectrum that is in cache. Complex values are interleaved; strides count elements.
struct Tile {
  void* values;  ///< At `lower`, in the first field.
  int axes;
  int fields;
  int line_axis;  ///< Whole in this tile; -1 if the plan names none.
  std::int64_t field_stride;
  std::int64_t lower[max_axes];  ///< Global index of the first cell.
  std::int64_t shape[max_axes];
  std::int64_t strides[max_axes];
  /// For each axis, `shape` wave numbers: signed as in numpy.fft.fftfreq for `fft`, else the index.
  const std::int64_t* wave_numbers[max_axes];
  bool transformed[max_axes];
};

/// The wave numbers of one cell of the spectrum.
struct Mode {
  Index numbers;
  double squares = 0;

  std::int64_t operator[](int axis) const { return numbers[axis]; }
  /// The sum of the squared wave numbers over the transformed axes.
  double norm2() const { return squares; }
};

/// Evenly spaced values: one mode of every field, or a line along the plan's `line_axis`.
template <class T>
class Strided {
 public:
  Strided(T* first, std::int64_t size, std::int64_t stride) : first_(first), size_(size), stride_(stride) {}

  std::int64_t size() const { return size_; }
  T& operator[](std::int64_t i) const { return first_[i * stride_]; }

 private:
  T* first_;
  std::int64_t size_;
  std::int64_t stride_;
};

/// Multiplies each field's spectrum by an array in the plan's `operator_layout()`, on the plan's device.
template <class T>
struct Multiplier {
  const T* values;
};
template <class T>
Multiplier(const T*) -> Multiplier<T>;

/// CUDA C++ statements that a GPU plan compiles and runs for each mode; see docs/gpu.md.
struct Expression {
  std::string source;
};

/// An operator without its type. One of `function`, `multiplier` and `expression` is in use.
struct Operator {
  enum class Form { function, real_multiplier, complex_multiplier, expression };

  Form form = Form::function;
  /// Called once for each tile, from several threads if the plan has them. It may throw.
  void (*function)(const Tile* tile, void* context) = nullptr;
  void* context = nullptr;
  const void* multiplier = nullptr;
  const char* expression = nullptr;
};

namespace detail {

/// Calls `visit(mode, pointer)` for each cell of a tile, staying at the start of axis `skipped` (-1 for
/// none).
template <class T, class Visit>
void each_mode(const Tile& tile, int skipped, Visit&& visit) {
  Box box;
  Index order;
  for (int axis = 0; axis < tile.axes; ++axis) {
    box.lower.push_back(0);
    box.upper.push_back(axis == skipped ? 1 : tile.shape[axis]);
    order.push_back(axis);
    for (int i = axis; i > 0 && tile.strides[order[i - 1]] < tile.strides[axis]; --i) {
      std::swap(order[i - 1], order[i]);
    }
  }
  const std::int64_t inner = order.back();
  const std::int64_t count = box.upper[inner];
  const std::int64_t stride = tile.strides[inner];
  const std::int64_t* numbers = tile.wave_numbers[inner];
  const double weight = tile.transformed[inner] ? 1 : 0;
  Mode mode{box.lower};
  Index row = box.lower;
  do {
    T* values = static_cast<T*>(tile.values);
    double squares = 0;
    for (int axis = 0; axis < tile.axes; ++axis) {
      values += row[axis] * tile.strides[axis];
      mode.numbers[axis] = tile.wave_numbers[axis][row[axis]];
      const auto k = static_cast<double>(mode[axis]);
      if (axis != inner && tile.transformed[axis]) squares += k * k;
    }
    for (std::int64_t i = 0; i < count; ++i) {
      const auto k = static_cast<double>(numbers[i]);
      mode.numbers[inner] = numbers[i];
      mode.squares = squares + weight * k * k;
      visit(static_cast<const Mode&>(mode), values + i * stride);
    }
  } while (next_cell(row, box, order, tile.axes - 1));
}

/// Runs a caller's function over a tile, in the form that its parameters ask for.
template <class T, class Function>
void run_on_tile(const Tile* erased, void* context) {
  const Tile& tile = *erased;
  Function& function = *static_cast<Function*>(context);
  if constexpr (std::is_invocable_v<Function&, const Tile&>) {
    function(tile);
  } else if constexpr (std::is_invocable_v<Function&, const Mode&, T&>) {
    for (int field = 0; field < tile.fields; ++field) {
      const std::int64_t shift = field * tile.field_stride;
      each_mode<T>(tile, -1, [&](const Mode& mode, T* value) { function(mode, value[shift]); });
    }
  } else if (tile.line_axis < 0) {
    each_mode<T>(tile, -1, [&](const Mode& mode, T* value) {
      function(mode, Strided<T>(value, tile.fields, tile.field_stride));
    });
  } else {
    for (int field = 0; field < tile.fields; ++field) {
      each_mode<T>(tile, tile.line_axis, [&](const Mode& mode, T* value) {
        const int axis = tile.line_axis;
        function(mode, Strided<T>(value + field * tile.field_stride, tile.shape[axis], tile.strides[axis]));
      });
    }
  }
}

}  // namespace detail
}  // namespace repencil::inline REPENCIL_ABI
