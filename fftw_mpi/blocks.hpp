// FFTW's block distribution, and the room that it asks for. What its manual leaves open was found by running
// it.
#pragma once

#include <mpi.h>

#include <span>

#include "call.hpp"

namespace repencil::fftw_mpi {

/// This rank's place in a communicator.
struct Place {
  explicit Place(MPI_Comm comm);

  int rank = 0;
  int ranks = 1;
};

/// A rank's indices along an axis. An empty range starts at 0.
struct Range {
  ptrdiff_t count = 0;
  ptrdiff_t start = 0;
};

/// `block`, or for `default_block` the least that covers `length`.
ptrdiff_t block_size(ptrdiff_t length, ptrdiff_t block, Place place);
Range own_range(ptrdiff_t length, ptrdiff_t block, Place place);

/// FFTW leaves a line of any other length whole on rank 0.
bool is_composite(ptrdiff_t length);

struct Blocks {
  ptrdiff_t in = default_block;
  ptrdiff_t out = default_block;
};

/// Those of a complex 1-D transform. FFTW heeds the `given` ones only if each rank can have a line of its
/// own.
Blocks line_blocks(ptrdiff_t length, ptrdiff_t howmany, Blocks given, int sign, unsigned flags, Place place);

struct LocalSize {
  ptrdiff_t elements = 0;  ///< FFTW's alloc_local.
  Range in;
  Range out;  ///< With several axes, along the second.
};

LocalSize local_size(std::span<const ptrdiff_t> lengths, ptrdiff_t howmany, Blocks blocks, Place place);
LocalSize line_local_size(ptrdiff_t length, ptrdiff_t howmany, Blocks given, int sign, unsigned flags,
                          Place place);

}  // namespace repencil::fftw_mpi
