#include "cpu/strip.hpp"

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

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
void stage(const Strip& strip, const Strip::End& end, int64_t repeat, std::byte* const* rows, bool loading,
           Ahead& ahead) {
  const int64_t bytes = end.element_bytes;
  for (Run run : end.runs) {
    run.data += repeat * run.repeat_stride;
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
void point_rows(Line::Table& table, const LineProgram::End& uses, const Strip::End& end, int64_t repeat,
                bool& direct) {
  if ((!end.direct && !direct) || (end.walks && repeat > 0)) return;
  direct = end.direct;
  std::byte** const rows = table.rows.data();
  std::byte** const entries = end.direct ? table.entries.data() : rows + uses.position;
  for (const Run run : std::span(end.runs).first(end.direct ? end.runs.size() : 0)) {
    std::byte* const data = run.data + repeat * run.repeat_stride;
    for (int64_t i = 0; i < run.count; ++i) entries[run.first + i] = data + i * run.entry_stride;
  }
  for (const LineProgram::Use& use : uses.uses) rows[use.position] = entries[use.entry];
}

bool is_adjacent(const Strip::End& end) { return end.runs[0].lane_stride == end.element_bytes; }

/// Whether the kernels can use an end where it lies, given whole vectors of lines.
bool has_rows(const Line& line, const LineProgram::End& uses, const Strip::End& end) {
  const Run& first = end.runs[0];
  int64_t missing = uses.count;
  for (const Run& run : end.runs) missing -= run.lane_stride == first.lane_stride ? run.count : 0;
  const bool is_transposed = first.entry_stride == end.element_bytes && !line.gathers;
  return missing == 0 &&
         (is_adjacent(end) || (uses.walks && line.takes_spacing && first.lane_stride > 0 && !is_transposed));
}

Walk walk_of(const Strip& strip, const Strip::End& end, bool can_walk, int64_t repeat) {
  if (!end.direct || !can_walk) return {};
  const Run& run = end.runs[0];
  const int64_t first = end.walks ? repeat * run.repeat_stride : 0;
  return {first, first + (strip.lanes - strip.line->vector_lanes) * run.lane_stride,
          is_adjacent(end) ? 0 : run.lane_stride};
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

void Strip::settle(int64_t lines, int64_t rows) {
  const int64_t run = twiddle_run_bytes / line->lane_bytes;
  const int64_t place = column_step * column % run;
  take_lanes(place == 0 ? lines : std::min(lines, run - place));
  take_repeats(lines, rows);
  if (column_shift % run != 0) repeats = 1;
}

void Strip::take_lanes(int64_t lines) {
  const LineProgram& program = *line->program;
  const int64_t granule = line->granule;
  const bool rows_in = has_rows(*line, program.input, in);
  const bool rows_out = has_rows(*line, program.output, out);
  const auto holds_lines = [&](const Run& run) {
    return run.entry_stride == out.element_bytes && run.count * run.entry_stride >= 8 * cache_line &&
           can_stream(run.data, run.lane_stride, run.entry_stride);
  };
  stream_lines =
      stream && line->kernels->vector_bytes == cache_line && std::ranges::all_of(out.runs, holds_lines);
  stream = stream && rows_out && is_adjacent(out) && program.steps.back().may_stream;
  const int64_t head = bytes_to_line(out.runs[0].data);
  const auto in_step = [&](const Run& run) { return is_line_aligned(run.data + head, run.entry_stride); };
  const bool aligns = stream && head % out.element_bytes == 0 && std::ranges::all_of(out.runs, in_step);
  const int64_t unit = aligns ? std::max(granule, cache_line / out.element_bytes) : granule;
  // A last vector that overlaps the one before it must be read before either is written.
  const bool may_be_ragged = rows_in && rows_out && program.input.walks && program.output.walks &&
                             program.steps.size() > 1 && lines >= granule;
  const bool takes_rest = may_be_ragged && lines <= line->room && (!aligns || program.streams_anywhere);
  lanes = takes_rest ? lines : std::min(lines, line->lanes);
  // A narrow first strip brings the others onto cache lines, which malloc does not.
  if (aligns && head != 0 && !takes_rest && column_step == 0)
    lanes = std::min(lanes, head / out.element_bytes);
  if (lanes > unit && !takes_rest) lanes -= lanes % unit;
  const bool is_whole = lanes % granule == 0 || (may_be_ragged && lanes > granule);
  in.direct = rows_in && is_whole;
  out.direct = rows_out && is_whole;
  const bool streams_anyway = program.streams_anywhere && lanes * out.element_bytes >= 4 * cache_line;
  stream = stream && out.direct && (streams_anyway || (aligns && head == 0 && lanes % unit == 0));
}

/// Describing a small strip takes as long as running it, so it is repeated along its row, or else over rows.
void Strip::take_repeats(int64_t lines, int64_t rows) {
  constexpr int64_t enough_work = 8192;
  repeats = 1;
  // The narrow first strip of a row stays alone.
  const int64_t most = lanes == lines         ? rows
                       : lanes == line->lanes ? (lines - line->room + lanes) / lanes
                                              : 1;
  repeats = std::clamp<int64_t>(enough_work / work(), 1, std::max<int64_t>(most, 1));
  column_shift = lanes == lines ? 0 : lanes * column_step;
  for (End* end : {&in, &out}) {
    for (Run& run : end->runs)
      run.repeat_stride = lanes == lines ? run.repeat_stride : lanes * run.lane_stride;
    const auto is_alike = [&](const Run& run) { return run.repeat_stride == end->runs[0].repeat_stride; };
    const LineProgram::End& uses = end == &in ? line->program->input : line->program->output;
    end->walks = end->direct && uses.walks && std::ranges::all_of(end->runs, is_alike);
  }
  const auto stays_aligned = [](const Run& run) { return run.repeat_stride % cache_line == 0; };
  const bool needs_alignment = stream_lines || (stream && !line->program->streams_anywhere);
  if (needs_alignment && !std::ranges::all_of(out.runs, stays_aligned)) repeats = 1;
}

void Strip::look_ahead(Lookahead& lookahead) const {
  for (const End* end : {&in, &out}) {
    if (!end->far || (end == &out && (stream || stream_lines))) continue;
    const int64_t bytes = end->element_bytes;
    for (const Run& run : end->runs) {
      // Loops over the entries, the lines and the repeats. Those that continue a run of memory join it.
      std::array<std::pair<int64_t, int64_t>, 3> loops{
          {{run.entry_stride, run.count}, {run.lane_stride, lanes}, {run.repeat_stride, repeats}}};
      int64_t length = bytes;
      for (int i = 0; i < 9; ++i) {
        auto& [stride, count] = loops[i % 3];
        if (stride == length) length *= std::exchange(count, 1);
      }
      std::ranges::sort(loops, {}, &std::pair<int64_t, int64_t>::second);
      for (int64_t i = 0; i < loops[1].second && length > bytes; ++i)
        lookahead.add(run.data + i * loops[1].first, length, loops[2].second, loops[2].first);
    }
  }
}

int64_t Strip::work() const {
  const LineProgram& program = *line->program;
  const int64_t staged = (in.direct ? 0 : program.input.count) + (out.direct ? 0 : program.output.count);
  return repeats * (program.work + staged) * round_up(lanes, line->granule) * line->lane_bytes /
         line->kernels->vector_bytes;
}

void Strip::run(int thread, Ahead& ahead) const {
  const LineProgram& program = *line->program;
  Line::Table& table = line->tables[thread];
  std::byte* const* rows = table.rows.data();
  const int64_t padded = round_up(lanes, line->granule);
  const int64_t bytes = padded * line->lane_bytes;
  for (int64_t repeat = 0; repeat < repeats; ++repeat) {
    point_rows(table, program.input, in, repeat, table.direct[0]);
    point_rows(table, program.output, out, repeat, table.direct[1]);
    const Walk from = walk_of(*this, in, program.input.walks, repeat);
    const Walk to = walk_of(*this, out, program.output.walks, repeat);
    if (padded != lanes && !in.direct) {
      clear(rows + program.input.position, program.input.count, lanes * in.element_bytes,
            padded * in.element_bytes);
    }
    if (!in.direct) stage(*this, in, repeat, rows + program.input.position, true, ahead);
    for (const LineProgram::Step& step : program.steps) {
      const bool one_table = step.in_place && !in.direct && !out.direct;
      step.kernel({rows + step.in, rows + (one_table ? step.in : step.out), step.constants.data(), step.count,
                   step.period, step.radix, bytes, stream && step.may_stream, &ahead,
                   &step == &program.steps.front() ? from : Walk(),
                   &step == &program.steps.back() ? to : Walk(), 0, cached, column + repeat * column_shift,
                   column_step});
    }
    if (!out.direct) stage(*this, out, repeat, rows + program.output.position, false, ahead);
  }
}

}  // namespace repencil::core
