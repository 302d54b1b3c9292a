// Loads and stores the entries of one line, wherever its pieces lie, through the tables of its line plan.
#pragma once

#include "cuda/kernels/arguments.hpp"
#include "cuda/kernels/complex.hpp"

namespace repencil::core::gpu {

/// A line's place in the box of lines.
struct Cell {
  Long at[max_dims];

  REPENCIL_INLINE Cell(const Call& call, Long number) {
#pragma unroll
    for (int dim = 0; dim < spec.dims; ++dim) {
      const Long extent = call.arguments.extents[dim];
      const Long rest = dim + 1 == spec.dims ? 0
                        : spec.wide          ? number / extent
                                             : static_cast<unsigned>(number) / static_cast<unsigned>(extent);
      at[dim] = spec.wide ? number - rest * extent : static_cast<unsigned>(number - rest * extent);
      number = rest;
    }
  }
};

struct alignas(8) IndexPair {
  int first, second;
};

template <class Real, int name>
class Line {
  using Value = Complex<Real>;

 public:
  REPENCIL_INLINE Line(const Call& call, const Cell& cell)
      : call_(call), side_(call.arguments.sides[name]), cell_(cell) {
    if (!spec.sides[name].pieces) start_ = start_in(side_.only);
#pragma unroll
    for (int dim = 0; dim < spec.dims; ++dim) {
      if (spec.sides[name].pieces && side_.slabs[dim] >= 0)
        grid_cell_ += call.table<int>(side_.slabs[dim])[cell.at[dim]];
    }
  }

  REPENCIL_INLINE Real* address(int point) const {
    if (!spec.sides[name].pieces) return reinterpret_cast<Real*>(start_ + point * side_.only.step);
    const int owner = call_.table<int>(side_.owners)[grid_cell_ + call_.table<int>(side_.steps)[point]];
    const Record& record = *call_.table<Record>(side_.records + owner);
    return reinterpret_cast<Real*>(start_in(record) + point * record.step);
  }

  REPENCIL_INLINE Value load(int entry) const {
    if (spec.sides[name].pairing == unpaired) {
      const Real* at = address(entry);
      return twiddled(entry, spec.aligned ? *reinterpret_cast<const Value*>(at) : Value(at[0], at[1]));
    }
    const IndexPair pair = call_.table<IndexPair>(side_.pairs)[entry];
    return weighted(entry, {pair.first < 0 ? 0 : *address(pair.first),  //
                            pair.second < 0 ? 0 : *address(pair.second)});
  }

  /// Row `row` of the mix of the entries that `read` gives.
  template <class Read>
  REPENCIL_INLINE Value mixed(int row, Read read) const {
    if (spec.sides[name].terms == 0) return read(row);
    if (spec.sides[name].is_half_spectrum) return blended(row, read);
    const IndexPair pair = call_.table<IndexPair>(side_.indices)[row];
    const Value* columns = call_.table<Value>(side_.columns) + row;
    Value sum = 0;
#pragma unroll
    for (int term = 0; term < spec.sides[name].terms; ++term) {
      const int index = term == 0 ? pair.first : pair.second;
      const Value z = index < 0 ? 0 : read(index);
      sum = sum + columns[2 * term * side_.rows] * z.re + columns[(2 * term + 1) * side_.rows] * z.im;
    }
    return sum;
  }

  /// Stores one entry, or `by_output` one real, of what the mix makes of the results that `read` gives.
  template <class Read>
  REPENCIL_INLINE void store(int entry, Read read) const {
    if (spec.sides[name].pairing == by_output) {
      const int half = call_.table<int>(side_.pairs)[entry];
      const Value z = read(half / 2);
      const Real weight = spec.sides[name].weighted ? call_.table<Real>(side_.weights)[entry] : 1;
      *address(entry) = weight * (half % 2 == 0 ? z.re : z.im);
      return;
    }
    const Value value = twiddled(entry, weighted(entry, mixed(entry, read)));
    if (spec.sides[name].pairing == by_entry) {
      const IndexPair pair = call_.table<IndexPair>(side_.pairs)[entry];
      if (pair.first >= 0) *address(pair.first) = value.re;
      if (pair.second >= 0) *address(pair.second) = value.im;
    } else if (Real* at = address(entry); spec.aligned) {
      *reinterpret_cast<Value*>(at) = value;
    } else {
      at[0] = value.re;
      at[1] = value.im;
    }
  }

 private:
  /// A row of a half spectrum, or on the way back of the complex line of half the length, is a weighted mean
  /// of the other's entry and the conjugate of its mirror image.
  template <class Read>
  REPENCIL_INLINE Value blended(int row, Read read) const {
    const bool is_end = row == 0 || row == spec.length;
    const bool wraps = is_end && name == destination;
    Value own = read(wraps ? 0 : row);
    Value mirror = conj(read(wraps ? 0 : spec.length - row));
    if (is_end && name == source) own.im = mirror.im = 0;
    return mirror + call_.table<Value>(side_.columns)[row] * (own - mirror);
  }

  REPENCIL_INLINE char* start_in(const Record& record) const {
    Long offset = record.offset;
#pragma unroll
    for (int dim = 0; dim < spec.dims; ++dim) offset += cell_.at[dim] * record.strides[dim];
    return call_.buffers[record.buffer] + offset;
  }

  REPENCIL_INLINE Value weighted(int entry, Value value) const {
    if (!spec.sides[name].weighted) return value;
    const Value weights = call_.table<Value>(side_.weights)[entry];
    return {value.re * weights.re, value.im * weights.im};
  }

  REPENCIL_INLINE Value twiddled(int entry, Value value) const {
    if (!spec.sides[name].twiddled) return value;
    const Arguments& arguments = call_.arguments;
    const int dim = spec.sides[name].column_dim;
    const Long power = entry * (arguments.first_column + (dim < 0 ? 0 : cell_.at[dim]));
    const Long fine = Long{1} << arguments.root_shift;
    const Value* roots = call_.table<Value>(arguments.roots);
    const Value coarse = roots[fine + (power >> arguments.root_shift)];
    return value * (coarse + coarse * roots[power & (fine - 1)]);
  }

  const Call& call_;
  const Side& side_;
  const Cell& cell_;
  char* start_ = nullptr;
  int grid_cell_ = 0;
};

/// Runs one side of a line plan around cuFFT, with a thread for each entry.
template <class Real>
REPENCIL_INLINE void run_line_plan(const Call& call) {
  const Long lines = call.arguments.count;
  const Long entries = call.arguments.sides[destination].entries;
  const Long number = static_cast<Long>(call.block) * spec.threads + call.thread;
  if (number >= lines * entries) return;
  const bool across = spec.sides[destination].across;
  const Cell cell(call, across ? number % lines : number / entries);
  const Line<Real, source> in(call, cell);
  Line<Real, destination>(call, cell).store(across ? number / lines : number % entries, [&](int row) {
    return in.mixed(row, [&](int entry) { return in.load(entry); }) * static_cast<Real>(call.arguments.scale);
  });
}

}  // namespace repencil::core::gpu
