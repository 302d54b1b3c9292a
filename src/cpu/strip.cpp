#include "cpu/strip.hpp"

#include <algorithm>
#include <cstring>

#include "geometry/box.hpp"

namespace repencil::core {
namespace {

using std::int64_t;

/// Gaps keep rows that lie a power of two apart, as those of a butterfly do, in different cache sets.
int64_t offset_of_row(int64_t row, int64_t row_bytes) {
  return row * row_bytes + (row / 16 + row / 256) * std::min(row_bytes, cache_line);
}

template <int Bytes>
void copy_lanes(const Run& run, int64_t lanes, std::byte* const* rows, bool loading) {
  for (int64_t entry = 0; entry < run.count; ++entry) {
    std::byte* inside = rows[entry];
    std::byte* outside = run.data + entry * run.entry_stride;
    for (int64_t lane = 0; lane < lanes; ++lane, inside += Bytes, outside += run.lane_stride) {
      std::memcpy(loading ? inside : outside, loading ? outside : inside, Bytes);
    }
  }
}

void transpose_lanes(const Strip& strip, const Run& run, std::byte* const* rows, bool loading, Ahead& ahead) {
  std::array<std::byte*, max_lanes> lines;
  for (int64_t lane = 0; lane < strip.lanes; ++lane) lines[lane] = run.data + lane * run.lane_stride;
  strip.line->kernels->transpose(
      loading ? Transposition{lines.data(), rows, strip.lanes, run.count, run.entry_stride, false, &ahead}
              : Transposition{rows, lines.data(), run.count, strip.lanes, run.entry_stride,
                              strip.stream_lines, &ahead});
}

/// Copies between an end of a strip and the scratch rows of its entries.
void stage(const Strip& strip, const Strip::End& end, std::byte* const* rows, bool loading, Ahead& ahead) {
  const int64_t bytes = end.element_bytes;
  for (const Run& run : end.runs) {
    if (run.entry_stride == bytes) {
      transpose_lanes(strip, run, rows + run.first, loading, ahead);
    } else {
      (bytes == 4   ? copy_lanes<4>
       : bytes == 8 ? copy_lanes<8>
                    : copy_lanes<16>)(run, strip.lanes, rows + run.first, loading);
    }
  }
}

/// Stale values in spare lanes could be slow, or raise a floating-point exception.
void clear(std::byte* const* rows, int64_t count, int64_t from, int64_t to) {
  constexpr int64_t unit = 16;  // No vector is narrower.
  for (int64_t at = from / unit * unit; at < to; at += unit) {
    for (int64_t entry = 0; entry < count; ++entry) std::memset(rows[entry] + at, 0, unit);
  }
}

/// Points the table's uses of one end at the strip, or back at the scratch.
void point_rows(Line::Table& table, const LineProgram::End& uses, const Strip::End& end, bool& direct) {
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

int64_t Line::table_bytes() const {
  return (std::ssize(program->rows) + std::max(program->input.count, program->output.count)) *
         int64_t{sizeof(std::byte*)};
}

Line::Table Line::table_at(std::byte* scratch, std::byte* zeros) const {
  Table table;
  table.entries.resize(std::max(program->input.count, program->output.count));
  table.rows.reserve(program->rows.size());
  for (const std::int32_t row : program->rows) {
    table.rows.push_back(row == LineProgram::zero_row ? zeros : scratch + offset_of_row(row, row_bytes()));
  }
  return table;
}

void Strip::settle(int64_t lines) {
  // Whether every entry has a row there.
  const auto has_rows = [](const End& end, int64_t entries) {
    for (const Run& run : end.runs) entries -= run.lane_stride == end.element_bytes ? run.count : 0;
    return entries == 0;
  };
  const bool rows_out = has_rows(out, line->program->output.count);
  const auto holds_lines = [&](const Run& run) {
    return run.entry_stride == out.element_bytes && run.count * run.entry_stride >= 8 * cache_line &&
           can_stream(run.data, run.lane_stride, run.entry_stride);
  };
  stream_lines =
      stream && line->kernels->vector_bytes == cache_line && std::ranges::all_of(out.runs, holds_lines);
  const int64_t head = bytes_to_line(out.runs[0].data);
  const auto in_step = [&](const Run& run) { return is_line_aligned(run.data + head, run.entry_stride); };
  stream = stream && rows_out && line->program->steps.back().may_stream && head % out.element_bytes == 0 &&
           std::all_of(out.runs.begin(), out.runs.end(), in_step);
  const int64_t unit = stream ? std::max(line->granule, cache_line / out.element_bytes) : line->granule;
  lanes = std::min(lines, line->lanes);
  // A narrow first strip brings the others onto cache lines, which malloc does not.
  if (stream && head != 0) lanes = std::min(lanes, head / out.element_bytes);
  if (lanes > unit) lanes -= lanes % unit;
  in.direct = lanes % line->granule == 0 && has_rows(in, line->program->input.count);
  out.direct = lanes % line->granule == 0 && rows_out;
  stream = stream && lanes % unit == 0;
}

void Strip::look_ahead(Lookahead& lookahead) const {
  for (const End* end : {&in, &out}) {
    if (!end->far || (end == &out && (stream || stream_lines))) continue;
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

int64_t Strip::work() const {
  const LineProgram& program = *line->program;
  const int64_t staged = (in.direct ? 0 : program.input.count) + (out.direct ? 0 : program.output.count);
  return (program.work + staged) * round_up(lanes, line->granule) * line->lane_bytes /
         line->kernels->vector_bytes;
}

void Strip::run(int thread, Ahead& ahead) const {
  const LineProgram& program = *line->program;
  Line::Table& table = line->tables[thread];
  std::byte* const* rows = table.rows.data();
  const int64_t padded = round_up(lanes, line->granule);
  const int64_t bytes = padded * line->lane_bytes;

  point_rows(table, program.input, in, table.direct[0]);
  point_rows(table, program.output, out, table.direct[1]);
  if (padded != lanes) {
    clear(rows + program.input.position, program.input.count, lanes * in.element_bytes,
          padded * in.element_bytes);
  }
  if (!in.direct) stage(*this, in, rows + program.input.position, true, ahead);
  for (const LineProgram::Step& step : program.steps) {
    const bool one_table = step.in_place && !in.direct && !out.direct;
    step.kernel({rows + step.in, rows + (one_table ? step.in : step.out), step.constants.data(), step.count,
                 step.period, step.radix, bytes, stream && step.may_stream, &ahead, column, column_step});
  }
  if (!out.direct) stage(*this, out, rows + program.output.position, false, ahead);
}

}  // namespace repencil::core
