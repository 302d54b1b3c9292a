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

void copy_lines(const Strip& strip, const Run& run, std::byte* inside, bool loading, bool stream,
                Ahead& ahead) {
  const Line& line = *strip.line;
  const int64_t bytes = run.count * run.entry_stride;
  for (int64_t lane = 0; lane < strip.lanes; ++lane, inside += line.line_pitch()) {
    std::byte* const outside = run.data + lane * run.lane_stride;
    ahead.fetch(bytes / line.kernels->vector_bytes);
    if (stream) {
      line.kernels->stream_copy(outside, inside, bytes);
    } else {
      std::memcpy(loading ? inside : outside, loading ? outside : inside, bytes);
    }
  }
}

/// Copies between an end of a strip and the scratch of its entries.
void stage(const Strip& strip, const Strip::End& end, int64_t repeat, std::byte* const* rows, bool loading,
           Ahead& ahead) {
  const int64_t bytes = end.element_bytes;
  for (Run run : end.runs) {
    const bool stream = !loading && strip.stream_lines && !strip.cached.contains(run.data);
    run.data += repeat * run.repeat_stride;
    if (strip.line->program->is_lengthwise()) {
      copy_lines(strip, run, rows[run.first], loading, stream, ahead);
    } else if (run.entry_stride == bytes) {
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

/// Points the table's uses of one end at the strip, or back at the scratch. Gives how much further on the end
/// lies, which a Walk can make up for.
int64_t point_rows(Line::Table& table, Line::Table::Target& target, const LineProgram::End& uses,
                   const Strip::End& end, int64_t repeat) {
  if (!end.direct && !target.is_outside) return 0;
  const auto data_of = [&](const Run& run) { return run.data + repeat * run.repeat_stride; };
  const auto distance = [&](const Run& run, const Run& old) {
    return reinterpret_cast<int64_t>(data_of(run)) - reinterpret_cast<int64_t>(old.data);
  };
  const int64_t shift = distance(end.runs[0], target.runs[0]);
  const auto is_shifted = [&](const Run& run, const Run& old) {
    return distance(run, old) == shift && run.first == old.first && run.entry_stride == old.entry_stride;
  };
  if (end.is_pointed_once && repeat > 0) return shift;
  if (end.direct && uses.walks &&
      std::ranges::equal(end.runs, std::span(target.runs).first(target.count), is_shifted))
    return shift;

  target.is_outside = end.direct;
  target.count = end.direct && end.runs.size() <= target.runs.size() ? end.runs.size() : 0;
  std::byte** const rows = table.rows.data();
  std::byte** const entries = end.direct ? table.entries.data() : rows + uses.position;
  for (std::size_t i = 0; end.direct && i < end.runs.size(); ++i) {
    Run run = end.runs[i];
    run.data = data_of(run);
    if (i < target.runs.size()) target.runs[i] = run;
    for (int64_t k = 0; k < run.count; ++k) entries[run.first + k] = run.data + k * run.entry_stride;
  }
  for (const LineProgram::Use& use : uses.uses) rows[use.position] = entries[use.entry];
  return 0;
}

bool is_adjacent(const Strip::End& end) { return end.runs[0].lane_stride == end.element_bytes; }

/// Ends that share memory are laid out alike, so they have an entry at one address. Many runs are not
/// compared.
bool are_apart(const Strip::End& in, const Strip::End& out) {
  const auto origin = [](const Run& run) {
    return reinterpret_cast<int64_t>(run.data) - run.first * run.entry_stride;
  };
  const auto is_read = [&](const Run& run) { return std::ranges::count(in.runs, origin(run), origin) != 0; };
  return in.runs.size() * out.runs.size() <= 64 && std::ranges::none_of(out.runs, is_read);
}

/// Whether the kernels can use an end where it lies, given whole vectors of lines.
bool has_rows(const Line& line, const LineProgram::End& uses, const Strip::End& end) {
  const Run& first = end.runs[0];
  int64_t missing = uses.count;
  for (const Run& run : end.runs) missing -= run.lane_stride == first.lane_stride ? run.count : 0;
  if (line.program->is_lengthwise()) {
    const auto is_cut_well = [&](const Run& run) { return run.first % uses.cut_unit == 0; };
    return missing == 0 && std::ranges::all_of(end.runs, is_cut_well);
  }
  const bool is_transposed = first.entry_stride == end.element_bytes && !line.gathers;
  return missing == 0 &&
         (is_adjacent(end) || (uses.walks && line.takes_spacing && first.lane_stride > 0 && !is_transposed));
}

/// For a step whose rows on one side start at `position`, and lie in `end` unless that is null.
Walk walk_of(const Strip& strip, int64_t position, const Strip::End* end, int64_t shift) {
  const Line& line = *strip.line;
  const LineProgram& program = *line.program;
  if (program.is_lengthwise()) {
    if (program.rows[position] > LineProgram::zero_row) return {.step = line.lane_bytes};
    const int64_t last = program.row_entries * line.entry_bytes - line.kernels->vector_bytes;
    if (end == nullptr) return {.last = last, .step = line.line_pitch()};
    return {.first = shift, .last = shift + last, .step = end->runs[0].lane_stride};
  }
  if (end == nullptr) return {};
  const int64_t stride = end->runs[0].lane_stride;
  const int64_t last = shift + (strip.lanes - line.vector_lanes) * stride;
  return {shift, last, is_adjacent(*end) ? 0 : stride};
}

}  // namespace

/// An odd number of cache lines, so that the lines of a strip lie in different sets.
int64_t Line::line_pitch() const {
  return (divide_up(program->line_entries * entry_bytes, cache_line) | 1) * cache_line;
}

int64_t Line::scratch_bytes() const {
  return round_up(offset_of_row(program->scratch_rows, row_bytes()), cache_line) +
         (program->is_lengthwise() ? room * line_pitch() : 0);
}

int64_t Line::table_bytes() const {
  return (std::ssize(program->rows) + std::max(program->input.count, program->output.count)) *
         int64_t{sizeof(std::byte*)};
}

Line::Table Line::table_at(std::byte* scratch, std::byte* zeros) const {
  Table table;
  table.entries.resize(std::max(program->input.count, program->output.count));
  table.rows.reserve(program->rows.size());
  std::byte* const lines = scratch + round_up(offset_of_row(program->scratch_rows, row_bytes()), cache_line);
  for (const std::int32_t row : program->rows) {
    table.rows.push_back(row == LineProgram::zero_row ? zeros
                         : row < 0                    ? lines + LineProgram::in_line(row) * entry_bytes
                                                      : scratch + offset_of_row(row, row_bytes()));
  }
  return table;
}

void Strip::settle(int64_t lines, int64_t rows) {
  if (line->program->is_lengthwise()) {
    take_lines(lines);
    return take_repeats(lines, rows);
  }
  const int64_t run = twiddle_run_bytes / line->lane_bytes;
  const int64_t place = column_step * column % run;
  take_lanes(place == 0 ? lines : std::min(lines, run - place));
  take_repeats(lines, rows);
  if (column_shift % run != 0) repeats = 1;
}

/// For a lengthwise program.
void Strip::take_lines(int64_t lines) {
  const auto is_long = [](const Run& run) { return run.count * run.entry_stride >= 16 * cache_line; };
  stream_lines = std::exchange(stream, false) && std::ranges::all_of(out.runs, is_long);
  lanes = std::min(lines, line->lanes);
  in.direct = has_rows(*line, line->program->input, in);
  out.direct = has_rows(*line, line->program->output, out) && !stream_lines;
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
  // In place, a last vector that overlaps the one before it must be read before either is written.
  const bool may_be_ragged = rows_in && rows_out && program.input.walks && program.output.walks &&
                             (program.steps.size() > 1 || are_apart(in, out)) && lines >= granule;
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
    end->is_pointed_once = end->direct && uses.walks && std::ranges::all_of(end->runs, is_alike);
  }
  const auto stays_aligned = [](const Run& run) { return run.repeat_stride % cache_line == 0; };
  const bool needs_alignment =
      (stream_lines && !line->program->is_lengthwise()) || (stream && !line->program->streams_anywhere);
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
  return repeats * (program.work + staged / program.row_entries) * round_up(lanes, line->granule) *
         line->lane_bytes / line->kernels->vector_bytes;
}

void Strip::run(int thread, Ahead& ahead) const {
  const LineProgram& program = *line->program;
  Line::Table& table = line->tables[thread];
  std::byte* const* rows = table.rows.data();
  const int64_t padded = round_up(lanes, line->granule);
  const int64_t lines = program.is_lengthwise() ? lanes : 1;
  const int64_t bytes = (program.is_lengthwise() ? 1 : padded) * line->lane_bytes;
  for (int64_t repeat = 0; repeat < repeats; ++repeat) {
    const int64_t in_shift = point_rows(table, table.targets[0], program.input, in, repeat);
    const int64_t out_shift = point_rows(table, table.targets[1], program.output, out, repeat);
    if (padded != lanes && !in.direct) {
      clear(rows + program.input.position, program.input.count, lanes * in.element_bytes,
            padded * in.element_bytes);
    }
    if (!in.direct) stage(*this, in, repeat, rows + program.input.position, true, ahead);
    for (const LineProgram::Step& step : program.steps) {
      const bool one_table = step.in_place && !in.direct && !out.direct;
      const bool reads_end = &step == &program.steps.front() && in.direct && program.input.walks;
      const bool writes_end = &step == &program.steps.back() && out.direct && program.output.walks;
      const int64_t moved = repeat * out.runs[0].repeat_stride - out_shift;
      step.kernel({rows + step.in, rows + (one_table ? step.in : step.out), step.constants.data(), step.count,
                   step.period, step.radix, bytes, stream && step.may_stream, &ahead,
                   walk_of(*this, step.in, reads_end ? &in : nullptr, in_shift),
                   walk_of(*this, step.out, writes_end ? &out : nullptr, out_shift), lines, 0,
                   cached.moved(moved), column + repeat * column_shift, column_step});
    }
    if (!out.direct) stage(*this, out, repeat, rows + program.output.position, false, ahead);
  }
}

}  // namespace repencil::core
