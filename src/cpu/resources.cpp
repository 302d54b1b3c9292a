#include "cpu/resources.hpp"

#include <algorithm>

#include "device/host_memory.hpp"
#include "geometry/box.hpp"

namespace repencil::core {

CpuResources::CpuResources(const Options& options)
    : kernels_(available_kernels(options.simd)), workers_(options.threads.value_or(1)), engine_(options) {}

Line& CpuResources::line(const AxisTransform& transform, const Datatype& field, bool paired,
                         std::int64_t available, std::int64_t strip_bytes, std::int64_t least_row_bytes) {
  const bool real_rows = transform.kind != Kind::fft && !paired;
  const std::int64_t lane_bytes = transform.kind == Kind::fft ? field.bytes : 2 * field.bytes;
  const auto granule_of = [&](const Kernels* kernels) {
    return kernels->vector_bytes * (real_rows ? 2 : 1) / lane_bytes;
  };
  // A few long lines would leave wide vectors, and the scratch, mostly empty.
  constexpr std::int64_t long_line = 1 << 12;
  const Kernels* kernels = kernels_.front();
  for (const Kernels* narrower : kernels_) {
    if (transform.length > long_line && granule_of(narrower) >= available) kernels = narrower;
  }

  AxisTransform key = transform;
  key.axis = 0;
  std::shared_ptr<const LineProgram>& program = programs_[{key, paired, kernels}];
  if (!program) {
    LinePlan line_plan = line_plan_of(transform);
    std::array counts{transform.inputs(), transform.outputs()};
    if (paired) {
      (transform.inverse ? line_plan.unpack : line_plan.pack).clear();
      counts[transform.inverse ? 1 : 0] /= 2;
    }
    const bool single = is_single(field);
    program = std::make_shared<LineProgram>(
        lower(line_plan, counts[0], counts[1], single ? kernels->single : kernels->twice, single, engine_));
  }

  const std::int64_t granule = granule_of(kernels);
  const std::int64_t row_bytes = std::max(strip_bytes / program->scratch_rows, least_row_bytes);
  const std::int64_t most = std::clamp(row_bytes / lane_bytes, granule, max_lanes / 2);
  // Strips of equal width, each a whole number of cache lines where they are that wide.
  const std::int64_t unit = std::max(granule, std::min(most, cache_line / field.bytes) / granule * granule);
  const std::int64_t whole = std::max(available / granule * granule, granule);
  const std::int64_t strips = std::max<std::int64_t>((whole + most / 2) / most, 1);
  const std::int64_t lanes = std::min(round_up(divide_up(whole, strips), unit), round_up(available, granule));
  const Line line{kernels, program, lane_bytes, granule, lanes};
  return lines_.try_emplace({program.get(), lane_bytes, lanes}, line).first->second;
}

void CpuResources::reserve(std::array<std::int64_t, 2> tile_bytes, std::size_t pieces) {
  for (int i = 0; i < 2; ++i) tile_bytes_[i] = std::max(tile_bytes_[i], round_up(tile_bytes[i], cache_line));
  pieces_ = std::max(pieces_, pieces);
}

std::int64_t CpuResources::finish() {
  std::int64_t zero_bytes = 0;
  std::int64_t row_bytes = 0;
  for (const auto& [key, line] : lines_) {
    zero_bytes = std::max(zero_bytes, round_up(line.row_bytes(), cache_line));
    row_bytes = std::max(row_bytes, round_up(line.scratch_bytes(), cache_line));
  }
  const std::int64_t worker_bytes = row_bytes + tile_bytes_[0] + tile_bytes_[1];
  const std::int64_t bytes = zero_bytes + worker_bytes * std::ssize(workers_);
  memory_ = allocate_host(bytes);
  for (int thread = 0; thread < std::ssize(workers_); ++thread) {
    Worker& worker = workers_[thread];
    std::byte* scratch = bytes_of(memory_) + zero_bytes + thread * worker_bytes;
    worker.tiles = {scratch + row_bytes, scratch + row_bytes + tile_bytes_[0]};
    for (auto& [key, line] : lines_) line.place(scratch, bytes_of(memory_));
    for (auto& pieces : worker.pieces) pieces.reserve(pieces_);
    worker.pipeline.prepare(thread, pieces_);
  }
  std::int64_t table_bytes = engine_.bytes();
  for (const auto& [key, program] : programs_) table_bytes += program->bytes();
  for (const auto& [key, line] : lines_) {
    for (const Line::Table& table : line.tables)
      table_bytes += (std::ssize(table.rows) + std::ssize(table.entries)) * std::int64_t{sizeof(std::byte*)};
  }
  return bytes + table_bytes;
}

}  // namespace repencil::core
