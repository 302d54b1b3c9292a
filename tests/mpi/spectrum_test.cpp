// Sums over a stored spectrum equal those over the field, and derivatives those of known waves.
#include <repencil/repencil.h>

#include <numeric>

#include "mpi/support/checks.hpp"

namespace repencil::test {
namespace {

/// Without `ortho`, a cell on which a kind mirrors the field counts half.
double cell_weight(const Transform& transform, const Shape& shape, const Index& cell) {
  const std::vector<Kind> kinds = kinds_of(transform, shape.size());
  double weight = 1;
  for (int axis = 0; axis < shape.size() && transform.norm != Norm::ortho; ++axis) {
    if (cell[axis] == 0 && (kinds[axis] == Kind::dct1 || kinds[axis] == Kind::dct3)) weight /= 2;
    if (cell[axis] == shape[axis] - 1 && (kinds[axis] == Kind::dct1 || kinds[axis] == Kind::dst3))
      weight /= 2;
  }
  return weight;
}

/// The spectra come from FFTW, so the plan's transforms play no part.
void check_parseval(const FftCase& fft) {
  const FftProblem problem = fft.problem();
  const Transform& transform = fft.transform;
  const Shape grid = transform.lengths.empty() ? fft.shape : transform.lengths;
  Plan plan = fft.plan();
  std::vector<Batch> fields;
  std::vector<Mirror> spectra;
  for (const int seed : {1, 2}) {
    Batch& own = fields.emplace_back(random_batch(grid, problem.field_element.complex, 2, seed));
    for (Whole& field : own) {
      field.each(
          [&](const Index& cell, Value& value) { value *= Box::whole(fft.shape).contains(cell) ? 1 : 0; });
    }
    if (!transform.modes.empty()) {
      Transform filter = transform;
      if (filter.norm == Norm::none) filter.norm = Norm::backward;
      own = reference_backward(reference_forward(own, filter), grid, filter);
    }
    spectra.emplace_back(plan.output_layout(), problem.spectrum_element, 2)
        .set(reference_forward(own, transform));
  }
  const double tolerance = (fft.single ? 1e-6 : 1e-14) * static_cast<double>(grid.product() + 10);
  for (const int other : {0, 1}) {
    long double direct = 0;
    for (const int field : {0, 1}) {
      fields[0][field].each([&](const Index& cell, Value& u) {
        direct += cell_weight(transform, grid, cell) * std::real(std::conj(u) * fields[other][field][cell]);
      });
    }
    EXPECT_NEAR(plan.parseval(spectra[0], spectra[other]), direct, tolerance);
    const std::vector<double> shells = plan.shell_spectrum(spectra[0], spectra[other]);
    EXPECT_NEAR(std::accumulate(shells.begin(), shells.end(), 0.0), direct, tolerance);
  }
}

TEST(Parseval, EveryKindAndNormGivesTheSumOverTheCells) {
  for (const Kind kind : all_kinds) {
    if (kind == Kind::hc2r) continue;
    for (const Norm norm : {Norm::backward, Norm::forward, Norm::ortho, Norm::none}) {
      SCOPED_TRACE(std::string(name(kind)) + ' ' + std::string(name(norm)));
      check_parseval({{3, 6}, {.kinds = {Kind::none, kind}, .norm = norm}});
    }
  }
}

TEST(Parseval, RealSpectraOfPeriodicAxesMayBeOddOrResized) {
  for (const Kind kind : {Kind::r2hc, Kind::dht}) {
    check_parseval({.shape = {5, 7}, .transform = {{kind}}, .complex = true});
    check_parseval({{6, 9}, {.kinds = {kind}, .modes = {5, 4}}});
    check_parseval({{3, 4}, {.kinds = {kind}, .modes = {4, 7}, .lengths = {6, 7}}});
  }
}

TEST(Parseval, ASplitLineGivesTheSumInEveryOrder) {
  for (const Kind kind : {Kind::fft, Kind::rfft}) {
    for (const int length : {60, 77}) {
      for (const bool scrambled : {false, true})
        check_parseval({{length}, {.kinds = {kind}, .scrambled_spectrum = scrambled}});
    }
  }
}

TEST(Parseval, TheKindHc2rIsRefused) {
  Plan plan = FftCase{{4, 6}, {{Kind::none, Kind::hc2r}}}.plan();
  const Mirror spectrum(plan.output_layout(), real64);
  expect_error([&] { plan.parseval(spectrum, spectrum); }, {"hc2r"});
  expect_error([&] { plan.shell_spectrum(spectrum, spectrum); }, {"hc2r"});
}

TEST(Parseval, ModesAndNamedLayoutsGiveTheSumOverTheFilteredField) {
  for (int seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    FftCase fft = dice.fft(dice.shape(dice.roll(1, 3), 8));
    for (int axis = 0; axis < fft.shape.size(); ++axis) {
      if (fft.transform.kinds[axis] == Kind::hc2r) fft.transform.kinds[axis] = Kind::r2hc;
      const int length = static_cast<int>(fft.shape[axis]);
      fft.transform.modes.push_back(fft.transform.kinds[axis] == Kind::none ? length : dice.roll(1, length));
    }
    fft.transform.spectrum = dice.layout(fft.spectrum_shape());
    fft.options.threads = dice.roll(1, 3);
    check_parseval(fft);
  }
  check_parseval({{6, 6, 6}, {.kinds = {Kind::rfft}, .modes = {4, 4, 4}}});
}

TEST(Parseval, PaddingAddsNothingToTheSum) {
  using enum Kind;
  check_parseval({{5, 3, 4}, {.kinds = {rfft}, .lengths = {10, 6, 7}}});
  check_parseval({{5, 3, 4}, {.kinds = {dct1, dst2, fft}, .norm = Norm::forward, .lengths = {7, 6, 8}}});
  check_parseval({{3, 4}, {.kinds = {rfft}, .modes = {4, 6}, .lengths = {6, 8}}});
}

TEST(Parseval, ASpectrumMaySpanMoreThanIsFetchedAtOnce) {
  const Shape shape{4, 3, 5};
  const Layout far_apart(shape, is_last() ? Box::whole(shape) : Box{}, {.strides = {200'000, 11, 2}});
  check_parseval({.shape = shape, .transform = {.kinds = {Kind::dst2}, .spectrum = far_apart}});
}

/// cos(3 x) cos(4 y) and a sine's half-waves, on a domain that is 2 pi by 4 pi by pi.
TEST(Shells, AWaveLiesInTheShellOfItsWaveVector) {
  const Shape shape{8, 20, 16};
  const FftCase fft{shape, {.kinds = {Kind::fft, Kind::rfft, Kind::dst2}}};
  Whole field(shape);
  field.each([&](const Index& i, Value& value) {
    const double z = two_pi * (i[2] + 0.5) / 32;
    value = std::cos(3 * two_pi * i[0] / 8) * std::cos(8 * two_pi * i[1] / 20) * std::sin(12 * z) +
            2 * std::sin(2 * z);
  });
  Plan plan = fft.plan();
  Mirror spectrum(plan.output_layout(), complex128);
  spectrum.set(reference_forward({field}, fft.transform));
  const auto expect_shells = [&](double width, std::int64_t count, std::size_t found, int low, int high) {
    const std::vector<double> sums =
        plan.shell_spectrum(spectrum, spectrum, {width, {two_pi, 2 * two_pi, two_pi / 2}, count});
    EXPECT_EQ(sums.size(), found);
    for (int shell = 0; shell < std::ssize(sums); ++shell)
      EXPECT_NEAR(sums[shell] / shape.product(),
                  shell == low    ? 2
                  : shell == high ? 0.125
                                  : 0,
                  1e-13)
          << shell;
  };
  expect_shells(1, 0, 18, 2, 13);  // The farthest mode is (4, 5, 16).
  expect_shells(3, 0, 7, 1, 4);
  expect_shells(1, 13, 13, 2, -1);
  expect_shells(1, 30, 30, 2, 13);
}

TEST(Shells, BothPartsOfARealSpectrumLieInTheShellOfTheirWave) {
  for (const Kind kind : {Kind::r2hc, Kind::dht}) {
    const FftCase fft{{12}, {{kind}}};
    Whole field(fft.shape);
    field.each([](const Index& i, Value& value) { value = std::cos(two_pi * i[0] / 3 + 1); });
    Plan plan = fft.plan();
    Mirror spectrum(plan.output_layout(), real64);
    spectrum.set(reference_forward({field}, fft.transform));
    const std::vector<double> sums = plan.shell_spectrum(spectrum, spectrum);
    EXPECT_EQ(sums.size(), 7);
    for (int shell = 0; shell < std::ssize(sums); ++shell)
      EXPECT_NEAR(sums[shell], shell == 4 ? 6 : 0, 1e-13) << shell;
  }
}

TEST(Shells, BadArgumentsAreOneErrorOnAllRanks) {
  Plan plan = FftCase{{8, 8}}.plan();
  const Mirror one(plan.output_layout(), complex128);
  const Mirror two(plan.output_layout(), complex128, 2);
  const auto refuse = [&](const Shells& shells, const std::string& words) {
    expect_error([&] { plan.shell_spectrum(one, one, is_last() ? shells : Shells()); }, {last_rank(), words});
  };
  refuse({.width = 0}, "width");
  refuse({.width = 1e-30}, "count of shells");
  refuse({.sizes = {1}}, "sizes has 1");
  refuse({.sizes = {1, -1}}, "not -1");
  refuse({.count = -1}, "not -1");
  expect_error([&] { plan.parseval(one, two); }, {"1 and 2"});
  const Buffer missing{world_rank() == 0 ? nullptr : one.data()};
  expect_error([&] { plan.parseval(one, {&missing, 1}); }, {"the second spectrum is null"});
  if (world_size() > 1) {
    refuse({.width = 2}, "width");
    expect_error([&] { plan.parseval(is_last() ? two : one, is_last() ? two : one); }, {"count of spectra"});
  }
  Plan move(MPI_COMM_WORLD, RedistributionProblem{complex128, plan.output_layout(), plan.output_layout()},
            options());
  expect_error([&] { move.parseval(one, one); }, {"only a transform"});
  check_fft(plan, {{8, 8}});
}

TEST(Shells, TheCFunctionsRaiseOneRanksFaultOnAll) {
  const std::int64_t shape[] = {8, 6};
  const char* const settings[] = {on_host() ? "device=cpu" : "device=cuda", nullptr};
  const repencil_options given{sizeof given, settings, options().stream};
  repencil_plan* plan = nullptr;
  ASSERT_EQ(repencil_plan_fft(MPI_COMM_WORLD, REPENCIL_DOUBLE, 2, shape, nullptr, &given, &plan),
            REPENCIL_OK);
  Mirror spectrum(FftCase{{8, 6}, {{Kind::rfft}}}.plan().output_layout(), complex128);
  spectrum.set([](int, const Index& i) { return i == Index{1, 2} ? 12 : 0; });
  const void* const list[] = {spectrum.data()};
  double total = 0;
  EXPECT_EQ(repencil_parseval(plan, 1, list, list, is_last() ? nullptr : &total), REPENCIL_INVALID_ARGUMENT);
  EXPECT_EQ(repencil_parseval(plan, is_last() ? -1 : 1, list, list, &total), REPENCIL_INVALID_ARGUMENT);
  EXPECT_EQ(repencil_parseval(plan, 1, list, list, &total), REPENCIL_OK);
  EXPECT_DOUBLE_EQ(total, 2 * 144 / 48.0);
  std::array<double, 7> sums{};
  const double sizes[] = {two_pi / 3, two_pi / 2};
  EXPECT_EQ(repencil_shell_spectrum(plan, 1, list, list, 1, sizes, 0, sums.data()),
            REPENCIL_INVALID_ARGUMENT);
  EXPECT_EQ(repencil_shell_spectrum(plan, 1, list, list, 1, sizes, 7, sums.data()), REPENCIL_OK);
  EXPECT_DOUBLE_EQ(sums[5], total);
  repencil_tile tile;
  EXPECT_EQ(repencil_spectrum_tile(plan, sums.data(), &tile),
            on_host() ? REPENCIL_OK : REPENCIL_INVALID_ARGUMENT);
  EXPECT_EQ(repencil_plan_close(&plan), REPENCIL_OK);
}

TEST(Modes, HalfSpectraCountAllButTheirEndsTwice) {
  const auto weights = [](const Shape& modes, int axis) {
    return FftCase{{3, 8}, {.kinds = {Kind::rfft}, .modes = modes}}.plan().hermitian_weights(axis);
  };
  EXPECT_EQ(weights({3, 8}, 1), (std::vector<double>{1, 2, 2, 2, 1}));
  EXPECT_EQ(weights({3, 5}, 1), (std::vector<double>{1, 2, 2}));
  EXPECT_EQ(weights({3, 4}, 1), (std::vector<double>{1, 2, 1}));
  EXPECT_EQ(weights({3, 8}, 0), (std::vector<double>{1, 1, 1}));
}

TEST(Derivative, OddOrdersDropTheNyquistMode) {
  const Plan plan = FftCase{{4, 4}, {{Kind::rfft}}}.plan();
  const Value i(0, 1);
  EXPECT_EQ(plan.derivative_factors(0), (std::vector<Value>{0, i, 0, -i}));
  EXPECT_EQ(plan.derivative_factors(0, 2), (std::vector<Value>{0, -1, -4, -1}));
  EXPECT_EQ(plan.derivative_factors(1, 3, two_pi / 2), (std::vector<Value>{0, -8.0 * i, 0}));
  EXPECT_EQ(plan.derivative_factors(1, 0), (std::vector<Value>{1, 1, 1}));
}

TEST(Derivative, EvenOrdersSuitTheGridOfEachRealToRealKind) {
  struct Wave {
    Kind kind;
    double first_cell, cells, half_waves;  // The cells of the domain, and the place of the first.
  };
  using enum Kind;
  constexpr double size = 3;
  for (const Wave& wave : {Wave{dct1, 0, 7, 2},
                           {dct2, 0.5, 8, 2},
                           {dct3, 0, 8, 2.5},
                           {dct4, 0.5, 8, 2.5},
                           {dst1, 1, 9, 2},
                           {dst2, 0.5, 8, 2},
                           {dst3, 1, 8, 2.5},
                           {dst4, 0.5, 8, 2.5},
                           {r2hc, 0.3, 8, 6},
                           {dht, 0.3, 8, 6}}) {
    const FftCase fft{{8}, {{wave.kind}}};
    const double k = wave.half_waves * std::numbers::pi / size;
    Whole field({8});
    field.each([&](const Index& i, Value& value) {
      const double x = size * (i[0] + wave.first_cell) / wave.cells;
      value = wave.kind < dst1 ? std::cos(k * x) : std::sin(k * x);
    });
    const std::vector<Value> factors = fft.plan().derivative_factors(0, 2, size);
    Batch spectrum = reference_forward({field}, fft.transform);
    spectrum[0].each([&](const Index& i, Value& value) { value *= factors[i[0]]; });
    reference_backward(spectrum, {8}, fft.transform)[0].each([&](const Index& i, Value& value) {
      EXPECT_LT(std::abs(value + k * k * field[i]), 1e-12) << name(wave.kind);
    });
  }
}

TEST(Derivative, ItsMultiplierDifferentiatesAField) {
  const Shape shape{8, 6, 10};
  Fft<double> fft(MPI_COMM_WORLD, shape, {}, options());
  const auto phase = [](const Index& i) { return two_pi * (3 * i[0] / 8.0 - i[1] / 6.0 + 2 * i[2] / 10.0); };
  Mirror field(fft.field_layout(), real64);
  auto* const values = static_cast<double*>(field.data());
  for (const int axis : {0, 1, 2}) {
    // The last term is the Nyquist mode of that axis.
    field.set([&](int, const Index& i) { return std::sin(phase(i)) + (i[axis] % 2 == 0 ? 1 : -1); });
    fft.apply(values, values, fft.derivative(axis, 1, two_pi / 2));
    field.expect(
        [&](int, const Index& i) {
          return 2.0 * Index{3, -1, 2}[axis] * std::cos(phase(i));
        },
        1e-13);
  }
}

TEST(Derivative, WhatNoFactorDoesIsRefused) {
  const Plan plan = FftCase{{4, 4, 4}, {{Kind::none, Kind::dct1, Kind::fft}, Norm::ortho}}.plan();
  const auto refuse = [&](int axis, int order, double size, const char* words) {
    expect_local_error([&] { plan.derivative_factors(axis, order, size); }, ErrorCode::invalid_argument,
                       words);
  };
  refuse(0, 1, 1, "not transformed");
  refuse(1, 1, 1, "odd order");
  refuse(1, 2, 1, "norm ortho");
  refuse(2, -1, 1, "negative");
  refuse(2, 1, 0, "size of the domain");
  refuse(3, 1, 1, "no axis 3");
}

TEST(Derivative, ARealSpectrumHasNoneOfOddOrderAndHc2rNoneAtAll) {
  const Plan plan = FftCase{{4, 4, 4}, {{Kind::r2hc, Kind::dht, Kind::hc2r}}}.plan();
  for (const int axis : {0, 1}) {
    EXPECT_EQ(plan.global_wave_numbers(axis), (std::vector<std::int64_t>{0, 1, -2, -1}));
    expect_local_error([&] { plan.derivative_factors(axis); }, ErrorCode::invalid_argument, "odd order");
  }
  expect_local_error([&] { plan.derivative_factors(2, 2); }, ErrorCode::invalid_argument, "hc2r");
}

TEST(Modes, ACopyOutlivesItsCallAndItsPlan) {
  std::vector<Mode> kept;
  Fft<double>(MPI_COMM_WORLD, {6, 4}, {}, options()).each_mode([&](const Mode& k) { kept.push_back(k); });
  Fft<double>(MPI_COMM_WORLD, {5, 7}, {}, options()).each_mode([](const Mode&) {});
  for (const Mode& k : kept) {
    EXPECT_EQ(k.cell(), (Index{(k[0] + 6) % 6, k[1]}));
    EXPECT_EQ(k.derivative(0), k[0] == -3 ? 0 : k[0]);
    EXPECT_EQ(k.hermitian_weight(), k[1] == 1 ? 2 : 1);
  }
}

TEST(Modes, EachStoredModeComesWithItsWaveNumbers) {
  const Layout named = Dice(3).layout({6, 3, 3}, {1, 0, 2});
  Fft<double> fft(MPI_COMM_WORLD, {6, 4, 3},
                  {.kinds = {Kind::fft, Kind::rfft, Kind::none}, .spectrum = named}, options());
  Array<Value> cells(named);
  if (!on_host()) {
    return expect_local_error([&] { fft.each_mode([](const Mode&, Value&) {}, cells); },
                              ErrorCode::invalid_argument, "GPU memory");
  }
  cells.each([](const Index& i, Value& value) { value = 100.0 * i[0] + 10.0 * i[1] + i[2]; });
  const Array<Value>& given = cells;
  std::vector<Value> visits(named.size());
  fft.each_mode(
      [](const Mode& k, const Value& cell, Value& count) {
        const Index i = k.cell();
        EXPECT_EQ(cell, 100.0 * i[0] + 10.0 * i[1] + i[2]);
        EXPECT_EQ(k[0], i[0] < 3 ? i[0] : i[0] - 6);
        EXPECT_EQ(k.norm2(), k[0] * k[0] + i[1] * i[1]);
        EXPECT_EQ(k.derivative(0), i[0] == 3 ? 0 : k[0]);
        EXPECT_EQ(k.hermitian_weight(), i[1] == 1 ? 2 : 1);
        count += 1;
      },
      given, visits.data());
  each(named, visits.data(), [](const Index&, Value count) { EXPECT_EQ(count, 1.0); });
  std::int64_t modes = 0;
  fft.each_mode([&](const Mode&) { ++modes; });
  EXPECT_EQ(modes, named.box().size());
  if (modes == 0) return;
  visits.pop_back();
  expect_local_error([&] { fft.each_mode([](const Mode&, Value&) {}, visits); }, ErrorCode::invalid_argument,
                     "its layout needs");
}

}  // namespace
}  // namespace repencil::test
