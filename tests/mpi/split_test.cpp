// A transform along one axis alone is split in two factors, and spread over the ranks.
#include "mpi/support/call.hpp"
#include "unit/definitions.hpp"

namespace repencil::test {
namespace {

using enum Kind;

/// Calls `visit` with each end of `test` scrambled or not.
void in_every_order(FftCase test, const std::function<void(const FftCase&)>& visit) {
  for (int order = 0; order < 4; ++order) {
    test.transform.scrambled_field = order % 2 == 1;
    test.transform.scrambled_spectrum = order / 2 == 1;
    SCOPED_TRACE(text(test));
    visit(test);
  }
}

void check_every_order(const FftCase& test) {
  in_every_order(test, [](const FftCase& ordered) { check_fft(ordered); });
}

/// For a 1-D array. The spectrum that goes backward is random, so that of `rfft` has imaginary parts to
/// ignore.
void check_line_against_sums(const FftCase& test) {
  const FftProblem problem = test.problem();
  const std::int64_t n = test.shape[0];
  const Definition definition{test.transform.kinds[0], test.transform.norm, n, n};
  const auto held = [&](Site site, const Index& position) {
    return unscrambled(test.transform, site, test.shape, position)[0];
  };
  Plan plan = test.plan();
  Mirror field(plan.input_layout(), problem.field_element);
  Mirror spectrum(plan.output_layout(), problem.spectrum_element);
  const double tolerance = (test.single ? 2e-6 : 4e-15) * std::sqrt(n);
  Whole cells = Whole::random(test.shape, problem.field_element.complex, 1);
  field.set({cells});
  forward(plan, field, spectrum);
  spectrum.expect(
      [&](int, const Index& k) {
        Exact sum;
        cells.each([&](const Index& j, Value& value) {
          sum += definition.forward(held(Site::spectrum, k), held(Site::field, j)) * Exact(value);
        });
        return Value(sum);
      },
      tolerance);

  Whole modes = Whole::random(test.spectrum_shape(), true, 2);
  spectrum.set({modes});
  backward(plan, spectrum, field);
  field.expect(
      [&](int, const Index& j) {
        Exact sum;
        modes.each([&](const Index& k, Value& value) {
          sum += definition.backward(held(Site::field, j), held(Site::spectrum, k)) * Exact(value);
        });
        return Value(sum);
      },
      tolerance / static_cast<double>(n));
  plan.close();
}

TEST(Split, ShortLinesEqualTheDefiningSums) {
  int turn = 0;
  for (const int length : {1, 2, 4, 6, 9, 13, 15, 22, 36, 60, 64, 77, 210}) {
    for (const Kind kind : {fft, rfft}) {
      const FftCase test{.shape = {length}, .transform = {{kind}}, .single = turn++ % 3 == 0};
      SCOPED_TRACE(text(test));
      check_line_against_sums(test);
    }
  }
}

TEST(Split, ScrambledEndsEqualTheDefiningSumsInTheirOrder) {
  for (const int length : {7, 15, 18, 40}) {
    for (const Kind kind : {fft, rfft}) in_every_order({{length}, {{kind}}}, check_line_against_sums);
  }
}

TEST(Split, EveryNormIsRight) {
  for (const Norm norm : {Norm::forward, Norm::ortho, Norm::none}) {
    for (const Kind kind : {fft, rfft}) check_fft({{60}, {{kind}, norm}});
  }
}

TEST(Split, TheListsOfAPlanTellWhatLiesWhere) {
  for (const auto& [kind, length] : {std::pair{fft, 60}, {rfft, 90}, {rfft, 45}}) {
    in_every_order({{2, length}, {{none, kind}}}, [](const FftCase& test) {
      const Plan plan = test.plan();
      const Box& cells = plan.input_layout().box();
      const std::vector<std::int64_t> indices = plan.local_field_indices(1);
      each_cell(cells, [&](const Index& p) {
        EXPECT_EQ(indices.at(p[1] - cells.lower[1]),
                  unscrambled(test.transform, Site::field, test.shape, p)[1]);
      });

      const Layout& layout = plan.output_layout();
      std::vector<std::int64_t> all = plan.global_wave_numbers(1);
      const std::vector<std::int64_t> own = plan.local_wave_numbers(1);
      const std::vector<double> weights = plan.hermitian_weights(1, layout);
      const std::vector<Value> factors = plan.derivative_factors(1, 2, two_pi, layout);
      each_cell(layout.box(), [&](const Index& p) {
        const std::int64_t k = wave_numbers(test, test.shape, p)[1];
        const std::int64_t i = p[1] - layout.box().lower[1];
        EXPECT_EQ(all.at(p[1]), k);
        EXPECT_EQ(own.at(i), k);
        EXPECT_EQ(weights.at(i), test.transform.kinds[1] == rfft && 2 * k % test.shape[1] != 0 ? 2 : 1);
        EXPECT_EQ(factors.at(i), -static_cast<double>(k * k));
      });
      std::ranges::sort(all);
      for (std::size_t i = 1; i < all.size(); ++i) EXPECT_EQ(all[i], all[i - 1] + 1);
    });
  }
}

TEST(Split, RaggedAndEmptyBlocksWithGhostsAndStridesAreRight) {
  Dice dice(1);
  for (const auto& [kind, length] : {std::pair{fft, 60}, {rfft, 60}, {rfft, 77}}) {
    FftCase test{{length}, {{kind}}, dice.layout({length}, {2})};
    const Shape modes = test.spectrum_shape();
    test.transform.spectrum = Layout(modes, dice.layout(modes).box(), {.strides = {3}});
    check_every_order(test);
    test.field = Layout(test.shape, is_last() ? Box::whole(test.shape) : Box{}, {.strides = {2}});
    test.transform.spectrum = Layout(modes, world_rank() == 0 ? Box::whole(modes) : Box{});
    check_fft(test);
  }
}

TEST(Split, BatchesBeforeAndAfterTheAxisAreRight) {
  for (const Kind kind : {fft, rfft}) {
    check_fft({{3, 4096}, {{none, kind}}});
    check_fft({{4125, 2}, {{kind, none}}, slabs({4125, 2}, 0)});
    check_every_order({{2, 36, 3}, {{none, kind, none}}});
  }
}

TEST(Split, SeveralFieldsAndCallsInPlaceAreRight) {
  for (const auto& [kind, length] : {std::pair{fft, 210}, {rfft, 210}, {rfft, 77}}) {
    check_fft({{length}, {.kinds = {kind}, .fields = 3}});
    check_every_order({.shape = {length}, .transform = {.kinds = {kind}, .fields = 2}, .in_place = true});
  }
}

TEST(Split, NodesThreadsAndSmallTilesAreRight) {
  for (const Kind kind : {fft, rfft}) {
    for (const Options& options : {with({{"ranks_per_node", "2"}, {"chunks", "2"}}),
                                   with({{"threads", "2"}, {"tile_bytes", "1024"}})}) {
      check_fft({.shape = {1500}, .transform = {{kind}}, .options = options});
      check_fft({.shape = {1024},
                 .transform = {.kinds = {kind}, .scrambled_field = true, .scrambled_spectrum = true},
                 .options = options});
    }
  }
}

TEST(Split, TheLeastCapOnTheWorkspaceIsKept) {
  for (const Kind kind : {fft, rfft}) {
    FftCase test{{3600}, {{kind}}};
    test.options.workspace = least_workspace(test.problem(), test.options);
    Plan plan = test.plan();
    check_fft(plan, test);
    EXPECT_LE(plan.report().workspace_bytes, *test.options.workspace);
  }
}

TEST(Split, OperatorsSeeTheRightModesAndCells) {
  for (const auto& [kind, length] : {std::pair{fft, 60}, {rfft, 60}, {rfft, 35}}) {
    in_every_order({{length}, {.kinds = {kind}, .fields = 2}}, [](const FftCase& test) {
      const Action on_modes =
          on_host() || !test.transform.scrambled_spectrum ? Action::each() : Action::times({{true}});
      const Action on_cells =
          on_host() || !test.transform.scrambled_field ? Action::mix() : Action::times({{}});
      check_calls(test, {{Verb::forward, 2, 2, on_modes},
                         {Verb::backward, 1, 2, Action::times({{true}, {false, Index{0}}})},
                         {Verb::apply, 1, 1, on_modes},
                         {Verb::apply, 2, 2, Action::times({{true}})},
                         {Verb::product, 2, 2, on_cells, {on_modes}, {on_modes}}});
    });
  }
}

TEST(Split, AnExpressionOnScrambledValuesIsRefused) {
  if (on_host()) return;
  const FftCase test{{36}, {.kinds = {fft}, .scrambled_spectrum = true}};
  Plan plan = test.plan();
  expect_error(
      [&] {
        check_call(plan, test, {Verb::apply, 1, 1, Action::each()});
      },
      {"scrambled", "multiplier"});
  check_fft(plan, test);
}

TEST(Split, ItsMultiplierDifferentiatesALine) {
  in_every_order({{72}, {{rfft}}}, [](const FftCase& test) {
    Fft<double> line(MPI_COMM_WORLD, test.shape, test.transform, options());
    const auto x = [&](const Index& p) {
      return two_pi * unscrambled(test.transform, Site::field, test.shape, p)[0] / 72;
    };
    Mirror field(line.field_layout(), real64);
    field.set(
        [&](int, const Index& p) { return std::sin(29 * x(p)) + std::cos(5 * x(p)) + std::cos(36 * x(p)); });
    auto* const values = static_cast<double*>(field.data());
    line.apply(values, values, line.derivative(0));
    field.expect([&](int, const Index& p) { return 29 * std::cos(29 * x(p)) - 5 * std::sin(5 * x(p)); },
                 1e-11);
  });
}

/// Over one rank's box, a damped wave along each axis, or their spectrum, which is a geometric series.
Values damped_waves(const Shape& shape, const Box& box, bool complex, Site site) {
  std::vector<std::vector<Value>> factors(shape.size());
  for (int axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t n = shape[axis];
    const std::int64_t eighths = n / 7 * 8 + 3;  // Of a turn, over the whole axis.
    const auto angle = [&](std::int64_t steps) { return two_pi * std::remainder(steps, 8 * n) / (8.0 * n); };
    const double decay = -2.0 / n;
    const Value rest = 1.0 - std::polar(std::exp(-2), two_pi * 3 / 8);
    // Its denominator, 1 - exp(decay + i x), is written so that nothing cancels at the peak.
    const auto series = [&](std::int64_t k) {
      const double x = angle(eighths - 8 * k);
      return rest / (2 * std::pow(std::sin(x / 2), 2) -
                     Value(std::expm1(decay) * std::cos(x), std::exp(decay) * std::sin(x)));
    };
    for (std::int64_t i = box.lower[axis]; i < box.upper[axis]; ++i) {
      if (site == Site::field) {
        const Value value = std::polar(std::exp(decay * i), angle(eighths * i));
        factors[axis].push_back(complex ? value : value.real());
      } else {
        factors[axis].push_back(complex ? series(i) : (series(i) + std::conj(series(-i))) / 2.0);
      }
    }
  }
  return [lower = box.lower, factors = std::move(factors)](int, const Index& cell) {
    Value product = 1;
    for (int axis = 0; axis < cell.size(); ++axis) product *= factors[axis][cell[axis] - lower[axis]];
    return product;
  };
}

TEST(Split, LongLinesEqualAnAnalyticSpectrum) {
  for (const FftCase& test : {FftCase{{1 << 18}},
                              {{100'000}, {{rfft}}},
                              {{1 << 16, 2}, {{rfft, fft}}},
                              {{2, 1 << 16}, {{rfft}}},
                              {{1 << 16, 2}, {{rfft}}},
                              {.shape = {2, 1 << 16}, .single = true}}) {
    SCOPED_TRACE(text(test));
    const FftProblem problem = test.problem();
    const bool complex = problem.field_element.complex;
    Plan plan = test.plan();
    const Values cells = damped_waves(test.shape, plan.input_layout().box(), complex, Site::field);
    const Values modes = damped_waves(test.shape, plan.output_layout().box(), complex, Site::spectrum);
    const double tolerance = test.single ? 2e-6 : 5e-14;
    Mirror field(plan.input_layout(), problem.field_element);
    Mirror spectrum(plan.output_layout(), problem.spectrum_element);
    field.set(cells);
    forward(plan, field, spectrum);
    spectrum.expect(modes, tolerance * static_cast<double>(test.shape.product()) / 10);
    const Mirror result(plan.input_layout(), problem.field_element);
    backward(plan, spectrum, result);
    result.expect(cells, tolerance);
    plan.close();
  }
}

TEST(Split, EveryRankHasItsShareOfBothEnds) {
  for (const Kind kind : {fft, rfft}) {
    in_every_order({{14'400}, {{kind}}}, [](const FftCase& test) {
      const Plan plan = test.plan();
      for (const Layout& layout : {plan.input_layout(), plan.output_layout()})
        EXPECT_NEAR(1.0 * layout.box().size() * world_size() / layout.shape()[0], 1, 0.15);
    });
  }
}

TEST(Split, EachScrambledEndSavesAnExchange) {
  for (const Kind kind : {fft, rfft}) {
    in_every_order({{4096}, {{kind}}}, [](const FftCase& test) {
      const std::vector<StageReport> stages = preview(test.problem(), 4, options()).report.stages;
      const int saved =
          (test.transform.scrambled_field ? 1 : 0) + (test.transform.scrambled_spectrum ? 1 : 0);
      EXPECT_EQ(std::ranges::count_if(stages, [](const StageReport& stage) { return stage.messages > 0; }),
                3 - saved);
      EXPECT_EQ(std::ssize(stages), 4 - saved);
    });
  }
}

TEST(Split, NamedBlocksOfWholeLinesSaveTheExchangesToo) {
  const Shape shape{12 * 15};
  const auto lines = [&](std::int64_t count, std::int64_t length) {
    const auto start = [&](int rank) { return count * rank / world_size() * length; };
    return Layout(shape, {{start(world_rank())}, {start(world_rank() + 1)}});
  };
  const FftCase test{
      shape,
      {.kinds = {fft}, .spectrum = lines(12, 15), .scrambled_field = true, .scrambled_spectrum = true},
      lines(15, 12)};
  Plan plan = test.plan();
  EXPECT_LE(plan.report().stages.size(), 2);
  check_fft(plan, test);
}

TEST(Split, TheWorkspaceFallsWithTheRanks) {
  for (const Kind kind : {fft, rfft}) {
    const auto bytes = [&](int ranks) {
      return preview(FftCase{{1 << 24}, {{kind}}}.problem(), ranks, options()).report.workspace_bytes;
    };
    EXPECT_LT(6 * bytes(64), bytes(8));
  }
}

TEST(Split, APreviewOfTheLongestLineIsBalanced) {
  if (!is_last()) return;  // A preview is the same on every rank.
  const std::int64_t n = std::int64_t{1} << 40;
  const Preview plan = preview(FftCase{{n}}.problem(), 8192, options());
  EXPECT_EQ(plan.local_bytes, n / 8192 * complex128.bytes);
  EXPECT_EQ(plan.imbalance, 1);
  EXPECT_LT(plan.report.workspace_bytes, 5 * plan.local_bytes);
  for (const Decomposition& boxes : plan.decompositions) {
    EXPECT_EQ(boxes.size(), 8192);
    EXPECT_TRUE(std::ranges::all_of(boxes, [&](const Box& box) { return box.size() == n / 8192; }));
  }
}

TEST(Split, TheReportSaysWhetherALengthWasSplit) {
  const auto route = [](int length) {
    return preview(FftCase{{length}}.problem(), 4, options()).report.route;
  };
  EXPECT_NE(route(1009).find("prime"), std::string::npos) << route(1009);
  EXPECT_NE(route(1008).find("28"), std::string::npos) << route(1008);
  EXPECT_NE(route(1008).find("36"), std::string::npos) << route(1008);
}

TEST(Split, OtherJobsCannotBeScrambled) {
  for (const FftCase& job : {FftCase{{6, 6}},
                             {{36}, {{dct2}}},
                             {{36}, {{r2hc}}},
                             {{36}, {{none}}},
                             {{6, 6}, {{dct2, fft}}},
                             {{36}, {.kinds = {fft}, .modes = {24}}},
                             {{36}, {.kinds = {rfft}, .lengths = {72}}}}) {
    in_every_order(job, [](const FftCase& test) {
      if (test.transform.scrambled_field || test.transform.scrambled_spectrum)
        expect_error([&] { test.plan(); }, {"scrambled"});
    });
  }
}

TEST(Split, OneRankWithAnotherOrderIsNamed) {
  const Plan plan = FftCase{{36}}.plan();
  expect_local_error([&] { plan.local_field_indices(1); }, ErrorCode::invalid_argument, "no axis 1");
  if (world_size() == 1) return;
  expect_error(
      [] {
        FftCase{{36}, {.kinds = {fft}, .scrambled_field = is_last()}}.plan();
      },
      {last_rank(), "scrambled"});
  expect_error(
      [] {
        FftCase{{36}, {.kinds = {fft}, .scrambled_spectrum = is_last()}}.plan();
      },
      {last_rank(), "scrambled"});
}

}  // namespace
}  // namespace repencil::test
