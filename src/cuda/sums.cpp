// Turns sums along axes into a launch of their kernel.
#include <bit>

#include "cuda/launch.hpp"

namespace repencil::core::gpu {
namespace {

/// How many threads share one sum: a warp along a row, and more while there are too few to fill a GPU.
Long lanes_for(const Summation& sum) {
  constexpr Long warp = 32;
  constexpr Long enough_threads = 1 << 17;
  // Across rows, a block still reads a few neighbouring elements of each.
  const Long most = sum.is_along_rows() ? copy_threads : copy_threads / 4;
  Long lanes = 1;
  while (lanes < std::min<Long>(most, sum.summed[0].extent) &&
         (lanes * sum.cells() < enough_threads || (sum.is_along_rows() && lanes < warp)))
    lanes *= 2;
  return lanes;
}

}  // namespace

Launch sum_launch(const std::vector<Summation>& sums, const Datatype& element) {
  const int width = static_cast<int>(element.bytes) / number_bytes_of(element);
  const int integer = bits8 + std::countr_zero<unsigned>(number_bytes_of(element));
  const int floating = is_single(element) ? float32 : float64;
  Launch launch{.spec = {.routine = sum_routine,
                         .arithmetic = is_floating(element) ? floating : integer,
                         .width = width,
                         .threads = copy_threads,
                         .resident = 4},
                .arguments = {.count = std::ssize(sums)},
                .shared_bytes = copy_threads * width * static_cast<int>(sizeof(double))};
  std::vector<Move> moves;
  for (const Summation& sum : sums) {
    Move& move =
        moves.emplace_back(Move{.first_block = launch.blocks,
                                .shift = std::countr_zero<std::uint64_t>(copy_threads / lanes_for(sum)),
                                .transposes = sum.is_along_rows(),
                                .from = {launch.slot(sum.from_buffer), sum.from_offset * element.bytes},
                                .to = {launch.slot(sum.to_buffer), sum.to_offset * element.bytes}});
    std::vector<Summation::Loop> loops = sum.summed;
    if (loops.size() == 1) loops.emplace_back();
    loops.insert(loops.end(), sum.kept.begin(), sum.kept.end());
    loops.resize(max_dims);
    for (int dim = 0; dim < max_dims; ++dim) {
      move.extents[dim] = loops[dim].extent;
      move.from.strides[dim] = loops[dim].from * element.bytes;
      move.to.strides[dim] = loops[dim].to * element.bytes;
    }
    launch.blocks += divide_up(sum.cells(), Long{1} << move.shift);
  }
  launch.add_table(moves);
  return launch;
}

}  // namespace repencil::core::gpu
