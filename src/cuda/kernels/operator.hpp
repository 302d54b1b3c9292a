// An operator: a multiplier array, or the caller's expression.
#pragma once

#include "cuda/kernels/line.hpp"

namespace repencil::core::gpu {

/// As repencil::Mode, but in the plan's precision.
template <class Real>
struct WaveNumbers {
  Long numbers[max_dims];

  Real operator[](int axis) const { return static_cast<Real>(numbers[axis]); }
  REPENCIL_INLINE Real norm2() const {
    Real sum = 0;
#pragma unroll
    for (int axis = 0; axis < spec.axes; ++axis) {
      if ((spec.transformed >> axis) % 2 == 1) sum += (*this)[axis] * (*this)[axis];
    }
    return sum;
  }
};

/// As repencil::Strided.
template <class T>
struct Values {
  char* first;
  Long count;
  Long step;

  Long size() const { return count; }
  T& operator[](Long i) const { return *reinterpret_cast<T*>(first + i * step); }
};

/// Defined after this header, around the caller's text.
template <class Real, class T>
REPENCIL_INLINE void expression(const WaveNumbers<Real>& k, int field, T& value, Values<T> values);

template <class Real, class T>
REPENCIL_INLINE void operate(const Call& call, const Cell& cell, int point, T& value, Values<T> values = {}) {
  if (spec.form == by_real) {
    value *= *Line<Real, factors>(call, cell).address(point);
  } else if (spec.form == by_complex) {
    if constexpr (sizeof(T) > sizeof(Real)) value *= Line<Real, factors>(call, cell).load(point);
  } else {
    WaveNumbers<Real> k = {};
#pragma unroll
    for (int axis = 0; axis <= spec.axes; ++axis) {
      const int dim = spec.dim_of[axis];
      const Long index = call.arguments.lower[axis] + (dim >= 0 ? cell.at[dim] : dim == -1 ? point : 0);
      const Long period = call.arguments.periods[axis];
      k.numbers[axis] = 2 * index >= period ? index - period : index;
    }
    expression(k, static_cast<int>(k.numbers[spec.axes]), value, values);
  }
}

/// For an operator that rides in no transform: a thread for each value, or for each line of `values`.
template <class Real, class T>
REPENCIL_INLINE void run_operator(const Call& call) {
  const Long number = static_cast<Long>(call.block) * spec.threads + call.thread;
  if (number >= call.arguments.count) return;
  const Cell cell(call, number);
  const Side& side = call.arguments.sides[source];
  char* first = reinterpret_cast<char*>(Line<Real, source>(call, cell).address(0));
  const Values<T> values{first, side.entries, side.only.step};
  const auto scale_by = [&](double scale) {
    for (Long i = 0; spec.scales && scale != 1 && i < values.size(); ++i)
      values[i] *= static_cast<Real>(scale);
  };
  for (Long i = 0; spec.zeroes && i < values.size(); ++i) {
    const int dim = spec.dim_of[spec.axes];
    if ((dim >= 0 ? cell.at[dim] : i) >= call.arguments.inputs) values[i] = 0;
  }
  scale_by(call.arguments.turn_scale);
  operate<Real>(call, cell, 0, values[0], values);
  scale_by(call.arguments.scale);
}

}  // namespace repencil::core::gpu
