#include "check/problems.hpp"

#include <fmt/format.h>

#include <repencil/npy.hpp>

#include <cmath>
#include <fstream>
#include <numbers>
#include <span>

#include "workload/loops.hpp"
#include "workload/product.hpp"
#include "workload/workload.hpp"

namespace repencil::cli {
namespace {

using enum Kind;
constexpr Element real = Element::of<double>();
constexpr Element complex = Element::of<std::complex<double>>();

/// Keeps the first fault. It never waits for other ranks, which may have left the problem with an error.
struct Comparison {
  void expect(const char* what, const AnyArray& array, const Values& expected) {
    if (array.bytes() == 0 || outcome.result != Result::right) return;
    const double error = array.distance(MPI_COMM_SELF, expected);
    if (error > (array.element().scalar == Scalar::float32 ? 1e-3 : 1e-9))
      outcome = {Result::wrong, fmt::format("{} has a relative error of {:.1e}", what, error)};
  }

  /// Collective.
  void close(Plan& plan, const Setting& setting) {
    outcome.carried = outcome.carried || plan.report().bytes_by_transport[*setting.options.transport] > 0;
    plan.close();
  }

  Outcome outcome;
};

AnyArray array_of(const Setting& setting, const Layout& layout, Element element, const Values& values = {}) {
  AnyArray array(setting.comm, layout, element, setting.options.device);
  if (values) array.fill(values);
  return array;
}

/// Each rank gets a few lines, and the ranks divide no axis evenly but by chance.
Shape small_shape(const Setting& setting) {
  const auto side = 2 * static_cast<std::int64_t>(std::ceil(std::sqrt(setting.comm.size())));
  return {side + 9, side + 14, side + 18};
}

/// About 65,000 cells for each rank, so that messages are too long to be sent eagerly.
Shape large_shape(const Setting& setting) {
  const auto side = static_cast<std::int64_t>(std::cbrt(65e3 * setting.comm.size()));
  return {side + 3, side - 2, side};
}

void try_transform(const Setting& setting, const FftProblem& problem, Comparison& comparison) {
  Plan plan(setting.comm, problem, setting.options);
  const Product field(plan.input_layout().shape(), problem.field_element.complex);
  const Product spectrum = field.padded(problem.transform.lengths).transformed(problem.transform.kinds);
  const AnyArray in = array_of(setting, plan.input_layout(), problem.field_element, std::cref(field));
  AnyArray out = array_of(setting, plan.output_layout(), problem.spectrum_element);
  plan.start(Direction::forward, in, out).wait();
  comparison.expect("the forward transform", out, std::cref(spectrum));
  out.fill([&](const Index& k) { return -spectrum(k); });
  plan.start(Direction::backward, out, in).wait();
  comparison.expect("the backward transform", in, [&](const Index& cell) { return -field(cell); });
  comparison.close(plan, setting);
}

/// The cross product of (1, 2, 3) f and (2, 1, 4) 2 cos x is (5, 2, -3) f 2 cos x. The cosine moves each mode
/// of f up and down by one along axis 0, where those that leave the kept modes are dropped.
void try_product(const Setting& setting, Comparison& comparison) {
  const Shape shape = small_shape(setting);
  const std::vector kinds{fft, fft, rfft};
  Shape modes = shape;
  for (std::int64_t& extent : modes) extent = extent / 3 * 2 - 1;  // Odd, so that none is a Nyquist mode.
  Plan plan(setting.comm,
            FftProblem{real, complex, shape, {.kinds = kinds, .modes = modes, .fields = cross_inputs}},
            setting.options);
  const Product spectrum = Product(shape, false).transformed(kinds, modes);
  Batch in;
  for (const double factor : {1, 2, 3})
    in.push_back(array_of(setting, plan.output_layout(), complex,
                          [&](const Index& k) { return factor * spectrum(k); }));
  for (const double factor : {2, 1, 4}) {
    in.push_back(array_of(setting, plan.output_layout(), complex, [&](const Index& k) {
      const bool wave = (k[0] == 1 || k[0] == modes[0] - 1) && k[1] == 0 && k[2] == 0;
      return wave ? factor * static_cast<double>(shape.product()) : 0;
    }));
  }
  const Batch out(setting.comm, cross_outputs, plan.output_layout(), complex, plan.device());
  plan.product(in, out, cross_product(real, plan.device()));
  const std::array<double, cross_outputs> factors{5, 2, -3};
  for (int i = 0; i < cross_outputs; ++i) {
    comparison.expect("the product", out[i], [&](const Index& k) {
      std::complex<double> sum;
      for (const int step : {-1, 1}) {
        const std::int64_t from = wave_number(fft, modes[0], k[0]) + step;
        if (2 * std::abs(from) < modes[0]) sum += spectrum({from, k[1], k[2]});
      }
      return factors[i] * sum;
    });
  }
  comparison.close(plan, setting);
}

}  // namespace

Outcome try_transforms(const Setting& setting) {
  Comparison comparison;
  const Shape shape = small_shape(setting);
  try_transform(setting, {real, complex, shape, {{fft, fft, rfft}}}, comparison);
  const Shape lengths{2 * shape[0], shape[1] + 3, 2 * shape[2]};
  try_transform(setting, {real, complex, shape, {.kinds = {fft, fft, rfft}, .lengths = lengths}}, comparison);
  const Element single = Element::of<std::complex<float>>();
  const Layout bricks = Layout::split(setting.comm, shape, {}, {.order = {2, 0, 1}, .padding = {0, 1, 0}});
  try_transform(setting, {single, single, bricks, {{fft, dct2, fft}}}, comparison);
  try_transform(setting, {real, real, shape, {{r2hc, dht, hc2r}}}, comparison);
  // One line, which is split in two and spread over the ranks.
  try_transform(setting, {complex, complex, Shape{shape[0] * shape[1]}, {{fft}}}, comparison);
  try_transform(setting, {real, complex, Shape{shape[1] * shape[2]}, {{rfft}}}, comparison);
  return comparison.outcome;
}

Outcome try_apply(const Setting& setting) {
  Comparison comparison;
  const Shape shape = small_shape(setting);
  const std::vector kinds{fft, fft, rfft};
  Plan plan(setting.comm, FftProblem{real, complex, shape, {kinds}}, setting.options);
  const Product field(shape, false);
  AnyArray array = array_of(setting, plan.input_layout(), real, std::cref(field));
  const AnyArray smooth = array_of(setting, plan.output_layout(), complex);

  // These phases shift the field by one cell along each axis.
  const AnyArray phases = array_of(setting, plan.operator_layout(), complex, [&](const Index& k) {
    double turns = 0;
    for (int axis = 0; axis < 3; ++axis)
      turns += static_cast<double>(k[axis]) / static_cast<double>(shape[axis]);
    return std::polar(1.0, 2 * std::numbers::pi * turns);
  });
  plan.apply(array, array, {.form = Operator::Form::complex_multiplier, .multiplier = phases.data()});
  comparison.expect("the result of a multiplier", array, [&](const Index& i) {
    return field({i[0] + 1, i[1] + 1, i[2] + 1});
  });

  const Product spectrum = field.transformed(kinds);
  array.fill(std::cref(field));
  plan.apply(array, array, smoothing(complex, plan.device()));
  plan.start(Direction::forward, array, smooth).wait();
  comparison.expect("the result of an operator", smooth,
                    [&](const Index& k) { return spectrum(k) / (1 + squared_wave_number(k, shape, kinds)); });
  comparison.close(plan, setting);
  try_product(setting, comparison);
  return comparison.outcome;
}

Outcome try_redistribution(const Setting& setting) {
  Comparison comparison;
  const Shape shape = large_shape(setting);
  const Layout from = Layout::split(setting.comm, shape, {0, 0, 1});
  const Layout to = Layout::split(setting.comm, shape, {1, 0, 0}, {.order = {2, 1, 0}});
  Plan plan(setting.comm, RedistributionProblem{complex, from, to}, setting.options);
  const Product field(shape, true);
  const AnyArray in = array_of(setting, from, complex, std::cref(field));
  const auto owner = std::make_shared<Array<std::complex<double>>>(plan.allocate<std::complex<double>>(to));
  AnyArray out(to, complex, {owner, owner->data()}, plan.device());
  plan.start(Direction::forward, in, out).wait();
  comparison.expect("the plan's own array", out, std::cref(field));
  const auto negated = [&](const Index& cell) { return -field(cell); };
  out.fill(negated);
  plan.start(Direction::backward, out, in).wait();
  comparison.expect("the plain array", in, negated);
  comparison.close(plan, setting);
  return comparison.outcome;
}

Outcome try_halo(const Setting& setting) {
  Comparison comparison;
  const Layout layout = Layout::split(setting.comm, small_shape(setting), {}, {.ghosts = {1, 1, 1}});
  Plan plan(setting.comm, HaloProblem{real, layout, {.periodic = {true}}}, setting.options);
  const Product field(layout.shape(), false);
  const AnyArray array = array_of(setting, layout, real, std::cref(field));
  plan.start(Direction::forward, array, array).wait();
  comparison.expect("the filled array", array, std::cref(field));
  plan.start(Direction::backward, array, array).wait();
  comparison.expect("the sum of the ghosts", array, [&](const Index& cell) {
    const Box& box = layout.box();
    double copies = 1;  // Each face that a cell touches is mirrored by a neighbour.
    for (int axis = 0; axis < 3 && box.contains(cell); ++axis)
      copies *= 1 + (cell[axis] == box.lower[axis] ? 1 : 0) + (cell[axis] + 1 == box.upper[axis] ? 1 : 0);
    return copies * field(cell);
  });
  comparison.close(plan, setting);
  return comparison.outcome;
}

Outcome try_collectives(const Setting& setting, DeviceRoute route) {
  Comparison comparison;
  Communicator comm = setting.comm.duplicate();
  comm.set_device_route(route);
  const Collectives calls = comm.on(setting.options.device);
  const int rank = comm.rank();
  const int ranks = comm.size();
  const std::int64_t part = 70'001 / ranks + 1;
  const Layout layout({part * ranks}, Box::whole({part * ranks}));
  const auto value = [](std::int64_t owner, std::int64_t i) {
    return static_cast<double>(1 + 3 * owner + i % 1009);
  };
  const AnyArray in = array_of(setting, layout, real, [&](const Index& i) { return value(rank, i[0]); });
  const AnyArray out = array_of(setting, layout, real);
  const std::span own(static_cast<double*>(in.data()), layout.size());
  const std::span result(static_cast<double*>(out.data()), layout.size());

  calls.allreduce(own, result, sum);
  comparison.expect("allreduce", out,
                    [&](const Index& i) { return ranks * (value(0, i[0]) + value(ranks - 1, i[0])) / 2; });
  calls.start().alltoall(own, result).wait();
  comparison.expect("alltoall", out,
                    [&](const Index& i) { return value(i[0] / part, rank * part + i[0] % part); });
  calls.allgatherv(own.first(part), result);
  comparison.expect("allgatherv", out, [&](const Index& i) { return value(i[0] / part, i[0] % part); });
  calls.scan(own, result, max);
  comparison.expect("scan", out, [&](const Index& i) { return value(rank, i[0]); });
  calls.broadcast(own, ranks - 1);
  comparison.expect("broadcast", in, [&](const Index& i) { return value(ranks - 1, i[0]); });
  return comparison.outcome;
}

Outcome try_file(const Setting& setting, const std::string& path) {
  const Setting on_host{Communicator::wrap(setting.comm)};
  const Shape shape = small_shape(setting);
  const Product field(shape, false);
  const Layout bricks = Layout::split(setting.comm, shape, {}, {.order = {2, 1, 0}});
  try {
    save_npy(setting.comm, path, bricks, real, array_of(on_host, bricks, real, std::cref(field)).data());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::file_error) throw;
    return {Result::unavailable, error.what()};
  }

  // Each rank reads one row with the system's own calls. The data ends the file.
  Comparison comparison;
  const std::int64_t row = (shape[0] * shape[1] - 1) * (setting.comm.rank() + 1) / setting.comm.size();
  const Index first{row / shape[1], row % shape[1], 0};
  const AnyArray bytes = array_of(on_host, {shape, {first, {first[0] + 1, first[1] + 1, shape[2]}}}, real);
  std::ifstream(path, std::ios::binary)
      .seekg((row * shape[2] - shape.product()) * real.bytes, std::ios::end)
      .read(static_cast<char*>(bytes.data()), shape[2] * real.bytes);
  comparison.expect("the file", bytes, std::cref(field));

  const AnyArray loaded = array_of(on_host, Layout::split(setting.comm, shape, {1, 0, 0}), real);
  load_npy(setting.comm, path, loaded.layout(), real, loaded.data());
  comparison.expect("the array that was loaded", loaded, std::cref(field));
  return comparison.outcome;
}

}  // namespace repencil::cli
