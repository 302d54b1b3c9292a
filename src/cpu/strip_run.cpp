// Runs a strip that has been settled: serves its ends, and calls the kernels of its steps.
#include <algorithm>
#include <cstring>
#include <span>

#include "cpu/strip.hpp"
#include "geometry/box.hpp"

namespace repencil::core {
namespace {

using std::int64_t;

/// A block of scratch rows up to this size is not divided further to keep it in cache.
constexpr int64_t cached_block_bytes = 64 << 10;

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
      line.kernels->copy(loading ? inside : outside, loading ? outside : inside, bytes);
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
  return {shift, last, end->is_adjacent() ? 0 : stride};
}

}  // namespace

void Strip::run(int thread, Ahead& ahead) const {
  const LineProgram& program = *line->program;
  Line::Table& table = line->tables[thread];
  std::byte* const* rows = table.rows.data();
  const int64_t padded = round_up(lanes, line->granule);
  for (int64_t repeat = 0; repeat < repeats; ++repeat) {
    const int64_t in_shift = point_rows(table, table.targets[0], program.input, in, repeat);
    const int64_t out_shift = point_rows(table, table.targets[1], program.output, out, repeat);
    if (padded != lanes && !in.direct) {
      clear(rows + program.input.position, program.input.count, lanes * in.element_bytes,
            padded * in.element_bytes);
    }
    if (!in.direct) stage(*this, in, repeat, rows + program.input.position, true, ahead);
    const Repeat at{rows, repeat, in_shift, out_shift, ahead};
    for (const LineProgram::Step* step = program.steps.data(); step <= &program.steps.back();)
      step = run_steps(at, step, 0, step->count);
    if (!out.direct) stage(*this, out, repeat, rows + program.output.position, false, ahead);
  }
}

/// Runs `count` operations of a step from the `first` on, and then the rest of its FFT on the rows that they
/// wrote. Large blocks of those are finished one after another, while they are in cache. Gives the next step.
const LineProgram::Step* Strip::run_steps(const Repeat& at, const LineProgram::Step* step, int64_t first,
                                          int64_t count) const {
  const LineProgram& program = *line->program;
  const int64_t row = first * step->radix;
  const int64_t lines = program.is_lengthwise() ? lanes : 1;
  const int64_t bytes = (program.is_lengthwise() ? 1 : round_up(lanes, line->granule)) * line->lane_bytes;
  const bool one_table = step->in_place && !in.direct && !out.direct;
  const bool reads_end = step == &program.steps.front() && in.direct && program.input.walks;
  const bool writes_end = step == &program.steps.back() && out.direct && program.output.walks;
  const Pass pass{at.rows + step->in + row,
                  at.rows + (one_table ? step->in : step->out) + row,
                  step->constants.data(),
                  count,
                  step->period,
                  step->radix,
                  bytes,
                  stream && step->may_stream,
                  &at.ahead,
                  walk_of(*this, step->in, reads_end ? &in : nullptr, at.in_shift),
                  walk_of(*this, step->out, writes_end ? &out : nullptr, at.out_shift),
                  lines,
                  first == 0 || step->period == 0 ? 0 : first % step->period,
                  cached.moved(at.number * out.runs[0].repeat_stride - at.out_shift),
                  column + at.number * column_shift,
                  column_step};
  step->kernel(pass);
  if (step->next_block == 0) return step + 1;

  const int64_t all = count * step->radix;
  const LineProgram::Step* next = step + 1;
  const int64_t block =
      next->next_block != 0 && all * bytes * lines > cached_block_bytes ? step->next_block : all;
  const LineProgram::Step* after = nullptr;
  for (int64_t done = 0; done < all; done += block)
    after = run_steps(at, next, (row + done) / next->radix, block / next->radix);
  return after;
}

}  // namespace repencil::core
