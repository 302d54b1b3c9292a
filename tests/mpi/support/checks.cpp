#include "mpi/support/checks.hpp"

#include <algorithm>

namespace repencil::test {
namespace {

/// The owned cell whose value belongs in `cell`, if the halo serves it.
std::optional<Index> owner_of(const HaloProblem& problem, Index cell) {
  const Box& box = problem.layout.box();
  const std::vector<bool>& periodic = problem.boundary.periodic;
  int outside = 0;
  for (int axis = 0; axis < cell.size(); ++axis) {
    const std::int64_t n = problem.layout.shape()[axis];
    const bool wraps = !periodic.empty() && periodic[periodic.size() == 1 ? 0 : axis];
    if (!wraps && (cell[axis] < 0 || cell[axis] >= n)) return std::nullopt;
    outside += cell[axis] < box.lower[axis] || cell[axis] >= box.upper[axis] ? 1 : 0;
    cell[axis] = (cell[axis] % n + n) % n;
  }
  return outside <= 1 || problem.boundary.corners ? std::optional(cell) : std::nullopt;
}

}  // namespace

std::string text(const Index& index) {
  return testing::PrintToString(std::vector(index.begin(), index.end()));
}

std::string text(const FftCase& fft) {
  std::string result = "shape " + text(fft.shape) + ", kinds";
  for (const Kind kind : fft.transform.kinds) result.append(" ").append(name(kind));
  return result.append(", norm ").append(name(fft.transform.norm)) + ", modes " + text(fft.transform.modes) +
         ", lengths " + text(fft.transform.lengths) + (fft.single ? ", single" : "") +
         (fft.in_place ? ", in place" : "") + (fft.transform.scrambled_field ? ", scrambled field" : "") +
         (fft.transform.scrambled_spectrum ? ", scrambled spectrum" : "");
}

FftProblem FftCase::problem() const {
  const std::vector<Kind> kinds = kinds_of(transform, shape.size());
  const bool halved = std::count(kinds.begin(), kinds.end(), Kind::rfft) > 0;
  const bool periodic = complex || std::count(kinds.begin(), kinds.end(), Kind::fft) > 0;
  const Element real_element = single ? Element::of<float>() : real64;
  const Element complex_element = single ? Element::of<std::complex<float>>() : complex128;
  FftProblem result{periodic && !halved ? complex_element : real_element,
                    periodic || halved ? complex_element : real_element, shape, transform};
  if (field) result.field = *field;
  return result;
}

Shape FftCase::spectrum_shape() const {
  const std::vector<Kind> kinds = kinds_of(transform, shape.size());
  Shape result = modes();
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (kinds[axis] == Kind::rfft) result[axis] = result[axis] / 2 + 1;
  }
  return result;
}

void check_fft(const FftCase& fft) {
  SCOPED_TRACE(text(fft));
  Plan plan = fft.plan();
  check_fft(plan, fft);
  plan.close();
}

