#include "cpu/strip.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/copy.hpp"
#include "geometry/box.hpp"

namespace repencil::core {
namespace {

using std::int64_t;

/// Gaps keep rows that lie a power of two apart, as those of a butterfly do, in different cache sets.
int64_t offset_of_row(int64_t row, int64_t row_bytes) {
  return row * row_bytes + (row / 16 + row / 256) * std::min(row_bytes, cache_line);
}

/// Copies between an end of a strip and the scratch rows of its entries.
void stage(const Strip& strip, const Strip::End& end, std::byte* const* rows, bool loading, Ahead& ahead) {
  const int64_t bytes = end.element_bytes;
  for (const Run& run : end.runs) {
    if (run.entry_stride == bytes && run.lane_stride != bytes) {
      std::array<std::byte*, max_lanes> lines;
      for (int64_t lane = 0; lane < strip.lanes; ++lane) lines[lane] = run.data + lane * run.lane_stride;
      strip.line->kernels->transpose(
          loading
              ? Transposition{lines.data(), rows + run.first, strip.lanes, run.count, bytes, false, &ahead}
              : Transposition{rows + run.first, lines.data(), run.count, strip.lanes, bytes, false, &ahead});
      continue;
    }
    for (int64_t entry = 0; entry < run.count; ++entry) {
      std::byte* outside = run.data + entry * run.entry_stride;
      if (loading) {
        copy_strided(rows[run.first + entry], bytes, outside, run.lane_stride, strip.lanes, bytes);
      } else {
        copy_strided(outside, run.lane_stride, rows[run.first + entry], bytes, strip.lanes, bytes);
      }
    }
  }
}

/// Points the table's uses of one end at the strip, or back at the scratch.
void aim(Line::Table& table, const LineProgram::End& uses, const Strip::End& end, bool& direct) {
  if (!end.direct && !direct) return;
  direct = end.direct;
  std::byte** entries = end.direct ? table.entries.data() : table.rows.data() + uses.position;
  for (const Run& run : end.runs) {
    for (int64_t i = 0; i < run.count && end.direct; ++i)
      entries[run.first + i] = run.data + i * run.entry_stride;
  }
  for (const LineProgram::Use& use : uses.uses) table.rows[use.position] = entries[use.entry];
}

}  // namespace

int64_t Line::scratch_bytes() const { return offset_of_row(program->scratch_rows, row_bytes()); }

void Line::place(std::byte* scratch, std::byte* zeros) {
  Table& table = tables.emplace_back();
  table.entries.resize(std::max(program->input.count, program->output.count));
  table.rows.reserve(program->rows.size());
  for (const std::int32_t row : program->rows) {
    table.rows.push_back(row == LineProgram::zero_row ? zeros : scratch + offset_of_row(row, row_bytes()));
  }
}

void Strip::settle() {
  for (End* end : {&in, &out}) {
    const auto adjacent = [&](const Run& run) { return run.lane_stride == end->element_bytes; };
    end->direct = lanes % line->granule == 0 && std::all_of(end->runs.begin(), end->runs.end(), adjacent);
  }
  const auto aligned = [](const Run& run) { return is_line_aligned(run.data, run.entry_stride); };
  stream = stream && out.direct && line->program->steps.back().may_stream &&
           lanes * out.element_bytes % cache_line == 0 &&
           std::all_of(out.runs.begin(), out.runs.end(), aligned);
}

void Strip::look_ahead(Lookahead& lookahead) const {
  for (const End* end : {&in, &out}) {
    if (!end->far || (end == &out && stream)) continue;
    const int64_t bytes = end->element_bytes;
    for (const Run& run : end->runs) {
      if (run.lane_stride == bytes) {
        lookahead.add(run.data, lanes * bytes, run.count, run.entry_stride);
      } else if (run.entry_stride == bytes) {
        lookahead.add(run.data, run.count * bytes, lanes, run.lane_stride);
      }
    }
  }
}

void Strip::run(int thread, Lookahead& lookahead) const {
  const LineProgram& program = *line->program;
  Line::Table& table = line->tables[thread];
  std::byte* const* rows = table.rows.data();
  const int64_t padded = round_up(lanes, line->granule);
  const int64_t bytes = padded * line->lane_bytes;
  const int64_t staged = (in.direct ? 0 : program.input.count) + (out.direct ? 0 : program.output.count);
  Ahead ahead = lookahead.over((program.work + staged) * bytes / line->kernels->vector_bytes);

  aim(table, program.input, in, table.direct[0]);
  aim(table, program.output, out, table.direct[1]);
  // Stale values in the spare lanes could be slow, or raise a floating-point exception.
  for (int64_t entry = 0; entry < program.input.count && padded != lanes; ++entry) {
    std::memset(rows[program.input.position + entry] + lanes * in.element_bytes, 0,
                (padded - lanes) * in.element_bytes);
  }
  if (!in.direct) stage(*this, in, rows + program.input.position, true, ahead);
  for (const LineProgram::Step& step : program.steps) {
    const bool one_table = step.in_place && !in.direct && !out.direct;
    step.kernel({rows + step.in, rows + (one_table ? step.in : step.out), step.constants.data(), step.count,
                 step.period, step.radix, bytes, stream && step.may_stream, &ahead});
  }
  if (!out.direct) stage(*this, out, rows + program.output.position, false, ahead);
}

}  // namespace repencil::core
