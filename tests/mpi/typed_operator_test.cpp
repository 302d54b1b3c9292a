// The typed calls take operators in every form, and a function that throws is one error on all ranks.
#include <atomic>
#include <stdexcept>

#include "mpi/support/call.hpp"

namespace repencil::test {
namespace {

using enum Kind;

class TypedOperator : public testing::Test {
 protected:
  void SetUp() override {
    if (!on_host()) GTEST_SKIP() << "a function runs on the CPU";
  }

  template <class T>
  static std::vector<T*> pointers(const Mirror& arrays) {
    std::vector<T*> list(Buffers(arrays).size());
    for (int i = 0; i < std::ssize(list); ++i) list[i] = static_cast<T*>(arrays.data(i));
    return list;
  }

  /// Samples functions of x, y and z on a periodic cube that is 2 pi long.
  static Batch sampled(const Shape& shape, const std::vector<double (*)(double, double, double)>& functions) {
    Batch result(functions.size(), Whole(shape));
    for (std::size_t f = 0; f < functions.size(); ++f) {
      result[f].each([&](const Index& cell, Value& value) {
        const auto at = [&](int axis) {
          return two_pi * static_cast<double>(cell[axis]) / static_cast<double>(shape[axis]);
        };
        value = functions[f](at(0), at(1), at(2));
      });
    }
    return result;
  }
};

TEST_F(TypedOperator, ACurlACrossProductAndAProjectionGiveTheTaylorGreenTendency) {
  const Transform transform{.kinds = {rfft}, .modes = {6, 6, 6}, .fields = 6};
  const Shape shape{9, 9, 9};
  const Batch velocity =
      sampled(shape, {[](double x, double y, double z) { return sin(x) * cos(y) * cos(z); },
                      [](double x, double y, double z) { return -cos(x) * sin(y) * cos(z); },
                      [](double, double, double) { return 0.0; }});
  const Batch tendency = sampled(
      shape, {[](double x, double, double z) { return -sin(2 * x) * cos(2 * z) / 8; },
              [](double, double y, double z) { return -sin(2 * y) * cos(2 * z) / 8; },
              [](double x, double y, double z) { return (cos(2 * x) + cos(2 * y)) * sin(2 * z) / 8; }});
  const auto curl = [](const Mode& k, Strided<Value> u) {
    for (int a = 0; a < 3; ++a) {
      const int b = (a + 1) % 3;
      const int c = (a + 2) % 3;
      u[3 + a] = Value(0, 1) * (k.derivative(b) * u[c] - k.derivative(c) * u[b]);
    }
  };
  const auto cross = [](const Index&, Strided<double> u) {
    const double result[] = {u[1] * u[5] - u[2] * u[4], u[2] * u[3] - u[0] * u[5], u[0] * u[4] - u[1] * u[3]};
    for (int a = 0; a < 3; ++a) u[a] = result[a];
  };
  const auto project = [](const Mode& k, Strided<Value> u) {
    Value along = 0;
    for (int a = 0; a < 3; ++a) along += k.derivative(a) * u[a] / std::max(k.norm2(), 1.0);
    for (int a = 0; a < 3; ++a) u[a] -= k.derivative(a) * along;
  };
  Fft<double> fft(MPI_COMM_WORLD, shape, transform, options());
  Mirror spectra(fft.spectrum_layout(), complex128, 3);
  spectra.set(reference_forward(velocity, transform));
  fft.product(pointers<Value>(spectra), pointers<Value>(spectra), cross,
              {.before = curl, .inputs = 6, .after = project});
  spectra.expect_near(reference_forward(tendency, transform), 10);
}

TEST_F(TypedOperator, AProductGetsEachValueWithItsCellsIndex) {
  const Shape shape{7, 5, 6};
  const Transform transform{.kinds = {rfft}, .fields = 2};
  Fft<double> fft(MPI_COMM_WORLD, shape, transform, options());
  Batch fields = random_batch(shape, false, 2);
  Mirror spectra(fft.spectrum_layout(), complex128, 2);
  spectra.set(reference_forward(fields, transform));
  fft.product(pointers<Value>(spectra), pointers<Value>(spectra),
              [](const Index& cell, double& u) { u *= u * weight(cell); });
  for (Whole& field : fields) field.each([](const Index& cell, Value& u) { u *= u * weight(cell); });
  spectra.expect_near(reference_forward(fields, transform));
}

TEST_F(TypedOperator, FunctionsAndListsOfVectorsGiveAGradient) {
  const Shape shape{8, 6, 7};
  const Transform transform{.kinds = {rfft}, .fields = 3};
  // The second term is a Nyquist mode along x, whose derivative vanishes on the grid.
  const Batch field = sampled(
      shape, {[](double x, double y, double z) { return sin(x - 2 * y + 3 * z) + cos(4 * x) * cos(z); }});
  const Batch gradient = sampled(
      shape, {[](double x, double y, double z) { return cos(x - 2 * y + 3 * z); },
              [](double x, double y, double z) { return -2 * cos(x - 2 * y + 3 * z); },
              [](double x, double y, double z) { return 3 * cos(x - 2 * y + 3 * z) - cos(4 * x) * sin(z); }});
  Fft<double> fft(MPI_COMM_WORLD, shape, transform, options());
  std::vector<Value> ik[3];
  for (int axis = 0; axis < 3; ++axis) {
    for (const std::int64_t k : fft.local_wave_numbers(axis, fft.operator_layout()))
      ik[axis].emplace_back(0, 2 * std::abs(k) == shape[axis] ? 0 : k);
  }
  const Multiplier<Value> x{ik[0].data(), {1, 0, 0}};
  const Multiplier<Value> y{ik[1].data(), {0, 1, 0}};
  const Multiplier<Value> z{ik[2].data(), {0, 0, 1}};
  const auto function = [](const Mode& k, Strided<Value> u) {
    for (int axis = 2; axis >= 0; --axis) u[axis] = Value(0, k.derivative(axis)) * u[0];
  };
  Mirror in(fft.field_layout(), real64);
  Mirror spectrum(fft.spectrum_layout(), complex128);
  in.set(field);
  spectrum.set(reference_forward(field, transform));
  for (int form = 0; form < 4; ++form) {
    SCOPED_TRACE(form);
    const Mirror out(fft.field_layout(), real64, form < 3 ? 3 : 1);
    if (form == 0) fft.apply(pointers<double>(in), pointers<double>(out), {x, y, z});
    if (form == 1) fft.apply(pointers<double>(in), pointers<double>(out), function);
    if (form == 2)
      fft.backward(pointers<Value>(spectrum), pointers<double>(out), std::vector<AnyMultiplier>{x, y, z});
    if (form == 3) fft.apply(pointers<double>(in), pointers<double>(out), x);
    out.expect_near(gradient);
  }
  const Mirror spectra(fft.spectrum_layout(), complex128, 3);
  fft.forward(pointers<double>(in), pointers<Value>(spectra), function);
  spectra.expect_near(reference_forward(gradient, transform));
}

TEST_F(TypedOperator, LinesLieSideBySideAndKnowTheirModesAndField) {
  for (int axis = 0; axis < 3; ++axis) {
    FftCase test{{9, 8, 10}, {.kinds = {dct2, dct2, dct2}, .fields = 2, .line_axis = axis}};
    test.transform.kinds[axis] = none;
    test.transform.kinds[(axis + 1) % 3] = rfft;
    test.options.threads = 1 + axis % 2;
    const auto recur = [&](Batch spectra) {
      for (int field = 0; field < 2; ++field) {
        spectra[field].each([&](Index cell, Value& value) {
          Index k = wave_numbers(test, test.shape, cell);
          k[axis] = 0;
          if (cell[axis]-- > 0) value += weight(k) / (1 + field) * spectra[field][cell];
        });
      }
      return spectra;
    };
    std::atomic<int> widest = 0;
    const auto on_lines = [&](const Lines<Value>& lines) {
      EXPECT_EQ(lines.length, test.shape[axis]);
      if (lines.count > widest) widest = lines.count;
      for (std::int64_t i = 1; i < lines.length; ++i) {
        for (int l = 0; l < lines.count; ++l)
          lines[i][l] += weight(lines.modes[l].numbers) / (1 + lines.field) * lines[i - 1][l];
      }
    };
    Fft<double> fft(MPI_COMM_WORLD, test.shape, test.transform, test.options);
    const auto expect_side_by_side = [&] {
      const std::int64_t lines = fft.operator_layout().box().size() / test.shape[axis];
      EXPECT_GE(widest.exchange(0), lines > 8 ? 2 : 0) << "axis " << axis;
    };
    const Batch values = random_batch(test.shape, false, 2);
    const Batch spectra = reference_forward(values, test.transform);
    Mirror field(fft.field_layout(), real64, 2);
    const Mirror spectrum(fft.spectrum_layout(), complex128, 2);
    field.set(values);
    fft.forward(pointers<double>(field), pointers<Value>(spectrum), on_lines);
    spectrum.expect_near(recur(spectra));
    expect_side_by_side();
    fft.apply(pointers<double>(field), pointers<double>(field), on_lines);
    field.expect_near(reference_backward(recur(spectra), test.shape, test.transform));
    expect_side_by_side();
    fft.backward(pointers<Value>(spectrum), pointers<double>(field), on_lines);
    field.expect_near(reference_backward(recur(recur(spectra)), test.shape, test.transform));
    expect_side_by_side();
  }
}

TEST_F(TypedOperator, AnExceptionAtAnySiteIsOneErrorOnAllRanks) {
  const Operator quiet{.function = [](const Tile*, void*) {}};
  const Operator fails{.function = [](const Tile*, void*) {
    if (is_last()) throw std::runtime_error("a singular cell");
  }};
  for (const auto& [check, threads] : {std::pair{"on", "1"}, {"on", "2"}, {"off", "1"}}) {
    FftCase test{{14, 14, 2}, {.kinds = {rfft}, .fields = 3}};
    test.options = with({{"check", check}, {"threads", threads}, {"tile_bytes", "512"}});
    Plan plan = test.plan();
    const auto expect_failure = [&](Verb verb, const Operator& op, const ProductEnds& ends) {
      Mirror in = inputs_for(plan, test, verb, 2);
      const Batch values = random_batch(test.shape, false, 2);
      in.set(values);
      const Mirror out = outputs_for(plan, test, verb, 3);
      expect_local_error([&] { run_call(plan, verb, in, out, &op, ends); }, ErrorCode::operator_failed,
                         "a singular cell");
      in.expect_exactly(values);
      if (verb == Verb::apply) out.expect([](int, const Index&) { return std::nullopt; });
      check_call(plan, test, {verb, 1, 2, Action::mix()});
    };
    for (const Verb verb : all_verbs) expect_failure(verb, fails, {});
    expect_failure(Verb::product, quiet, {.before = &fails, .after = &quiet});
    expect_failure(Verb::product, quiet, {.before = &quiet, .after = &fails});
  }
}

template <class Ends>
concept ends_a_product = requires(Fft<double>& fft, Value* spectrum, Multiplier<double> factors) {
  fft.product(spectrum, spectrum, factors, std::declval<Ends>());
};
// A named one would outlive the lambdas that it was made from.
static_assert(ends_a_product<Fft<double>::Ends> && !ends_a_product<Fft<double>::Ends&>);

TEST_F(TypedOperator, LinesNeedALineAxis) {
  Fft<double> fft(MPI_COMM_WORLD, {12, 12});
  Array<double> u = fft.make_field();
  expect_error([&] { fft.apply(u, u, [](const Lines<std::complex<double>>&) {}); }, {"line_axis"});
}

TEST_F(TypedOperator, TheDerivativeOfAnotherSpectrumIsRefused) {
  Fft<double> full(MPI_COMM_WORLD, {16, 16});
  Fft<double> dealiased(MPI_COMM_WORLD, {16, 16}, {.modes = {8, 8}});
  Array<double> u = full.make_field();
  expect_error([&] { full.apply(u, u, dealiased.derivative(0)); }, {"another plan's"});
  expect_error([&] { dealiased.apply(u, u, full.derivative(0)); }, {"another plan's"});
}

}  // namespace
}  // namespace repencil::test
