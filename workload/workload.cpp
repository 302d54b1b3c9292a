#include "workload/workload.hpp"

#include <algorithm>

#include "workload/parse.hpp"
#include "workload/product.hpp"

namespace repencil::cli {
namespace {

template <class T>
void smooth_tile(const Tile* tile, void* /*context*/) {
  auto divide = [](const Mode& k, T& value) { value /= static_cast<detail::RealOf<T>>(1 + k.norm2()); };
  detail::run_on_tile<T, decltype(divide)>(tile, &divide);
}

Plan plan_that_fits(MPI_Comm comm, const Scenario& scenario) {
  const double share =
      static_cast<double>(scenario.shape.product() * scenario.input_element().bytes) / size_of(comm);
  if (scenario.options.device == Device::cpu) require_memory(comm, 2 * share);
  return {comm, scenario.problem(comm), scenario.options};
}

}  // namespace

Index slabs_along(int axis, int axes, MPI_Comm comm) {
  Index grid = Index::filled(axes, 1);
  grid[axis] = size_of(comm);
  return grid;
}

std::int64_t wave_number(Kind kind, std::int64_t n, std::int64_t i) {
  return kind == Kind::fft && 2 * i >= n ? i - n : i;
}

double squared_wave_number(const Index& cell, const Shape& shape, const std::vector<Kind>& kinds) {
  double sum = 0;
  for (int axis = 0; axis < cell.size(); ++axis) {
    const auto k = static_cast<double>(wave_number(kinds[axis], shape[axis], cell[axis]));
    if (kinds[axis] != Kind::none) sum += k * k;
  }
  return sum;
}

std::vector<Kind> kinds_by_axis(const std::vector<Kind>& kinds, int axes) {
  if (static_cast<int>(kinds.size()) == axes) return kinds;
  if (kinds.size() != 1) {
    refuse("--kinds names {} kinds, but the array has {} axes; give one kind, or one for each axis",
           kinds.size(), axes);
  }
  std::vector<Kind> all(axes, kinds[0] == Kind::rfft ? Kind::fft : kinds[0]);
  all.back() = kinds[0];
  return all;
}

Scenario Scenario::parse(std::string_view shape, std::string_view kinds, std::string_view precision) {
  Scenario scenario;  // Not one initialiser: if that throws, GCC 12 destroys a nested aggregate twice.
  scenario.shape = parse_shape(shape);
  scenario.transform.kinds = parse_kinds(kinds);
  scenario.single = parse_choice("--precision", precision, {"double", "single"}) == 1;
  return scenario;
}

FftProblem Scenario::fft() const {
  const std::vector<Kind> all = kinds();
  const bool halved = std::count(all.begin(), all.end(), Kind::rfft) > 0;
  const bool periodic = std::count(all.begin(), all.end(), Kind::fft) > 0;
  return {float_element(single, periodic && !halved), float_element(single, periodic || halved), shape,
          transform};
}

Problem Scenario::problem(MPI_Comm comm) const {
  if (op == Op::fft || op == Op::apply) return fft();
  const int axes = shape.size();
  const Element element = input_element();
  if (op == Op::halo) {
    const Layout layout = Layout::split(comm, shape, transform.grid, {.ghosts = Index::filled(axes, 1)});
    return HaloProblem{element, layout, {.periodic = {true}}};
  }
  Index reversed;
  for (int axis = axes - 1; axis >= 0; --axis) reversed.push_back(axis);
  const Index grid = transform.grid.empty() ? slabs_along(0, axes, comm) : transform.grid;
  return RedistributionProblem{
      element, Layout::split(comm, shape, grid),
      Layout::split(comm, shape, slabs_along(axes - 1, axes, comm), {.order = reversed})};
}

Operator smoothing(Element spectrum, Device device) {
  if (device == Device::cuda)
    return {.form = Operator::Form::expression, .expression = "value /= 1 + k.norm2()"};
  const bool single = spectrum.scalar == Scalar::float32;
  if (!spectrum.complex) return {.function = single ? smooth_tile<float> : smooth_tile<double>};
  return {.function = single ? smooth_tile<std::complex<float>> : smooth_tile<std::complex<double>>};
}

Workload::Workload(MPI_Comm comm, const Scenario& scenario, Memory memory)
    : comm_(comm),
      scenario_(scenario),
      plan_(plan_that_fits(comm, scenario)),
      input_(make_array(plan_.input_layout(), scenario.input_element(), memory)),
      output_(make_array(plan_.output_layout(), scenario.output_element(), memory, input_.bytes())),
      result_(output_.as(input_.layout(), input_.element())) {}

AnyArray Workload::make_array(const Layout& layout, Element element, Memory memory, std::size_t least_bytes) {
  const Shape bytes{
      std::max<std::int64_t>({layout.size() * element.bytes, static_cast<std::int64_t>(least_bytes), 1})};
  if (memory == Memory::plain)
    return {layout, element, allocate(comm_, bytes[0], plan_.device()), plan_.device()};
  const auto owner =
      std::make_shared<Array<std::byte>>(plan_.allocate<std::byte>({bytes, Box::whole(bytes)}));
  return {layout, element, {owner, owner->data()}, plan_.device()};
}

void Workload::forward() {
  plan_.start(Direction::forward, input_, scenario_.op == Op::halo ? input_ : output_).wait();
}

void Workload::backward() {
  plan_.start(Direction::backward, scenario_.op == Op::halo ? input_ : output_, input_).wait();
}

double Workload::error() {
  const Product field(scenario_.shape, input_.element().complex);
  input_.fill(std::cref(field));
  forward();
  if (scenario_.op == Op::halo) return input_.distance(comm_, std::cref(field));

  const std::vector<Kind> kinds = scenario_.kinds();
  const Product spectrum =
      scenario_.op == Op::transpose ? field : field.transformed(kinds, scenario_.transform.modes);
  const double first = output_.distance(comm_, std::cref(spectrum));
  if (scenario_.op == Op::apply) {
    plan_.apply(input_, input_, smoothing(output_.element(), plan_.device()));
    forward();
    return std::max(first, output_.distance(comm_, [&](const Index& k) {
      return spectrum(k) / (1 + squared_wave_number(k, scenario_.shape, kinds));
    }));
  }
  input_.randomize();
  backward();
  output_.randomize();
  forward();
  const double gain =
      scenario_.transform.norm == Norm::none ? static_cast<double>(scenario_.shape.product()) : 1;
  return std::max(first, output_.distance(comm_, [&](const Index& k) { return gain * spectrum(k); }));
}

Contender Workload::round_trip(const std::string& name) {
  const auto run = [this] {
    if (scenario_.op == Op::apply) {
      plan_.apply(input_, result_, smoothing(output_.element(), plan_.device()));
    } else {
      forward();
      backward();
    }
    input_.synchronize();
  };
  return {name, run, [this] { input_.randomize(); }};
}

Contender Workload::copy(const std::string& name) {
  return {name, [this] {
            result_.copy_from(input_);
            input_.copy_from(result_);
            input_.synchronize();
          }};
}

}  // namespace repencil::cli
