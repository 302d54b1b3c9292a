// Readies a half spectrum for cuFFT's C2R, whose result is undefined unless the spectrum is that of a real
// field.
//
// SciPy drops the imaginary parts of the first and the Nyquist mode after the other axes' inverse transforms.
// That equals replacing each of those two planes by the mean of itself and its conjugate mirror image.
#pragma once

#include "cuda/kernels/line.hpp"

namespace repencil::core::gpu {

/// A thread for each line along the real axis. Of a line and its mirror image, the first serves both.
template <class Real>
REPENCIL_INLINE void make_hermitian(const Call& call) {
  const Long number = static_cast<Long>(call.block) * spec.threads + call.thread;
  if (number >= call.arguments.count) return;
  const Cell cell(call, number);
  Cell mirror(call, number);
  Long distance = 0;  // Along the slowest dimension in which they differ.
#pragma unroll
  for (int dim = 0; dim < spec.dims; ++dim) {
    if ((spec.transformed >> dim) % 2 == 1 && cell.at[dim] > 0)
      mirror.at[dim] = call.arguments.extents[dim] - cell.at[dim];
    if (mirror.at[dim] != cell.at[dim]) distance = mirror.at[dim] - cell.at[dim];
  }
  if (distance < 0) return;
  for (int plane = 0; plane < spec.planes; ++plane) {
    const int point = plane * static_cast<int>(call.arguments.sides[source].entries - 1);
    auto& own = *reinterpret_cast<Complex<Real>*>(Line<Real, source>(call, cell).address(point));
    auto& other = *reinterpret_cast<Complex<Real>*>(Line<Real, source>(call, mirror).address(point));
    const Complex<Real> mean =
        distance == 0 ? Complex<Real>(own.re) : own * Real(0.5) + conj(other) * Real(0.5);
    other = conj(mean);
    own = mean;
  }
}

}  // namespace repencil::core::gpu
