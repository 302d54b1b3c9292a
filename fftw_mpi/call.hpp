// The arguments of a call to one of FFTW's MPI planners, and the constants of its interface.
#pragma once

#include <cstddef>
#include <vector>

namespace repencil::fftw_mpi {

using std::ptrdiff_t;

inline constexpr int forward_sign = -1;
inline constexpr int backward_sign = 1;
inline constexpr ptrdiff_t default_block = 0;

enum Flag : unsigned {
  exhaustive = 1U << 3,
  patient = 1U << 5,
  estimate = 1U << 6,
  wisdom_only = 1U << 21,
  scrambled_in = 1U << 27,
  scrambled_out = 1U << 28,
  transposed_in = 1U << 29,
  transposed_out = 1U << 30,
  scrambled = scrambled_in | scrambled_out,
  transposed = transposed_in | transposed_out,
};

enum class Precision { float64, float32 };

struct Call {
  enum class Type { dft, r2c, c2r, r2r, transpose };

  Precision precision;
  Type type;
  std::vector<ptrdiff_t> lengths;  ///< Of the real array for r2c and c2r, without its padding.
  ptrdiff_t howmany;
  ptrdiff_t in_block;
  ptrdiff_t out_block;
  unsigned flags;
  int sign = forward_sign;      ///< Only for dft.
  std::vector<int> kinds = {};  ///< Only for r2r: FFTW's number for each axis.

  bool has(unsigned any_of) const { return (flags & any_of) != 0; }
  bool is_real_dft() const { return type == Type::r2c || type == Type::c2r; }
};

}  // namespace repencil::fftw_mpi
