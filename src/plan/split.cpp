#include "plan/split.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "geometry/grid.hpp"

namespace repencil::core {
namespace {

using End = Fold::End;

/// Shorter lines of a batch stay whole, since three exchanges would cost more than idle ranks do.
constexpr std::int64_t least_length_of_a_batch = 1 << 12;

/// Whether lines of that length, cut into `parts` each, leave the busiest rank two thirds of its work or
/// less.
bool gains_by_parts(const Job& job, std::int64_t parts) {
  std::int64_t lines = 1;
  for (int axis = 0; axis < job.axes(); ++axis)
    lines *= axis == job.only_axis || job.whole_axes[axis] ? 1 : job.input_shape[axis];
  return lines > 0 && 3 * divide_up(lines * parts, job.ranks()) <= 2 * divide_up(lines, job.ranks()) * parts;
}

bool is_worth_sharing(const Job& job, const AxisTransform& line) {
  return line.length == job.input_shape.product() || job.scrambled_field || job.scrambled_spectrum ||
         line.length >= std::min(least_length_of_a_batch, least_split_length);
}

/// The partition in which one half of a split is transformed, along `axis`: that of the nearer `end` if it
/// will do, which saves an exchange.
Partition partition_for(const Job& job, const Partition& end, int axis, const Index& order) {
  const Index grid = grid_keeping(end.shape(), AxisSet(job.whole_axes).set(axis), job.ranks(), order);
  Partition even(grid_cuts(end.shape(), grid, job.ranks()));
  return end.whole_axes()[axis] && 2 * end.largest() <= 3 * even.largest() ? end : even;
}

/// The transforms of `stage` with `line` as two: those up to the columns', and those from the rows' on.
std::array<std::vector<AxisTransform>, 2> halves_of(const GlobalStage& stage, const AxisTransform& line) {
  const auto at = std::ranges::find(stage.transforms, line);
  const int column_axis = stage.before.shape().size();
  const std::int64_t rows = rows_of(line);
  std::array<std::vector<AxisTransform>, 2> halves{
      {{stage.transforms.begin(), at}, {at, stage.transforms.end()}}};
  halves[0].push_back({line.axis, line.kind, rows, rows});
  halves[0].back().twiddles = {column_axis, line.length};
  halves[1][0] = {column_axis, Kind::fft, line.length / rows, line.length / rows};
  halves[1][0].mirrors = line.kind == Kind::rfft;
  return halves;
}

std::vector<GlobalStage> matrix_stages(const Job& job, const GlobalStage& stage, const AxisTransform& line,
                                       const Index& order, bool may_join) {
  const Fold field(line, job.axes(), End::field, job.scrambled_field);
  const Fold spectrum(line, job.axes(), End::spectrum, job.scrambled_spectrum);
  const auto [first_half, second_half] = halves_of(stage, line);
  std::vector<GlobalStage> stages;
  const auto add = [&](const Partition& partition, const Fold& fold,
                       std::span<const AxisTransform> transforms) {
    const Datatype element = stages.empty() ? stage.element_before : stages.back().element_after;
    stages.push_back({partition, partition, element, element, {}, fold.order_of(order)});
    for (const AxisTransform& transform : transforms) stages.back().add(transform);
  };

  const Partition loaded = field.partition_of(stage.before);
  if (stage.before.whole_axes()[line.axis]) {
    add(loaded, field, first_half);
    if (!may_join) add(Partition(stages[0].after), spectrum, {});
    for (const AxisTransform& transform : second_half) stages.back().add(transform);
  } else {
    const Partition stored = spectrum.partition_of(stage.after);
    const Partition by_columns = partition_for(job, loaded, line.axis, field.order_of(order));
    const Partition by_rows = partition_for(job, stored, field.column_axis(), spectrum.order_of(order));
    if (!by_columns.shares_cuts(loaded)) add(loaded, field, {});
    add(by_columns, field, first_half);
    add(by_rows, spectrum, second_half);
    if (!by_rows.shares_cuts(stored)) add(stored, spectrum, {});
  }
  stages.front().loads = {stage.before, field};
  stages.back().stores = {stage.after, spectrum};
  return stages;
}

bool needs_split(const Job& job, const Choice& choice, const GlobalStage& stage, const AxisTransform& line) {
  const std::int64_t lines = stage.before.largest() / line.length;
  const bool must = !stage.before.whole_axes()[line.axis] || line.length > max_length ||
                    job.scrambled_field || job.scrambled_spectrum;
  // A few lines cannot fill a vector, but their columns can. With very many, the tables that a split saves
  // would be small beside the buffer that it takes for operators.
  const bool gains =
      lines < 4 ? line.length >= least_split_length / 128
                : line.length >= least_split_length && lines <= 128 * line.length / least_split_length;
  // A lean plan has no room for that buffer, and no exchange in rounds can follow a split.
  const bool should = choice.splits_long_lines && gains && (choice.rounds == 0 || job.only_axis >= 0);
  if ((!must && !should) || !can_split(line, job.axes())) return false;
  return must || rows_of(line) >= least_split_length / 2048;
}

std::string why_not_split(const AxisTransform& line, int axes) {
  if (line.kind != Kind::fft && line.kind != Kind::rfft) return "only the kinds fft and rfft can be";
  if (!line.is_full()) return "it has modes or lengths";
  if (axes == max_axes) return fmt::format("the array has {} axes", axes);
  if (rows_of(line) > 1) return fmt::format("it has fewer than {} points", least_length_of_a_batch);
  return fmt::format("its length {} {}", line.length, line.length == 1 ? "has no factors" : "is prime");
}

}  // namespace

bool shares_out_lines(const Job& job) {
  if (job.only_axis < 0 || job.whole_axes[job.only_axis]) return false;
  const AxisTransform line = job.transform_along(job.only_axis);
  return is_worth_sharing(job, line) && can_split(line, job.axes()) && gains_by_parts(job, rows_of(line));
}

std::optional<GlobalStage> stage_across_ranks(const Job& job, const Partition& field) {
  const int axis = job.only_axis;
  const auto suits_operator = [&](const Partition& partition) {
    return job.line_axis < 0 || partition.whole_axes()[job.line_axis];
  };
  if (!shares_out_lines(job) || field.whole_axes()[axis] || !suits_operator(field)) return std::nullopt;
  const AxisTransform line = job.transform_along(axis);
  const auto in_whole_lines = [&](const Partition& partition, End end) {
    const std::optional<Fold> fold = job.scrambling(end);
    if (!fold) return partition;
    return with_bounds_moved(partition, axis, [&](std::int64_t bound) { return fold->nearest_start(bound); });
  };
  GlobalStage stage{field, field, job.input_element, job.output_element, {line}};
  if (job.inputs.empty()) stage.before = in_whole_lines(field, End::field);
  if (!job.outputs.empty() && suits_operator(job.outputs.partition())) {
    stage.after = job.outputs.partition();
    return stage;
  }
  if (line.kind == Kind::rfft) {
    stage.after = with_bounds_moved(
        field, axis, [&](std::int64_t bound) { return bound == line.length ? line.outputs() : bound / 2; });
  }
  stage.after = in_whole_lines(stage.after, End::spectrum);
  return stage;
}

std::vector<GlobalStage> with_lines_split(const Job& job, const Choice& choice, const Index& order,
                                          const std::vector<GlobalStage>& stages, std::string& reason) {
  std::vector<GlobalStage> result;
  for (const GlobalStage& stage : stages) {
    const auto longest = std::ranges::max_element(stage.transforms, {}, &AxisTransform::length);
    if (longest == stage.transforms.end() || !needs_split(job, choice, stage, *longest)) {
      result.push_back(stage);
      continue;
    }
    std::ranges::move(matrix_stages(job, stage, *longest, order, choice.splits_long_lines),
                      std::back_inserter(result));
    reason += fmt::format("; axis {} is split into {} x {}{}", axis_number(longest->axis, job.axes()),
                          rows_of(*longest), longest->length / rows_of(*longest),
                          stage.before.whole_axes()[longest->axis] ? " within each rank" : "");
  }
  if (job.only_axis < 0 || !gains_by_parts(job, job.ranks())) return result;
  const AxisTransform line = job.transform_along(job.only_axis);
  if (!can_split(line, job.axes()) || !is_worth_sharing(job, line)) {
    reason += fmt::format("; axis {} is not split over the ranks, since {}",
                          axis_number(line.axis, job.axes()), why_not_split(line, job.axes()));
  }
  return result;
}

}  // namespace repencil::core