void check_fft(Plan& plan, const FftCase& fft, const Mirror::Allocator& allocator) {
  const FftProblem problem = fft.problem();
  const Layout& from = plan.input_layout();
  const Layout& to = plan.output_layout();
  EXPECT_EQ(text(to.shape()), text(fft.spectrum_shape()));
  EXPECT_TRUE(!fft.field || from == *fft.field);
  EXPECT_TRUE(!fft.transform.spectrum || to == *fft.transform.spectrum);
  std::int64_t cells = to.box().size();
  MPI_Allreduce(MPI_IN_PLACE, &cells, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  EXPECT_EQ(cells, to.shape().product());

  const int count = fft.transform.fields;
  const Batch fields = random_batch(fft.shape, problem.field_element.complex, count);
  Batch spectra = reference_forward(fields, fft.transform);
  const std::size_t room = fft.in_place ? to.size() * problem.spectrum_element.bytes : 0;
  Mirror field(from, problem.field_element, count, room, allocator);
  Mirror spectrum = fft.in_place ? field.as(to, problem.spectrum_element)
                                 : Mirror(to, problem.spectrum_element, count, 0, allocator);
  field.set(fields);
  forward(plan, field, spectrum);
  spectrum.expect_near(spectra);
  if (!fft.in_place) field.expect_exactly(fields);

  SCOPED_TRACE("backward");
  if (fft.lengths() != fft.shape) {  // What is cut off should not be zero already.
    spectra =
        reference_forward(random_batch(fft.lengths(), problem.field_element.complex, count), fft.transform);
  }
  Mirror result = fft.in_place ? field.as(from, problem.field_element)
                               : Mirror(from, problem.field_element, count, 0, allocator);
  spectrum.set(spectra);
  backward(plan, spectrum, result);
  result.expect_near(reference_backward(spectra, fft.shape, fft.transform));
  if (!fft.in_place) spectrum.expect_exactly(spectra);
}

void check_redistribution(const RedistributionProblem& problem, const Options& options) {
  Plan plan(MPI_COMM_WORLD, problem, options);
  check_redistribution(plan, problem);
  plan.close();
}

void check_redistribution(Plan& plan, const RedistributionProblem& problem,
                          const Mirror::Allocator& allocator) {
  SCOPED_TRACE("shape " + text(problem.from.shape()) + ", " + std::to_string(problem.element.bytes) +
               " bytes");
  Mirror from(problem.from, problem.element, problem.fields, 0, allocator);
  Mirror to(problem.to, problem.element, problem.fields, 0, allocator);
  for (const bool forth : {true, false}) {
    const Batch values = random_batch(problem.from.shape(), true, problem.fields, forth ? 1 : 2);
    (forth ? from : to).set(values);
    forth ? forward(plan, from, to) : backward(plan, to, from);
    from.expect_exactly(values);
    to.expect_exactly(values);
  }
}

Values filled(const HaloProblem& problem, const Batch& fields) {
  return [&](int field, const Index& cell) {
    const std::optional<Index> owner = owner_of(problem, cell);
    return owner ? std::optional(fields[field][*owner]) : std::nullopt;
  };
}

void check_halo(const HaloProblem& problem, const Options& options) {
  const Layout& layout = problem.layout;
  SCOPED_TRACE("shape " + text(layout.shape()) + ", ghosts " + text(layout.ghosts()));
  const int count = problem.boundary.fields;
  Plan plan(MPI_COMM_WORLD, problem, options);
  Mirror array(layout, problem.element, count);
  Batch fields = random_batch(layout.shape(), true, count);
  for (Whole& field : fields) field.each([](const Index&, Value& value) { value *= 1000; });  // For integers.
  array.set(fields);
  forward(plan, array, array);
  array.expect(filled(problem, fields));
  if (problem.element.scalar == Scalar::opaque) return plan.close();

  SCOPED_TRACE("adding");
  // Small whole numbers add exactly, in any order.
  const auto start = [&, rank = world_rank()](int field, const Index& cell) {
    return Value(static_cast<double>(1 + (7 * layout.offset(cell) + 13 * rank + field) % 101), 3 + rank);
  };
  Batch sums(count, Whole(layout.shape()));
  for (int field = 0; field < count; ++field) {
    each_cell(layout.size() > 0 ? layout.ghosted_box() : Box{}, [&](const Index& cell) {
      if (const auto owner = owner_of(problem, cell)) sums[field][*owner] += start(field, cell);
    });
    MPI_Allreduce(MPI_IN_PLACE, sums[field].data(), static_cast<int>(2 * layout.shape().product()),
                  MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  array.set([&](int field, const Index& cell) { return start(field, cell); });
  backward(plan, array, array);
  array.expect([&](int field, const Index& cell) {
    return layout.box().contains(cell) ? sums[field][cell] : start(field, cell);
  });
  plan.close();
}

std::int64_t least_workspace(const Problem& problem, Options options) {
  options.workspace = 0;
  try {
    Plan(MPI_COMM_WORLD, problem, options).close();
  } catch (const Error& error) {
    const std::string message = error.what();
    EXPECT_EQ(error.code(), ErrorCode::out_of_memory) << message;
    return std::stoll(message.substr(message.find("at least ") + 9));
  }
  return 0;
}

Layout slabs(const Shape& shape, int axis, const Storage& storage) {
  Index grid = Index::filled(shape.size(), 1);
  grid[axis] = world_size();
  return Layout::split(MPI_COMM_WORLD, shape, grid, storage);
}

Index grid_over(int split_axes, int axes) {
  std::vector<int> grid(split_axes, 0);
  grid.resize(axes, 1);
  MPI_Dims_create(world_size(), axes, grid.data());
  return grid;
}

Shape Dice::shape(int axes, int most) {
  Shape result;
  while (result.size() < axes) result.push_back(roll(1, most));
  return result;
}

Layout Dice::layout(const Shape& shape, const Index& ghosts) {
  std::vector<Box> boxes{Box::whole(shape)};
  while (std::ssize(boxes) < world_size()) {
    Box& lower = boxes[roll(0, static_cast<int>(boxes.size()) - 1)];
    Box upper = lower;
    const int axis = roll(0, shape.size() - 1);
    const int extent = static_cast<int>(lower.extent(axis));
    lower.upper[axis] = upper.lower[axis] += extent > 1 && roll(0, 7) > 0 ? roll(1, extent - 1) : 0;
    boxes.push_back(upper);
  }
  std::shuffle(boxes.begin(), boxes.end(), generator_);
  Dice own(roll(0, 1 << 20) + world_rank());
  Storage storage{.ghosts = ghosts};
  for (int axis = 0; axis < shape.size(); ++axis) {
    storage.order.push_back(axis);
    storage.padding.push_back(own.roll(0, 3) / 2);
  }
  std::shuffle(storage.order.begin(), storage.order.end(), own.generator_);
  return {shape, boxes[world_rank()], storage};
}

FftCase Dice::fft(const Shape& shape) {
  FftCase result{shape, {.norm = static_cast<Norm>(roll(0, 3))}};
  for (const std::int64_t n : shape) {
    const auto kind = flip() ? Kind::fft : all_kinds[roll(0, static_cast<int>(std::size(all_kinds)) - 1)];
    result.transform.kinds.push_back(kind == Kind::rfft || (kind == Kind::dct1 && n == 1) ? Kind::none
                                                                                          : kind);
  }
  if (flip()) result.transform.kinds[roll(0, shape.size() - 1)] = Kind::rfft;
  result.single = flip();
  result.complex = flip();
  return result;
}

FftCase Dice::line() {
  // A batch is split for the sake of balance only from a length of 4096 on.
  constexpr int long_lengths[] = {4096, 4097, 4099, 4100, 4106, 4125};
  const int length = roll(0, 7) == 0 ? long_lengths[roll(0, 5)]
                     : flip()        ? roll(2, 16) * roll(2, 16)
                                     : roll(1, 100);
  FftCase result{shape(flip() ? 1 : roll(2, 3), 2), {.norm = static_cast<Norm>(roll(0, 3))}};
  const int axis = roll(0, result.shape.size() - 1);
  result.shape[axis] = length;
  result.transform.kinds.assign(result.shape.size(), Kind::none);
  result.transform.kinds[axis] = flip() ? Kind::fft : Kind::rfft;
  result.transform.scrambled_field = roll(0, 2) == 0;
  result.transform.scrambled_spectrum = roll(0, 2) == 0;
  result.single = flip();
  return result;
}

void Dice::resize(FftCase& fft) {
  const std::vector<Kind> kinds = kinds_of(fft.transform, fft.shape.size());
  const bool pads = roll(0, 2) == 0;
  const bool drops = roll(0, 2) == 0;
  for (int axis = 0; axis < fft.shape.size(); ++axis) {
    const bool resizes = kinds[axis] != Kind::none && kinds[axis] != Kind::hc2r;
    int n = static_cast<int>(fft.shape[axis]);
    if (pads && resizes && axis < 4 && flip()) n += roll(1, n + 1);
    if (pads) fft.transform.lengths.push_back(n);
    if (drops) fft.transform.modes.push_back(resizes ? roll(1, n) : n);
  }
}

}  // namespace repencil::test
