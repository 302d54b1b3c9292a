#include "blocks.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

namespace repencil::fftw_mpi {
namespace {

ptrdiff_t divide_up(ptrdiff_t a, ptrdiff_t b) { return (a + b - 1) / b; }

/// The least divisor that is at least the square root, rounded down.
ptrdiff_t middle_divisor(ptrdiff_t length) {
  const auto root = static_cast<ptrdiff_t>(std::sqrt(length));
  ptrdiff_t lower = root;
  while (length % lower != 0) --lower;
  return lower == root ? root : length / lower;
}

/// FFTW sees a line as a matrix. In natural order, ranks hold whole columns going in and whole rows coming
/// out.
Blocks natural_blocks(ptrdiff_t length, int sign, Place place) {
  const bool is_even = length % place.ranks == 0 && length / place.ranks >= place.ranks;
  ptrdiff_t rows = is_even ? length / place.ranks : middle_divisor(length);
  ptrdiff_t columns = length / rows;
  if (sign == backward_sign) std::swap(rows, columns);
  return {rows * divide_up(columns, place.ranks), columns * divide_up(rows, place.ranks)};
}

/// With enough lines, FFTW deals them out whole and does not factor them.
bool deals_out_lines(ptrdiff_t howmany, unsigned flags, Place place) {
  return howmany >= place.ranks && (flags & (scrambled | transposed)) == 0;
}

/// The tuples that this rank holds when `lines` of that length, of single numbers, are dealt out.
ptrdiff_t room_for_lines(ptrdiff_t length, ptrdiff_t lines, ptrdiff_t howmany, Place place) {
  return howmany > 0 ? divide_up(length * own_range(lines, default_block, place).count, howmany) : 0;
}

}  // namespace

Place::Place(MPI_Comm comm) {
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &ranks);
}

ptrdiff_t block_size(ptrdiff_t length, ptrdiff_t block, Place place) {
  return block == default_block ? divide_up(length, place.ranks) : std::min(block, length);
}

Range own_range(ptrdiff_t length, ptrdiff_t block, Place place) {
  block = block_size(length, block, place);
  const ptrdiff_t start = block * place.rank;
  return block > 0 && start < length ? Range{std::min(block, length - start), start} : Range{};
}

bool is_composite(ptrdiff_t length) { return length >= 4 && middle_divisor(length) < length; }

Blocks line_blocks(ptrdiff_t length, ptrdiff_t howmany, Blocks given, int sign, unsigned flags, Place place) {
  if (!is_composite(length)) return {length, length};
  if (deals_out_lines(howmany, flags, place)) return given;
  const Blocks natural = natural_blocks(length, sign, place);
  return {(flags & scrambled_in) != 0 ? natural.out : natural.in,
          (flags & scrambled_out) != 0 ? natural.in : natural.out};
}

LocalSize line_local_size(ptrdiff_t length, ptrdiff_t howmany, Blocks given, int sign, unsigned flags,
                          Place place) {
  const Blocks blocks = line_blocks(length, howmany, given, sign, flags, place);
  const Range in = own_range(length, blocks.in, place);
  const Range out = own_range(length, blocks.out, place);
  ptrdiff_t tuples = std::max({ptrdiff_t{1}, in.count, out.count});
  if (deals_out_lines(howmany, flags, place)) {
    tuples = std::max(tuples, room_for_lines(length, howmany, howmany, place));
  } else if (is_composite(length)) {
    const Blocks natural = natural_blocks(length, sign, place);
    if ((flags & scrambled_in) == 0) tuples = std::max(tuples, natural.out);
    if ((flags & scrambled_out) == 0) tuples = std::max(tuples, natural.in);
  }
  return {tuples * howmany, in, out};
}

LocalSize local_size(std::span<const ptrdiff_t> lengths, ptrdiff_t howmany, Blocks blocks, Place place) {
  if (lengths.empty()) return {howmany, {1, 0}, {1, 0}};
  const ptrdiff_t n0 = lengths[0];
  if (lengths.size() == 1)
    return line_local_size(n0, howmany, {blocks.in, blocks.in}, forward_sign, 0, place);
  const Range rows = own_range(n0, blocks.in, place);
  const ptrdiff_t n1 = lengths[1];
  const ptrdiff_t rest = std::reduce(lengths.begin() + 2, lengths.end(), ptrdiff_t{1}, std::multiplies());
  // A block that holds the whole second axis stands for an output that is not transposed.
  const bool transposes = blocks.out < n1;
  const Range columns = own_range(n1, transposes ? blocks.out : default_block, place);
  const bool cuts_input = block_size(n0, blocks.in, place) < n0;
  const bool cuts_output = transposes ? block_size(n1, blocks.out, place) < n1 : cuts_input;

  ptrdiff_t tuples = std::max(ptrdiff_t{1}, rows.count * n1 * rest);
  if (transposes || cuts_input) tuples = std::max(tuples, columns.count * n0 * rest);
  if (cuts_input && cuts_output) {
    tuples = std::max({tuples, room_for_lines(n0, n1 * rest * howmany, howmany, place),
                       room_for_lines(n1, n0 * rest * howmany, howmany, place)});
  }
  return {tuples * howmany, rows, transposes ? columns : Range{rows.count > 0 ? n1 : 0, 0}};
}

}  // namespace repencil::fftw_mpi
