// Binds the forms of operator, and runs the loops that repencil/_compiled.py makes over a tile.
#include <repencil/repencil.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "binding.hpp"

namespace repencil::python {
namespace {

/// The most cells that a compiled loop gets at once, and the most lines that are copied for it.
constexpr std::int64_t batch_cells = 256;
constexpr std::int64_t batch_lines = 16;

/// Calls `visit(offset, count, numbers)` for batches of up to `most` cells that lie side by side in memory,
/// staying at the start of axis `skipped`. `numbers` has a row of `batch_cells` wave numbers for each axis.
/// A batch goes on past the end of a row of the tile, so that short rows still fill the vectors.
template <class Number, class Visit>
void each_batch(const Tile& tile, int skipped, std::int64_t most, Visit visit) {
  Number numbers[max_axes][batch_cells];
  std::int64_t first = 0;
  std::int64_t count = 0;
  const auto flush = [&] {
    if (count > 0) visit(first, count, numbers[0]);
    count = 0;
  };
  detail::each_run(tile, skipped,
                   [&](const Index& row, std::int64_t start, std::int64_t inner, std::int64_t cells) {
                     const std::int64_t stride = tile.strides[inner];
                     for (std::int64_t done = 0; done < cells;) {
                       const std::int64_t offset = start + done * stride;
                       if (count == most || offset != first + count) flush();
                       if (count == 0) first = offset;
                       const std::int64_t more = stride == 1 ? std::min(cells - done, most - count) : 1;
                       for (int axis = 0; axis < tile.axes; ++axis) {
                         const std::int64_t* own = tile.wave_numbers[axis];
                         if (axis == inner) {
                           std::copy_n(own + done, more, numbers[axis] + count);
                         } else {
                           std::fill_n(numbers[axis] + count, more, static_cast<Number>(own[row[axis]]));
                         }
                       }
                       count += more;
                       done += more;
                     }
                   });
  flush();
}

/// A loop that Numba compiled. Over cells, `extent` is the stride between fields; over lines, their length.
struct CompiledLoop {
  Address code;
  Address arguments;
  std::int64_t element_bytes;

  void operator()(void* values, std::int64_t extent, std::int64_t count, const void* numbers) const {
    using Function = int(void*, std::int64_t, std::int64_t, const void*, void*);
    if (reinterpret_cast<Function*>(code)(values, extent, count, numbers, pointer(arguments)) != 0) {
      throw std::runtime_error(
          "the compiled function raised an exception, whose message Numba drops; one cause is dividing a "
          "complex number by zero, as at the mean mode");
    }
  }

  std::byte* at(const Tile& tile, std::int64_t offset) const {
    return static_cast<std::byte*>(tile.values) + offset * element_bytes;
  }
};

template <class Number>
void run_on_cells(const CompiledLoop& loop, const Tile& tile) {
  each_batch<Number>(tile, -1, batch_cells,
                     [&](std::int64_t offset, std::int64_t count, const Number* numbers) {
                       loop(loop.at(tile, offset), tile.field_stride, count, numbers);
                     });
}

/// Numba vectorises only over arrays that it knows to be dense. Unless the tile is one such batch, the loop
/// gets copies of a few lines at a time.
void run_on_lines(const CompiledLoop& loop, const Tile& tile) {
  const std::int64_t length = tile.shape[tile.line_axis];
  const std::int64_t stride = tile.strides[tile.line_axis];
  const std::int64_t cells =
      std::reduce(tile.shape, tile.shape + tile.axes, std::int64_t{1}, std::multiplies());
  const bool dense =
      stride <= batch_cells && length * stride == cells && (tile.fields == 1 || tile.field_stride == cells);
  thread_local std::vector<std::byte> copy;
  const auto run = [&](std::int64_t offset, std::int64_t count, const double* numbers) {
    if (dense && count == stride) return loop(loop.at(tile, offset), length, count, numbers);
    const std::int64_t bytes = count * loop.element_bytes;
    copy.resize(std::max<std::size_t>(copy.size(), tile.fields * length * bytes));
    const auto each_row = [&](auto move) {
      std::byte* copied = copy.data();
      for (int field = 0; field < tile.fields; ++field) {
        for (std::int64_t i = 0; i < length; ++i) {
          move(loop.at(tile, offset + field * tile.field_stride + i * stride), copied);
          copied += bytes;
        }
      }
    };
    each_row([&](const std::byte* row, std::byte* copied) { std::memcpy(copied, row, bytes); });
    loop(copy.data(), length, count, numbers);
    each_row([&](std::byte* row, const std::byte* copied) { std::memcpy(row, copied, bytes); });
  };
  each_batch<double>(tile, tile.line_axis, dense ? batch_cells : batch_lines, run);
}

void run_in_python(nb::handle function, const Tile& tile) {
  call_back([&] {
    List shape{tile.fields};
    List strides{tile.field_stride};
    std::vector<Address> numbers;
    for (int axis = 0; axis < tile.axes; ++axis) {
      shape.push_back(tile.shape[axis]);
      strides.push_back(tile.strides[axis]);
      numbers.push_back(address_of(tile.wave_numbers[axis]));
    }
    return function(address_of(tile.values), shape, strides, numbers);
  });
}

template <auto run, bool pointwise>
HeldOperator compiled(Address code, Address arguments, std::int64_t element_bytes) {
  const CompiledLoop loop{code, arguments, element_bytes};
  return {.function = [loop](const Tile& tile) { run(loop, tile); }, .pointwise = pointwise};
}

}  // namespace

Operator HeldOperator::erased() {
  const auto call = [](const Tile* tile, void* own) { static_cast<HeldOperator*>(own)->function(*tile); };
  return {form, call, this, nullptr, expression.c_str(), multipliers, pointwise};
}

void bind_operators(nb::module_& m) {
  m.attr("batch_cells") = batch_cells;
  nb::class_<HeldOperator>(m, "Operator")
      .def(nb::init<>())
      .def_static(
          "python",
          [](nb::handle function) {
            return HeldOperator{.function = [function](const Tile& tile) { run_in_python(function, tile); }};
          })
      .def_static(
          "c",
          [](Address code, Address context) {
            repencil_operator op{sizeof op, reinterpret_cast<decltype(op.function)>(code), pointer(context)};
            return HeldOperator{
                .function = [op](const Tile& tile) mutable { detail::run_c_function(&tile, &op); }};
          })
      .def_static("on_modes", compiled<run_on_cells<double>, true>)
      .def_static("on_cells", compiled<run_on_cells<std::int64_t>, true>)
      .def_static("on_lines", compiled<run_on_lines, false>)
      .def_static("expression",
                  [](const std::string& source) {
                    return HeldOperator{.form = Operator::Form::expression, .expression = source};
                  })
      .def_static("multipliers", [](const std::vector<std::tuple<Address, Element, List>>& given) {
        HeldOperator op{.form = Operator::Form::multipliers};
        for (const auto& [first, element, strides] : given)
          op.multipliers.emplace_back(pointer(first), element, strides);
        return op;
      });
}

}  // namespace repencil::python
