#include "cpu/strip.hpp"

#include <algorithm>
#include <utility>

#include "geometry/box.hpp"

namespace repencil::core {
namespace {

using std::int64_t;

/// Gaps keep rows that lie a power of two apart, as those of a butterfly do, in different cache sets.
int64_t offset_of_row(int64_t row, int64_t row_bytes) {
  return row * row_bytes + (row / 16 + row / 256) * std::min(row_bytes, cache_line);
}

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
         (end.is_adjacent() || (uses.walks && line.takes_spacing && first.lane_stride > 0 && !is_transposed));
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
  stream_lines = std::exchange(stream, false) && line->kernels->vector_bytes == cache_line &&
                 std::ranges::all_of(out.runs, is_long);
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
  stream = stream && rows_out && out.is_adjacent() && program.steps.back().may_stream;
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

}  // namespace repencil::core
