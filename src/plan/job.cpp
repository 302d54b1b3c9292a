#include "plan/job.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "plan/kinds.hpp"

namespace repencil::core {
namespace {

constexpr int max_periods = 64;
constexpr int max_fields = 4096;
constexpr std::int64_t max_element_bytes = 1 << 20;

std::string text_of(const Element& element) {
  static constexpr std::array names{"opaque", "float32", "float64", "int32", "int64"};
  if (element.scalar == Scalar::opaque) return fmt::format("an element of {} bytes", element.bytes);
  return fmt::format("{}{}", element.complex ? "complex " : "", names.at(static_cast<int>(element.scalar)));
}

void check_element(const Element& element) {
  require(element.bytes >= 1 && element.bytes <= max_element_bytes, "an element has 1 to {} bytes, not {}",
          max_element_bytes, element.bytes);
  require(element.scalar >= Scalar::opaque && element.scalar <= Scalar::int64, "the element type is unknown");
  const std::int64_t scalar_bytes =
      element.scalar == Scalar::float32 || element.scalar == Scalar::int32 ? 4 : 8;
  require(element.scalar == Scalar::opaque || element.bytes == scalar_bytes * (element.complex ? 2 : 1),
          "{} does not take {} bytes", text_of(element), element.bytes);
}

const Layout& checked(const char* what, const Layout& layout) {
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
  const Element& field = job.input_element;
  const auto real_axes = std::count(job.kinds.begin(), job.kinds.end(), Kind::rfft);
  require(field.scalar == Scalar::float32 || field.scalar == Scalar::float64,
          "a transform takes float32 or float64 data, not {}", text_of(field));
  require(real_axes <= 1, "only one axis can be rfft; make the others fft");
  require(real_axes == 0 || !field.complex, "rfft takes a real field, but this one is complex");
  require(field.complex || real_axes == 1 || std::count(job.kinds.begin(), job.kinds.end(), Kind::fft) == 0,
          "fft of a real field needs one rfft axis, or else a complex field");
  const Element expected = real_axes == 1 ? Element{2 * field.bytes, field.scalar, true} : field;
  require(job.output_element == expected, "with these kinds a field of {} has a spectrum of {}, not {}",
          text_of(field), text_of(expected), text_of(job.output_element));
}

void describe(Job& job, const RedistributionProblem& problem) {
  job.input_element = job.output_element = problem.element;
  job.input = checked("the input layout", problem.from);
  job.output = checked("the output layout", problem.to);
  job.input_shape = job.output_shape = problem.from.shape();
  job.fields = problem.fields;
}

void describe(Job& job, const HaloProblem& problem) {
  job.type = Job::Type::halo;
  job.input_element = job.output_element = problem.element;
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
        "the {} ghosts of periodic axis {} are more than {} times its length", ghosts, axis, max_periods);
  }
}

void describe(Job& job, const FftProblem& problem) {
  const Transform& transform = problem.transform;
  job.type = Job::Type::fft;
  job.input_element = problem.field_element;
  job.output_element = problem.spectrum_element;
  if (const auto* layout = std::get_if<Layout>(&problem.field))
    job.input = checked("the input layout", *layout);
  if (transform.spectrum) job.output = checked("the output layout", *transform.spectrum);
  job.input_shape = job.input ? job.input->shape() : std::get<Shape>(problem.field);
  check_shape(job.input_shape);
  require(transform.grid.empty() || !job.input, "a grid cannot be given together with the field's layout");
  job.grid = transform.grid;
  job.fields = transform.fields;
  job.norm = transform.norm;
  job.kinds = kinds_by_axis(transform.kinds, job.axes(), !job.input_element.complex);
  check_types(job);

  job.modes = transform.modes.empty() ? job.input_shape : transform.modes;
  require(job.modes.size() == job.axes(), "modes {} must have an entry for each axis of shape {}", job.modes,
          job.input_shape);
  for (int axis = 0; axis < job.axes(); ++axis) {
    const AxisTransform along{axis, job.kinds[axis], job.input_shape[axis], job.modes[axis]};
    check_transform(along);
    job.output_shape.push_back(along.outputs());
  }
  if (transform.line_axis) {
    job.line_axis = *transform.line_axis;
    require(job.line_axis >= 0 && job.line_axis < job.axes() && job.kinds[job.line_axis] == Kind::none,
            "line_axis {} must be an axis of kind none", job.line_axis);
  }
}

}  // namespace

Job make_job(const Problem& problem) {
  Job job;
  std::visit([&](const auto& given) { describe(job, given); }, problem);
  job.kinds.resize(job.axes(), Kind::none);
  check_element(job.input_element);
  check_element(job.output_element);
  require(job.fields >= 1 && job.fields <= max_fields, "fields must lie between 1 and {}, not {}", max_fields,
          job.fields);
  require(!job.output || job.output->shape() == job.output_shape,
          "the output layout has shape {}, but must have {}", job.output ? job.output->shape() : Shape{},
          job.output_shape);
  const std::int64_t cells = std::max(
      {job.input_shape.product(), job.input ? job.input->size() : 0, job.output ? job.output->size() : 0});
  require(static_cast<double>(cells) * static_cast<double>(job.fields * job.output_element.bytes) <= 0x1p60,
          "shape {} is too large: the limit is 2^60 bytes", job.input_shape);
  return job;
}

std::vector<std::pair<std::string, std::string>> arguments_of(const Job& job) {
  static constexpr std::array types{"a redistribution", "a transform", "a halo"};
  std::vector<std::string_view> kinds;
  Index periodic;
  for (int axis = 0; axis < job.axes(); ++axis) {
    kinds.push_back(name(job.kinds[axis]));
    periodic.push_back(job.periodic[axis] ? 1 : 0);
  }
  return {{"the plan", types.at(static_cast<int>(job.type))},
          {"shape", to_text(job.input_shape)},
          {"the element type", text_of(job.input_element)},
          {"kinds", fmt::format("{}", fmt::join(kinds, ","))},
          {"norm", std::string(name(job.norm))},
          {"modes", to_text(job.modes)},
          {"grid", to_text(job.grid)},
          {"fields", std::to_string(job.fields)},
          {"line_axis", std::to_string(job.line_axis)},
          {"the input layout", job.input ? "given" : "not given"},
          {"the output layout", job.output ? "given" : "not given"},
          {"periodic", to_text(periodic)},
          {"corners", job.corners ? "on" : "off"}};
}

Index common_order(const std::vector<Placement>& placements, int axes) {
  for (const Placement& placement : placements) {
    if (!placement.box.empty()) return placement.order;
  }
  return natural_order(axes);
}

Partition partition_of(const Shape& shape, const std::vector<Placement>& placements) {
  Partition partition{shape, {}};
  partition.boxes.reserve(placements.size());
  for (const Placement& placement : placements) partition.boxes.push_back(placement.box);
  return partition;
}

}  // namespace repencil::core
