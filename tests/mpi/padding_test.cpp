// With `lengths`, a transform equals that of the field continued with zeros.
#include "mpi/support/call.hpp"

namespace repencil::test {
namespace {

using enum Kind;

TEST(Padding, EveryKindIsRightWithOddAndEvenLengths) {
  int turn = 0;
  for (const Kind kind : {fft, rfft, dct1, dct2, dct3, dct4, dst1, dst2, dst3, dst4, r2hc, dht}) {
    for (const Shape& shape : {Shape{4, 3, 6}, Shape{3, 4, 5}}) {
      for (const Shape& lengths : {Shape{8, 7, 12}, Shape{5, 6, 7}}) {
        const auto norm = static_cast<Norm>((turn + turn / 4) % 4);
        check_fft({.shape = shape,
                   .transform = {.kinds = {kind}, .norm = norm, .lengths = lengths},
                   .single = turn % 3 == 0});
        ++turn;
      }
    }
  }
}

TEST(Padding, AnySubsetOfAxesIsPaddedAndAnyIsTheRealOne) {
  for (int subset = 0; subset < 8; ++subset) {
    for (int real_axis = 0; real_axis < 3; ++real_axis) {
      FftCase test{{5, 4, 3}, {{fft, fft, fft}}};
      test.transform.kinds[real_axis] = rfft;
      for (int axis = 0; axis < 3; ++axis)
        test.transform.lengths.push_back(test.shape[axis] << (subset >> axis & 1));
      check_fft(test);
    }
  }
}

TEST(Padding, OneCellAndLongOrPrimeLengthsWork) {
  for (const Kind kind : {fft, rfft, dct1, dst4, r2hc}) {
    check_fft({{1, 1}, {.kinds = {kind}, .lengths = {4, 5}}});
    check_fft({{3, 40}, {.kinds = {kind}, .lengths = {3, 127}}});
    check_fft({{700}, {.kinds = {kind}, .lengths = {2048}}});
  }
}

TEST(Padding, ModesMayBeFewerOrMoreThanTheFieldHasCells) {
  for (const Kind kind : {fft, rfft, dct2, r2hc, dht}) {
    for (const Shape& modes : {Shape{8, 2, 10}, Shape{3, 7, 4}})
      check_fft({{5, 4, 6}, {.kinds = {kind}, .modes = modes, .lengths = {10, 9, 12}}});
  }
}

TEST(Padding, NamedLayoutsBatchesAndCallsInPlaceAreRight) {
  const Shape shape{6, 5, 4};
  for (int split = 1; split <= 3; ++split) {
    FftCase test{shape,
                 {.kinds = {rfft}, .fields = 2, .lengths = {12, 9, 8}},
                 Layout::split(MPI_COMM_WORLD, shape, grid_over(split, 3), {.ghosts = {1, 1, 1}})};
    check_fft(test);
    test.transform.spectrum = slabs(test.spectrum_shape(), split - 1, {.order = {2, 1, 0}});
    test.options.tile_bytes = 1 << 10;
    test.in_place = true;
    check_fft(test);
  }
}

TEST(Padding, HockneysMethodEqualsTheDirectConvolution) {
  const Shape shape{5, 4, 6};
  // It is not even, so that a mirrored result shows.
  const auto green = [](const Index& d) {
    return (1 + 0.05 * static_cast<double>(d[0] - 2 * d[2])) /
           std::sqrt(0.5 + static_cast<double>(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]));
  };
  const Batch charge = random_batch(shape, false);
  Batch potential{Whole(shape)};
  potential[0].each([&](const Index& i, Value& sum) {
    each_cell(Box::whole(shape), [&](const Index& j) {
      sum += green({i[0] - j[0], i[1] - j[1], i[2] - j[2]}) * charge[0][j];
    });
  });
  for (const Shape& lengths : {Shape{10, 8, 12}, Shape{9, 7, 11}}) {
    const FftCase test{shape, {.kinds = {rfft}, .lengths = lengths}};
    Batch kernel{Whole(lengths)};
    kernel[0].each([&](Index d, Value& value) {
      for (int axis = 0; axis < 3; ++axis) d[axis] -= d[axis] >= shape[axis] ? lengths[axis] : 0;
      value = green(d);
    });
    Plan plan = test.plan();
    Mirror factors(plan.operator_layout(), complex128);
    factors.set(reference_forward(kernel, test.transform));
    Mirror field(plan.input_layout(), real64);
    field.set(charge);
    plan.apply(field, field, {.form = Operator::Form::complex_multiplier, .multiplier = factors.data()});
    field.expect_near(potential);
  }
}

TEST(Padding, OperatorsSeeTheLongerSpectrum) {
  for (const Kind kind : {fft, rfft, dst2}) {
    check_calls({{4, 5, 3}, {.kinds = {kind}, .fields = 2, .lengths = {8, 5, 7}}},
                {{Verb::forward, 2, 1, Action::mix()},
                 {Verb::backward, 1, 2, Action::mix()},
                 {Verb::apply, 2, 2, Action::each()}});
  }
}

TEST(Padding, ZerosAreNeitherStoredNorSent) {
  const auto first_stage = [](const Shape& shape) {
    const FftCase test{shape, {.kinds = {fft}, .grid = {4, 1, 1}, .lengths = {32, 32, 32}}};
    return preview(test.problem(), 4, options()).report.stages.at(0);
  };
  const StageReport padded = first_stage({16, 16, 16});
  const StageReport full = first_stage({32, 32, 32});
  EXPECT_EQ(8 * padded.box.size(), full.box.size());
  EXPECT_GT(padded.bytes, 0);
  EXPECT_LE(2 * padded.bytes, full.bytes);
}

TEST(Padding, BadLengthsAreRefusedByName) {
  const auto refused = [](const Transform& transform, std::initializer_list<std::string> words) {
    expect_error(
        [&] {
          Plan(MPI_COMM_WORLD, FftProblem{complex128, complex128, Shape{4, 6}, transform}, options());
        },
        words);
  };
  refused({.lengths = {8, 5}}, {"length", "axis 1", "5"});
  refused({.kinds = {none, fft}, .lengths = {8, 6}}, {"axis 0", "not transformed"});
  refused({.kinds = {fft, hc2r}, .lengths = {8, 12}}, {"axis 1", "hc2r", "lengths"});
  refused({.lengths = {8}}, {"lengths"});
  refused({.lengths = {8, -12}}, {"-12"});
  refused({.modes = {9, 6}, .lengths = {8, 6}}, {"modes", "9"});
  if (world_size() > 1) refused({.lengths = {8, is_last() ? 13 : 12}}, {last_rank(), "lengths"});
}

}  // namespace
}  // namespace repencil::test
