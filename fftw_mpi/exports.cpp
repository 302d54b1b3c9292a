// Gives the functions of the two -inl files FFTW's names, for each precision and language.
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <vector>

#include "blocks.hpp"
#include "message.hpp"
#include "next.hpp"
#include "plan.hpp"
#include "wisdom.hpp"

namespace repencil::fftw_mpi {
namespace {

template <class T>
std::vector<T> list_of(int count, const T* values) {
  return {values, values + std::max(count, 0)};
}

/// Stores the ranges where the caller wants them, and returns alloc_local.
ptrdiff_t hand_out(const LocalSize& size, ptrdiff_t* in_count, ptrdiff_t* in_start, ptrdiff_t* out_count,
                   ptrdiff_t* out_start) {
  *in_count = size.in.count;
  *in_start = size.in.start;
  *out_count = size.out.count;
  *out_start = size.out.start;
  return size.elements;
}

/// The real parts of a split array, which for an MPI plan must alternate with the imaginary ones.
template <class Real>
Real* interleaved(Real* real, Real* imaginary) {
  if (real != nullptr && imaginary != real + 1) stop("an MPI plan cannot execute on split arrays");
  return real;
}

}  // namespace

#define SERIAL(name) fftw_##name
#define LEGACY(name) dfftw_##name
namespace in_double {
using Real = double;
constexpr Precision precision = Precision::float64;
#include "serial-inl.hpp"

namespace for_c {
using Comm = MPI_Comm;
MPI_Comm to_c(Comm comm) { return comm; }
#define WITH_COMM(name) fftw_mpi_##name
#include "distributed-inl.hpp"
}
namespace for_fortran {
using Comm = MPI_Fint;
MPI_Comm to_c(Comm comm) { return MPI_Comm_f2c(comm); }
#define WITH_COMM(name) fftw_mpi_##name##_f03
#include "distributed-inl.hpp"
}
}

#define SERIAL(name) fftwf_##name
#define LEGACY(name) sfftw_##name
namespace in_float {
using Real = float;
constexpr Precision precision = Precision::float32;
#include "serial-inl.hpp"

namespace for_c {
using in_double::for_c::Comm, in_double::for_c::to_c;
#define WITH_COMM(name) fftwf_mpi_##name
#include "distributed-inl.hpp"
}
namespace for_fortran {
using in_double::for_fortran::Comm, in_double::for_fortran::to_c;
#define WITH_COMM(name) fftwf_mpi_##name##_f03
#include "distributed-inl.hpp"
}
}

}  // namespace repencil::fftw_mpi
