#include "plan/job.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "plan/kinds.hpp"

namespace repencil::core {
namespace {

constexpr int max_periods = 64;

/// Wisdom is stored under these names, which is why narrow integers go by their size.
std::string text_of(const Datatype& element) {
  if (is_floating(element))
    return fmt::format("{}float{}", is_complex(element) ? "complex " : "", is_single(element) ? 32 : 64);
  if (element.number != Number::int32 && element.number != Number::int64)
    return fmt::format("an element of {} bytes", element.bytes);
  const int bits = element.number == Number::int32 ? 32 : 64;
  return fmt::format("{}int{}", 8 * element.bytes > bits ? "complex " : "", bits);
}

Layout checked(const char* what, const Layout& layout) {
  const auto error = attempt([&] { layout.validate(); });
  require(!error, "in {}, {}", what, error ? error->what() : "");
  return layout;
}

std::vector<Kind> kinds_by_axis(std::vector<Kind> kinds, int axes, bool real_field) {
  if (kinds.empty()) kinds = {real_field ? Kind::rfft : Kind::fft};
  if (kinds.size() == 1) {
    const Kind kind = kinds[0];
    kinds.assign(axes, kind == Kind::rfft ? Kind::fft : kind);
    kinds.back() = kind;
  }
  require(std::ssize(kinds) == axes,
          "kinds has {} entries, but the array has {} axes; give one for each, or one", kinds.size(), axes);
  return kinds;
}

void check_types(const Job& job) {
  const Datatype& field = job.input_element;
  const auto real_axes = std::count(job.kinds.begin(), job.kinds.end(), Kind::rfft);
  require(is_floating(field), "a transform takes float32 or float64 data, not {}", text_of(field));
  require(real_axes <= 1, "only one axis can be rfft; make the others fft");
  require(real_axes == 0 || !is_complex(field), "rfft takes a real field, but this one is complex");
  require(
      is_complex(field) || real_axes == 1 || std::count(job.kinds.begin(), job.kinds.end(), Kind::fft) == 0,
      "fft of a real field needs one rfft axis, or else a complex field");
  const Datatype expected = real_axes == 1 ? floating_type(is_single(field), true) : field;
  require(job.output_element == expected, "with these kinds a field of {} has a spectrum of {}, not {}",
          text_of(field), text_of(expected), text_of(job.output_element));
}

/// As the caller numbers it. Throws, with a message that starts with `what`, if the input lacks that axis.
int checked_axis_number(const char* what, std::int64_t axis, const Job& job) {
  const int number = axis_number(static_cast<int>(std::clamp<std::int64_t>(axis, -99, 99)), job.axes());
  require(axis >= 0 && axis < job.axes(), "{} axis {}, which shape {} lacks", what, number, job.input_shape);
  return number;
}

void sum_over(Job& job, const Index& axes) {
  job.type = Job::Type::sum;
  require(can_be_added(job.input_element), "only floats, their complex types, and integers can be summed");
  for (const std::int64_t axis : axes) {
    const int number = checked_axis_number("the sum is over", axis, job);
    require(!job.summed_axes[axis], "the sum is over axis {} twice", number);
    job.summed_axes.set(axis);
  }
  job.output_shape = {};
  for (int axis = 0; axis < job.axes(); ++axis) {
    if (!job.summed_axes[axis]) job.output_shape.push_back(job.input_shape[axis]);
  }
  if (job.output_shape.empty()) job.output_shape = {1};
}

void describe(Job& job, const RedistributionProblem& problem) {
  job.input_element = job.output_element = datatype_of(problem.element);
  job.input = checked("the input layout", problem.from);
  job.output = checked("the output layout", problem.to);
  job.input_shape = job.output_shape = problem.from.shape();
  job.fields = problem.fields;
  if (!problem.summed_axes.empty()) sum_over(job, problem.summed_axes);
}

void describe(Job& job, const HaloProblem& problem) {
  job.type = Job::Type::halo;
  job.input_element = job.output_element = datatype_of(problem.element);
  job.input = checked("the layout", problem.layout);
  job.input_shape = job.output_shape = problem.layout.shape();
  job.fields = problem.boundary.fields;
  job.corners = problem.boundary.corners;
  const std::vector<bool>& periodic = problem.boundary.periodic;
  require(periodic.size() <= 1 || std::ssize(periodic) == job.axes(),
          "periodic has {} entries, but the array has {} axes", periodic.size(), job.axes());
  for (int axis = 0; axis < job.axes() && !periodic.empty(); ++axis) {
    job.periodic[axis] = periodic[periodic.size() == 1 ? 0 : axis];
    const std::int64_t ghosts = problem.layout.ghosts()[axis];
    require(
        !job.periodic[axis] || problem.layout.box().empty() || ghosts <= max_periods * job.input_shape[axis],
        "the {} ghosts of periodic axis {} are more than {} times its length", ghosts,
        axis_number(axis, job.axes()), max_periods);
  }
}

void keep_whole(Job& job, const Index& axes) {
  for (const std::int64_t axis : axes) {
    const int number = checked_axis_number("whole_axes names", axis, job);
    job.whole_axes.set(axis);
    for (const std::optional<Layout>& layout : {job.input, job.output}) {
      if (!layout || layout->axes() != job.axes() || layout->box().empty()) continue;
      require(layout->box().extent(axis) == layout->shape()[axis],
              "whole_axes names axis {}, but box {} of a given layout cuts it", number, layout->box());
    }
    if (job.grid.size() != job.axes()) continue;
    require(job.grid[axis] <= 1, "whole_axes names axis {}, but grid {} cuts it", number, job.grid);
    if (job.grid[axis] == 0) job.grid[axis] = 1;
  }
}

void scramble(Job& job, const Transform& transform) {
  job.scrambled_field = transform.scrambled_field;
  job.scrambled_spectrum = transform.scrambled_spectrum;
  if (!job.scrambled_field && !job.scrambled_spectrum) return;
  const char* what = job.scrambled_field ? "scrambled_field" : "scrambled_spectrum";
  require(job.only_axis >= 0, "{} needs a transform along exactly one axis; give the others the kind none",
          what);
  const AxisTransform line = job.transform_along(job.only_axis);
  require(line.kind == Kind::fft || line.kind == Kind::rfft, "{} needs the kind fft or rfft, not {}", what,
          name(line.kind));
  require(line.is_full(), "{} cannot be given together with modes or lengths", what);
  require(job.axes() < max_axes, "{} takes an array of at most {} axes", what, max_axes - 1);
}

void describe(Job& job, const FftProblem& problem) {
  const Transform& transform = problem.transform;
  job.type = Job::Type::fft;
  job.input_element = datatype_of(problem.field_element);
  job.output_element = datatype_of(problem.spectrum_element);
  if (const auto* layout = std::get_if<Layout>(&problem.field))
    job.input = checked("the input layout", *layout);
  if (transform.spectrum) job.output = checked("the output layout", *transform.spectrum);
  job.input_shape = job.input ? job.input->shape() : std::get<Shape>(problem.field);
  check_shape(job.input_shape);
  require(transform.grid.empty() || !job.input, "a grid cannot be given together with the field's layout");
  job.grid = transform.grid;
  job.fields = transform.fields;
  job.norm = transform.norm;
  job.kinds = kinds_by_axis(transform.kinds, job.axes(), !is_complex(job.input_element));
  check_types(job);

  job.lengths = transform.lengths.empty() ? job.input_shape : transform.lengths;
  job.modes = transform.modes.empty() ? job.lengths : transform.modes;
  for (const auto& [name, list] : {std::pair{"lengths", job.lengths}, {"modes", job.modes}}) {
    require(list.size() == job.axes(), "{} {} must have an entry for each axis of shape {}", name, list,
            job.input_shape);
  }
  check_shape(job.lengths);
  for (int axis = 0; axis < job.axes(); ++axis) {
    check_transform(job.transform_along(axis), job.axes());
    job.output_shape.push_back(job.transform_along(axis).outputs());
    if (job.kinds[axis] != Kind::none && std::ranges::count(job.kinds, Kind::none) == job.axes() - 1)
      job.only_axis = axis;
  }
  scramble(job, transform);
  job.pencils = transform.pencils;
  keep_whole(job, transform.whole_axes);
  if (transform.line_axis) {
    job.line_axis = *transform.line_axis;
    require(job.line_axis >= 0 && job.line_axis < job.axes() && job.kinds[job.line_axis] == Kind::none,
            "line_axis {} must be an axis of kind none", axis_number(job.line_axis, job.axes()));
  }
}

}  // namespace

std::optional<Fold> Job::scrambling(Fold::End end) const {
  const bool scrambled = end == Fold::End::field ? scrambled_field : scrambled_spectrum;
  if (!scrambled || !can_split(transform_along(only_axis), axes())) return std::nullopt;
  return Fold(transform_along(only_axis), axes(), end, true);
}

Job make_job(const Problem& problem) {
  Job job;
  std::visit([&](const auto& given) { describe(job, given); }, problem);
  job.kinds.resize(job.axes(), Kind::none);
  require(job.fields >= 1 && job.fields <= max_fields, "fields must lie between 1 and {}, not {}", max_fields,
          job.fields);
  if (job.output && job.output->shape() != job.output_shape) {
    const Shape& given = job.output->shape();
    fail(ErrorCode::invalid_argument, "the output layout has shape {}, but must have {}{}", given,
         job.output_shape,
         std::ranges::is_permutation(given, job.output_shape)
             ? "; to transpose an array in memory, keep its shape and give the layout an order"
             : "");
  }
  const std::int64_t cells =
      std::max({job.input_shape.product(), job.lengths.product(), job.input ? job.input->size() : 0,
                job.output ? job.output->size() : 0});
  require(static_cast<double>(cells) * static_cast<double>(job.fields * job.output_element.bytes) <= 0x1p60,
          "shape {} is too large: the limit is 2^60 bytes", job.input_shape);
  return job;
}

void check_output_axis(const Job& job, int axis) {
  const int axes = job.output_shape.size();
  require(axis >= 0 && axis < axes, "there is no axis {} in shape {}", axis_number(axis, axes),
          job.output_shape);
}

std::vector<std::pair<std::string, std::string>> arguments_of(const Job& job) {
  static constexpr std::array types{"a redistribution", "a transform", "a halo", "a sum"};
  std::vector<std::string_view> kinds;
  Index periodic;
  Index whole_axes;
  Index summed_axes;
  for (int axis = 0; axis < job.axes(); ++axis) {
    kinds.push_back(name(job.kinds[axis]));
    periodic.push_back(job.periodic[axis] ? 1 : 0);
    if (job.whole_axes[axis]) whole_axes.push_back(axis_number(axis, job.axes()));
    if (job.summed_axes[axis]) summed_axes.push_back(axis_number(axis, job.axes()));
  }
  if (numbering() == Numbering::fortran) std::ranges::reverse(kinds);
  return {
      {"the plan", types.at(static_cast<int>(job.type))},
      {"shape", to_text(job.input_shape)},
      {"the element type", text_of(job.input_element)},
      {"kinds", fmt::format("{}", fmt::join(kinds, ","))},
      {"norm", std::string(name(job.norm))},
      {"lengths", job.lengths.empty() || job.lengths == job.input_shape ? left_out : to_text(job.lengths)},
      {"modes", to_text(job.modes)},
      {"grid", to_text(job.grid)},
      {"fields", std::to_string(job.fields)},
      {"line_axis", std::to_string(job.line_axis < 0 ? -1 : axis_number(job.line_axis, job.axes()))},
      {"the input layout", job.input ? "given" : "not given"},
      {"the output layout", job.output ? "given" : "not given"},
      {"periodic", to_text(periodic)},
      {"corners", job.corners ? "on" : "off"},
      {"whole_axes", whole_axes.empty() ? left_out : fmt::format("{}", fmt::join(whole_axes, ","))},
      {"the summed axes", summed_axes.empty() ? left_out : fmt::format("{}", fmt::join(summed_axes, ","))},
      {"pencils", job.pencils ? "on" : left_out},
      {"scrambled_field", job.scrambled_field ? "on" : left_out},
      {"scrambled_spectrum", job.scrambled_spectrum ? "on" : left_out}};
}

}  // namespace repencil::core
