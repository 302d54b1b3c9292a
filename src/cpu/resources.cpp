#include "cpu/resources.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "device/host_memory.hpp"
#include "geometry/box.hpp"

namespace repencil::core {

CpuResources::CpuResources(const Options& options)
    : kernels_(available_kernels(options.simd)), workers_(options.threads.value_or(1)), engine_(options) {}

Line& CpuResources::line(const AxisTransform& transform, const Datatype& field, bool paired,
                         std::int64_t available, std::int64_t strip_bytes, std::int64_t least_row_bytes,
                         bool is_contiguous) {
  const bool real_rows = transform.kind != Kind::fft && !paired;
  const bool single = is_single(field);
  const auto of_precision = [&](const Kernels* kernels) {
    return single ? &kernels->single : &kernels->twice;
  };
  const bool lengthwise =
      is_contiguous && !real_rows && suits_lengthwise(transform, *of_precision(&widest()), engine_);
  const std::int64_t entry_bytes = transform.kind == Kind::fft ? field.bytes : 2 * field.bytes;
  const auto granule_of = [&](const Kernels* kernels) {
    return kernels->vector_bytes * (real_rows ? 2 : 1) / entry_bytes;
  };
  // A few long lines would leave wide vectors, and the scratch, mostly empty.
  constexpr std::int64_t long_line = 1 << 12;
  const Kernels* kernels = kernels_.front();
  for (const Kernels* narrower : kernels_) {
    if (transform.length > long_line && !lengthwise && granule_of(narrower) >= available) kernels = narrower;
  }
  const LineKernels& line_kernels = *of_precision(kernels);

  AxisTransform key = transform;
  key.axis = 0;
  std::shared_ptr<const LineProgram>& program = programs_[{key, paired, lengthwise, kernels}];
  if (!program) {
    LinePlan line_plan = line_plan_of(transform);
    std::array counts{transform.inputs(), transform.outputs()};
    if (paired) {
      (transform.inverse ? line_plan.unpack : line_plan.pack).clear();
      counts[transform.inverse ? 1 : 0] /= 2;
    }
    program = std::make_shared<LineProgram>(
        lower(line_plan, counts[0], counts[1], line_kernels, single, engine_, lengthwise));
  }

  if (lengthwise) {
    const std::int64_t lane_bytes = round_up(program->row_entries * entry_bytes, kernels->vector_bytes);
    // A strip should fit level 1, but a few lines must share the cost of reading the constants.
    const std::int64_t line_bytes = program->scratch_rows * lane_bytes;
    const std::int64_t most = std::max<std::int64_t>((16 << 10) / line_bytes, line_bytes < 256 << 10 ? 3 : 1);
    const std::int64_t lanes = divide_up(available, divide_up(available, most));
    return keep({kernels, program, entry_bytes, lane_bytes, 1, 1, lanes, lanes});
  }
  const std::int64_t lane_bytes = entry_bytes;
  const std::int64_t granule = granule_of(kernels);
  // Butterflies come back to each cache line of a contiguous line, so they take few of those at a time.
  const bool gathers = is_contiguous && line_kernels.takes_spacing && program->input.walks &&
                       program->output.walks && program->input.count <= 128;
  const std::int64_t row_bytes = gathers
                                     ? std::max<std::int64_t>((16 << 10) / program->input.count, cache_line)
                                     : std::max(strip_bytes / program->scratch_rows, least_row_bytes);
  const std::int64_t most = std::clamp(row_bytes / lane_bytes, granule, max_lanes / 2);
  // Strips of equal width, each a whole number of cache lines where they are that wide, or of runs of
  // twiddles.
  const std::int64_t unit =
      transform.twiddles.axis >= 0
          ? twiddle_run_bytes / lane_bytes
          : std::max(granule, std::min(most, cache_line / field.bytes) / granule * granule);
  const std::int64_t whole = std::max(available / granule * granule, granule);
  const std::int64_t strips = std::max<std::int64_t>((whole + most / 2) / most, 1);
  const std::int64_t lanes = std::min(round_up(divide_up(whole, strips), unit), round_up(available, granule));
  const std::int64_t room = lanes + (available % granule != 0 && available > lanes ? granule : 0);
  return keep({kernels, program, entry_bytes, lane_bytes, kernels->vector_bytes / lane_bytes, granule, lanes,
               room, line_kernels.takes_spacing, gathers});
}

Line& CpuResources::keep(const Line& line) {
  return lines_.try_emplace({line.program.get(), line.lane_bytes, line.lanes, line.room, line.gathers}, line)
      .first->second;
}

void CpuResources::reserve(const TileBytes& tile_bytes, std::size_t pieces) {
  for (std::size_t i = 0; i < tile_bytes.size(); ++i)
    wanted_bytes_[i] = std::max(wanted_bytes_[i], round_up(tile_bytes[i], cache_line));
  pieces_ = std::max(pieces_, pieces);
}

std::int64_t CpuResources::finish(std::int64_t most) {
  std::int64_t zero_bytes = 0;
  std::int64_t row_bytes = 0;
  std::int64_t table_bytes = engine_.bytes();
  for (const auto& [key, program] : programs_) table_bytes += program->bytes();
  for (const auto& [key, line] : lines_) {
    zero_bytes = std::max(zero_bytes, round_up(line.row_bytes(), cache_line));
    row_bytes = std::max(row_bytes, round_up(line.scratch_bytes(), cache_line));
    table_bytes += threads() * line.table_bytes();
  }
  const TileBytes wanted = std::exchange(wanted_bytes_, tile_bytes_);
  const std::int64_t worker_bytes = std::reduce(wanted.begin(), wanted.end(), row_bytes);
  const std::int64_t bytes = zero_bytes + worker_bytes * threads();
  const auto is_new = [](const auto& entry) { return entry.second.tables.empty(); };
  if (bytes + table_bytes > most) {
    std::erase_if(lines_, is_new);
    std::erase_if(programs_, [](const auto& entry) { return entry.second.use_count() == 1; });
    return bytes + table_bytes;
  }
  for (Worker& worker : workers_) {
    for (auto& pieces : worker.pieces) pieces.reserve(pieces_);
    worker.pipeline.prepare(static_cast<int>(&worker - workers_.data()), pieces_);
  }
  if (wanted == tile_bytes_ && std::ranges::none_of(lines_, is_new)) return bytes + table_bytes;

  // What can throw comes first, so that earlier kernels stay usable.
  const Memory memory = allocate_host(bytes);
  const auto scratch_of = [&](int thread) { return bytes_of(memory) + zero_bytes + thread * worker_bytes; };
  std::vector<std::vector<Line::Table>> tables;
  for (const auto& [key, line] : lines_) {
    tables.emplace_back();
    for (int thread = 0; thread < threads(); ++thread)
      tables.back().push_back(line.table_at(scratch_of(thread), bytes_of(memory)));
  }
  auto next = tables.begin();
  for (auto& [key, line] : lines_) line.tables = std::move(*next++);
  for (int thread = 0; thread < threads(); ++thread) {
    std::byte* place = scratch_of(thread) + row_bytes;
    for (std::size_t i = 0; i < wanted.size(); place += wanted[i++]) workers_[thread].tiles[i] = place;
  }
  memory_ = memory;
  wanted_bytes_ = tile_bytes_ = wanted;
  return bytes + table_bytes;
}

}  // namespace repencil::core
