// A product equals backward, the operator on the fields, and forward.
#include "mpi/support/call.hpp"

namespace repencil::test {
namespace {

using enum Kind;

CallCase mixing_product(int inputs, int outputs) { return {Verb::product, inputs, outputs, Action::mix()}; }

TEST(Product, EveryKindIsRightInBothPrecisions) {
  for (const Kind kind : all_kinds) {
    for (const bool single : {false, true}) {
      check_calls({.shape = {5, 4, 6}, .transform = {.kinds = {kind}, .fields = 2}, .single = single},
                  {mixing_product(2, 1)});
    }
  }
  check_calls({.shape = {5, 4, 6}, .transform = {{dct2}}, .complex = true}, {mixing_product(1, 1)});
}

TEST(Product, TheOperatorSeesTheFieldInEveryNorm) {
  for (const Norm norm : {Norm::backward, Norm::forward, Norm::ortho, Norm::none}) {
    for (const Kind kind : {fft, rfft, dct1, dst3})
      check_calls({{4, 5, 6}, {.kinds = {kind}, .norm = norm}}, {mixing_product(1, 1)});
  }
}

TEST(Product, TheRealAxisMayBeAnyAxisAndOdd) {
  for (const Shape& shape : {Shape{6, 4, 8}, Shape{5, 7, 3}}) {
    for (int axis = 0; axis < 3; ++axis) {
      for (const Kind other : {fft, dst2, none}) {
        FftCase test{shape, {.kinds = {other, other, other}, .fields = 2}};
        test.transform.kinds[axis] = rfft;
        check_calls(test, {mixing_product(2, 2)});
      }
    }
  }
}

TEST(Product, OneToFourAxesWork) {
  for (const Shape& shape : {Shape{30}, Shape{9, 10}, Shape{4, 3, 5, 4}}) {
    for (const Kind kind : {fft, rfft})
      check_calls({shape, {.kinds = {kind}, .fields = 2}}, {mixing_product(2, 1)});
  }
}

TEST(Product, AnyCountsTakeTurnsOnOnePlan) {
  for (const bool in_place : {false, true}) {
    check_calls({.shape = {6, 5, 6}, .transform = {.kinds = {rfft}, .fields = 6}, .in_place = in_place},
                {mixing_product(6, 3),
                 mixing_product(1, 1),
                 mixing_product(2, 5),
                 mixing_product(6, 6),
                 mixing_product(1, 6),
                 {Verb::product, 2, 3, Action::each()},
                 mixing_product(6, 3)});
  }
}

TEST(Product, ModesAndLengthsAreRight) {
  for (const Kind kind : {fft, rfft, dct2}) {
    for (const auto& [lengths, modes] :
         {std::pair{Shape{}, Shape{4, 4, 6}}, {{}, {3, 6, 5}}, {{9, 6, 12}, {}}, {{8, 7, 14}, {7, 2, 10}}}) {
      check_calls({{6, 6, 9}, {.kinds = {kind}, .modes = modes, .fields = 2, .lengths = lengths}},
                  {mixing_product(2, 1)});
    }
  }
}

TEST(Product, WithTheThreeHalvesRuleItIsTheConvolutionOfTheSpectra) {
  const Shape modes{5, 3, 5};
  const FftCase test{{8, 5, 8}, {.kinds = {fft}, .norm = Norm::forward, .modes = modes, .fields = 2}};
  const Batch spectra = random_batch(modes, true, 2);
  Batch expected{Whole(modes)};
  each_cell(Box::whole(modes), [&](const Index& first) {
    each_cell(Box::whole(modes), [&](const Index& second) {
      const Index p = wave_numbers(test, modes, first);
      const Index q = wave_numbers(test, modes, second);
      Index sum;
      for (int axis = 0; axis < 3; ++axis) {
        if (2 * std::abs(p[axis] + q[axis]) > modes[axis]) return;
        sum.push_back((p[axis] + q[axis] + modes[axis]) % modes[axis]);
      }
      expected[0][sum] += spectra[0][first] * spectra[1][second];
    });
  });
  Plan plan = test.plan();
  Mirror in(plan.output_layout(), complex128, 2);
  const Mirror out(plan.output_layout(), complex128);
  in.set(spectra);
  auto multiply = [](const Index&, Strided<Value> values) { values[0] *= values[1]; };
  const Operator function{.function = detail::run_on_tile<Value, decltype(multiply), Index>,
                          .context = &multiply};
  const Operator expression{.form = Operator::Form::expression, .expression = "values[0] *= values[1];"};
  plan.product(in, out, on_host() ? function : expression);
  out.expect_near(expected);
}

TEST(Product, FieldsAndSpectraMayHaveAnyLayout) {
  const Shape shape{6, 7, 8};
  const CallCase potential{Verb::product, 2, 2, Action::times({{}, {.axes = Index{0, 2}}})};
  for (const Kind kind : {fft, rfft}) {
    for (int axis = 0; axis < 3; ++axis) {
      FftCase test{shape, {.kinds = {kind}, .fields = 2}, slabs(shape, axis, {.ghosts = {1, 2, 1}})};
      check_calls(test, {mixing_product(2, 1), potential});
      test.field = Layout::split(MPI_COMM_WORLD, shape, grid_over(axis + 1, 3), {.order = {2, 1, 0}});
      test.transform.spectrum = slabs(test.spectrum_shape(), axis, {.ghosts = {1, 0, 1}, .order = {1, 2, 0}});
      test.in_place = axis == 1;
      check_calls(test, {mixing_product(1, 2), potential});
    }
  }
}

TEST(Product, RanksMayOwnNothing) {
  const Shape shape{4, 3, 5};
  const Layout on_last(shape, is_last() ? Box::whole(shape) : Box{});
  const Action factors = Action::times({{.complex = true}});
  const std::vector<CallCase> calls{mixing_product(2, 1),
                                    {Verb::product, 1, 2, factors, {factors}, {Action::mix()}}};
  check_calls({shape, {.kinds = {fft}, .fields = 2}, on_last}, calls);
  check_calls({shape, {.kinds = {fft}, .spectrum = on_last, .fields = 2}}, calls);
  for (const Shape& tiny : {Shape{2, 2, 2}, Shape{1, 1, 6}, Shape{3, 1, 1}})
    check_calls({tiny, {.kinds = {fft}, .fields = 2}}, calls);
}

TEST(Product, MultipliersOnTheFieldAreRight) {
  for (const bool single : {false, true}) {
    for (const Kind kind : {fft, rfft, dst1}) {
      const bool complex = kind == fft;
      const Action vectors = Action::times({{complex, Index{0}}, {false, Index{2}}, {complex, Index{}}});
      check_calls({.shape = {6, 5, 7},
                   .transform = {.kinds = {kind}, .modes = {4, 5, 5}, .fields = 3},
                   .single = single},
                  {{Verb::product, 3, 3, Action::times({{complex}})},
                   {Verb::product, 3, 3, vectors},
                   {Verb::product, 1, 3, vectors}});
    }
  }
}

TEST(Product, OperatorsWorkOnTheSpectraAtEitherEnd) {
  const Action mix = Action::mix();
  const Action gradient = Action::times({{true, Index{0}}, {true, Index{1}}, {true, Index{2}}});
  const std::vector<CallCase> calls{{Verb::product, 3, 3, mix, {mix, 6}, {mix}},
                                    {Verb::product, 2, 1, mix, {Action::each()}},
                                    {Verb::product, 1, 2, mix, {}, {Action::times({{}})}},
                                    {Verb::product, 1, 1, mix, {gradient, 3}, {mix, 4}},
                                    {Verb::product, 4, 3, mix, {mix, 2}, {gradient, 1}}};
  FftCase test{{6, 6, 6}, {.kinds = {rfft}, .norm = Norm::forward, .modes = {4, 5, 4}, .fields = 6}};
  check_calls(test, calls);
  test.transform.spectrum = slabs(test.spectrum_shape(), 0, {.order = {2, 1, 0}});
  test.transform.norm = Norm::backward;
  test.in_place = true;
  check_calls(test, calls);
}

TEST(Product, ManyTilesChunksAndThreadsAreRight) {
  for (const int threads : {1, 3}) {
    for (const Kind kind : {fft, rfft}) {
      FftCase test{{12, 9, 18}, {.kinds = {kind}, .grid = grid_over(2, 3), .modes = {8, 6, 12}, .fields = 3}};
      test.options.threads = on_host() ? threads : 1;
      test.options.chunks = threads;
      test.options.tile_bytes = 1 << 11;
      check_calls(test, {{Verb::product, 2, 2, Action::mix(), {Action::mix(), 3}}});
    }
  }
}

}  // namespace
}  // namespace repencil::test
