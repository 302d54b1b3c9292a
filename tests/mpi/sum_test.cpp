// Sums over axes equal direct sums, in any layout of the other axes.
#include "mpi/support/checks.hpp"

namespace repencil::test {
namespace {

Layout replicated(const Shape& shape, const Storage& storage = {}) {
  return {shape, Box::whole(shape), storage};
}

Index without_axes(const Index& list, const Index& axes, std::int64_t if_none_is_left) {
  Index rest;
  for (int axis = 0; axis < list.size(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) rest.push_back(list[axis]);
  }
  return rest.empty() ? Index{if_none_is_left} : rest;
}

/// The terms are small integers, so that any order of adding them gives the same.
void check_sum(const RedistributionProblem& problem, const Options& options = test::options(),
               bool in_place = false) {
  const Layout& to = problem.to;
  Batch terms = random_batch(problem.from.shape(), problem.element.complex, problem.fields);
  Batch sums(problem.fields, Whole(to.shape()));
  for (int field = 0; field < problem.fields; ++field) {
    terms[field].each([&](const Index& cell, Value& value) {
      value = {std::round(90 * value.real()) + 0.0, std::round(90 * value.imag()) + 0.0};
      sums[field][without_axes(cell, problem.summed_axes, 0)] += value;
    });
  }
  Plan plan(MPI_COMM_WORLD, problem, options);
  Mirror in(problem.from, problem.element, problem.fields, in_place ? to.size() * problem.element.bytes : 0);
  const Mirror out = in_place ? in.as(to, problem.element) : Mirror(to, problem.element, problem.fields);
  for (int call = 0; call < 2; ++call) {
    in.set(terms);
    forward(plan, in, out);
    out.expect_exactly(sums);
  }
  if (!in_place) in.expect_exactly(terms);
  plan.close();
}

TEST(Transport, ADensityIsSummedIntoSlabsOrReplicated) {
  const Shape shape{36, 32, 2, 3};
  for (const Layout& from : {slabs(shape, 3), Layout::split(MPI_COMM_WORLD, shape, grid_over(4, 4))}) {
    check_sum({real64, from, replicated({36, 32}), 1, {2, 3}});
    check_sum({real64, from, slabs({36, 32}, 1, {.ghosts = {1, 1}}), 1, {3, 2}},
              with({{"ranks_per_node", "2"}}));
  }
}

TEST(AxisSum, AnyAxesOfAnyLayoutGoToAnyBoxes) {
  for (int seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Shape shape = dice.shape(dice.roll(1, 4), 6);
    Index axes{dice.roll(0, shape.size() - 1)};
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (axis != axes[0] && dice.flip()) axes.push_back(axis);
    }
    const Shape rest = without_axes(shape, axes, 1);
    const Layout from = dice.layout(shape);
    // Each rank takes its box from a tiling of its own, so that boxes overlap and leave gaps.
    const Layout to = seed % 2 == 0 ? dice.layout(rest) : Dice(seed + 100 * world_rank()).layout(rest);
    check_sum({dice.flip() ? real64 : complex128, from, to, dice.roll(1, 2), axes}, options(), seed % 3 == 0);
  }
}

TEST(AxisSum, EveryTypeIsSummedAlongAndAcrossRows) {
  const Shape shape{7, 3, 37};
  const Element integer_pair{8, Scalar::int32, true};
  for (const Element& element :
       {Element::of<float>(), Element::of<std::complex<float>>(), complex128, Element::of<std::int8_t>(),
        Element::of<std::int16_t>(), Element::of<int>(), Element::of<std::int64_t>(), integer_pair}) {
    check_sum({element, slabs(shape, 0), replicated({3}), 1, {0, 2}});
    check_sum({element, slabs(shape, 0), slabs({3, 37}, 1), 1, {0}});
  }
}

TEST(AxisSum, EightAxesWithGhostsAreSummedInAnyPattern) {
  const Shape shape{3, 2, 2, 2, 2, 2, 2, 2};
  const Layout from =
      slabs(shape, 0, {.ghosts = {0, 1, 0, 0, 1, 0, 0, 0}, .padding = {0, 0, 1, 1, 0, 1, 1, 1}});
  for (const Index& axes : {Index{7}, Index{0, 2, 4, 6}, Index{1, 2, 3, 4, 5, 6, 7}})
    check_sum({real64, from, replicated(without_axes(shape, axes, 1)), 2, axes});
}

TEST(AxisSum, AnEmptyAxisSumsToZeros) {
  check_sum({real64, slabs({5, 0}, 0), replicated({5}), 1, {1}});
  check_sum({real64, slabs({5, 0}, 0), replicated({0}), 1, {0}});
}

TEST(AxisSum, CopiesAreTheSameBitsWithAnyThreadsNodesAndTuning) {
  const Shape shape{20, 9, 40};
  for (const std::int64_t axis : {0, 2}) {
    const RedistributionProblem problem{
        real64, slabs(shape, static_cast<int>(axis)), replicated(without_axes(shape, {axis}, 1)), 1, {axis}};
    Mirror in(problem.from, real64);
    in.set([](int, const Index& i) { return std::exp(30 * std::sin(i[0] + 7.0 * i[1] + 3.3 * i[2])); });
    std::vector<std::byte> first;
    for (const Options& setting : {options(), with({{"threads", "3"}, {"ranks_per_node", "1"}}),
                                   with({{"effort", "measure"}, {"tune_iterations", "1"}})}) {
      if (setting.effort == Effort::measure && axis == 0) continue;
      Plan plan(MPI_COMM_WORLD, problem, setting);
      const Mirror out(problem.to, real64);
      forward(plan, in, out);
      if (first.empty()) {
        first = out.download();
        MPI_Bcast(first.data(), static_cast<int>(first.size()), MPI_BYTE, 0, MPI_COMM_WORLD);
      }
      EXPECT_TRUE(out.download() == first);
    }
  }
}

TEST(AxisSum, FloatsAreAddedInDoublePrecision) {
  const Layout from({4097}, world_rank() == 0 ? Box::whole({4097}) : Box{});
  const Element single = Element::of<float>();
  Mirror in(from, single);
  in.set([](int, const Index& i) { return i[0] == 0 ? 0x1p24 : 1; });
  const Mirror out(replicated({1}), single);
  AxisSum<float> total(MPI_COMM_WORLD, from, {0}, replicated({1}), options());
  total.start_forward(static_cast<float*>(in.data()), static_cast<float*>(out.data())).wait();
  out.expect([](int, const Index&) { return 0x1p24 + 4096; });
}

TEST(AxisSum, BadArgumentsAreOneErrorOnAllRanks) {
  const Layout from = slabs({8, 8, 3}, 0);
  const auto refuse = [&](const RedistributionProblem& problem, const std::string& words) {
    expect_error([&] { Plan(MPI_COMM_WORLD, problem, options()); }, {words});
  };
  refuse({real64, from, replicated({8, 8}), 1, {3}}, "over axis 3, which shape (8, 8, 3) lacks");
  refuse({real64, from, replicated({8, 8}), 1, {2, 2}}, "axis 2 twice");
  refuse({real64, from, replicated({8, 8, 1}), 1, {2}}, "must have (8, 8)");
  refuse({{3}, from, replicated({8, 8}), 1, {2}}, "can be summed");
  if (world_size() > 1) {
    refuse({real64, from, replicated({8, 3}), 1, {is_last() ? 0 : 1}}, "the summed axes");
    refuse({real64, replicated({8, 8, 3}), replicated({8, 8}), 1, {2}}, "overlap");
  }
  Plan plan(MPI_COMM_WORLD, RedistributionProblem{real64, from, replicated({8, 8}), 1, {2}}, options());
  Mirror in(from, real64);
  const Mirror out(plan.output_layout(), real64);
  expect_error([&] { backward(plan, out, in); }, {"no backward direction"});
  expect_local_error([&] { plan.global_wave_numbers(2); }, ErrorCode::invalid_argument, "no axis 2");
  const Buffer missing{is_last() ? nullptr : out.data()};
  expect_error([&] { plan.start(Direction::forward, in, {&missing, 1}).wait(); }, {last_rank(), "null"});
  in.set([&](int, const Index&) { return 1; });
  forward(plan, in, out);
  out.expect([](int, const Index&) { return 3; });
}

}  // namespace
}  // namespace repencil::test
