// `apply` equals forward, the operator, and backward, in every form of operator.
#include <atomic>
#include <stdexcept>

#include "mpi/support/operators.hpp"

namespace repencil::test {
namespace {

using enum Kind;

Value signed_weight(const Index& k) { return {weight(k), 0.1 * static_cast<double>(k[0] - 2 * k.back())}; }

TEST(Multiplier, RealAndComplexOnesAreRight) {
  for (const bool single : {false, true}) {
    for (const Kind kind : {fft, rfft, dct2})
      check_multiplier({.shape = {9, 8, 10}, .transform = {{kind}}, .single = single}, false, weight);
    check_multiplier({.shape = {9, 8, 10}, .single = single}, true, signed_weight);
  }
}

TEST(Multiplier, WorksWithDealiasing) {
  for (const Kind kind : {fft, rfft})
    check_multiplier({{12, 9, 12}, {.kinds = {kind}, .modes = {8, 5, 8}}}, false, weight);
}

TEST(Multiplier, RandomKindsAndLayoutsAreRight) {
  for (int seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Dice dice(seed);
    FftCase test = dice.fft(dice.shape(dice.roll(1, 4), 8));
    test.field = dice.layout(test.shape);
    if (dice.flip()) test.transform.spectrum = dice.layout(test.spectrum_shape());
    test.transform.fields = dice.roll(1, 2);
    test.in_place = dice.flip();
    test.options.ranks_per_node = dice.roll(1, 4);
    check_multiplier(test, false, weight);
  }
}

class Function : public testing::Test {
 protected:
  void SetUp() override {
    if (!on_host()) GTEST_SKIP() << "a function runs on the CPU";
  }

  template <class Callable>
  static void check(const FftCase& test, Callable function, const std::function<void(Batch&)>& change) {
    Fft<Value> plan(MPI_COMM_WORLD, test.shape, test.transform, test.options);
    const auto pointers = [&](const Mirror& arrays) {
      std::vector<Value*> list(test.transform.fields);
      for (int i = 0; i < test.transform.fields; ++i) list[i] = static_cast<Value*>(arrays.data(i));
      return list;
    };
    const auto run = [&](const Mirror& in, const Mirror& out) {
      plan.apply(pointers(in), pointers(out), function);
    };
    check_apply(test, plan, run, change);
  }
};

TEST_F(Function, GetsSignedWaveNumbersAndEachValue) {
  for (const int threads : {1, 3}) {
    for (const Transform& transform : {Transform{{fft}},
                                       {.kinds = {fft, dct2, none}, .fields = 2},
                                       {.kinds = {fft}, .modes = {6, 5, 8}}}) {
      FftCase test{{9, 8, 10}, transform};
      test.options.threads = threads;
      test.options.tile_bytes = 1 << 12;
      check(
          test, [](const Mode& k, Value& value) { value *= signed_weight(k.numbers); },
          times(test, signed_weight));
    }
  }
}

TEST_F(Function, SquaresOnlyTheTransformedWaveNumbers) {
  const FftCase test{{7, 3, 6}, {{fft, none, dst2}}};
  check(
      test, [](const Mode& k, Value& value) { value /= 1 + k.norm2(); },
      times(test, [](const Index& k) { return 1 / static_cast<double>(1 + k[0] * k[0] + k[2] * k[2]); }));
}

TEST_F(Function, GetsOneModeOfAllFields) {
  const auto rotate = [](const Mode&, Strided<Value> fields) {
    for (std::int64_t i = 1; i < fields.size(); ++i) std::swap(fields[i - 1], fields[i]);
  };
  check({{9, 8, 10}, {.kinds = {fft}, .fields = 3}}, rotate,
        [](Batch& spectra) { std::rotate(spectra.begin(), spectra.begin() + 1, spectra.end()); });
}

TEST_F(Function, GetsWholeLinesAlongAnUntransformedAxis) {
  for (int axis = 0; axis < 3; ++axis) {
    FftCase test{{9, 8, 10}, {.kinds = {fft, fft, fft}, .grid = grid_over(2, 3), .line_axis = axis}};
    test.transform.kinds[axis] = none;
    const auto running_sum = [](const Mode&, Strided<Value> line) {
      for (std::int64_t i = 1; i < line.size(); ++i) line[i] += line[i - 1];
    };
    check(test, running_sum, [&](Batch& spectra) {
      spectra[0].each([&](Index cell, Value& value) {
        if (cell[axis]-- > 0) value += spectra[0][cell];
      });
    });
  }
}

TEST_F(Function, GetsEachCellInOneOfAFewTiles) {
  const FftCase test{{32, 32, 32}};
  std::atomic<std::int64_t> cells = 0;
  std::atomic<std::int64_t> tiles = 0;
  const auto count = [&](const Tile& tile) {
    cells += tile.shape[0] * tile.shape[1] * tile.shape[2];
    ++tiles;
  };
  check(test, count, [](Batch&) {});
  EXPECT_EQ(cells, test.plan().operator_layout().box().size());
  EXPECT_LE(32 * tiles, cells);
}

TEST_F(Function, AnExceptionOnOneRankIsAnErrorOnAllAndKeepsTheOutput) {
  for (const char* check : {"on", "off"}) {
    for (const int threads : {1, 2}) {
      FftCase test{{14, 14, 6}};
      test.options.set("check", check);
      test.options.threads = threads;
      Fft<Value> plan(MPI_COMM_WORLD, test.shape, test.transform, test.options);
      const Batch values = random_batch(test.shape, true);
      Mirror field(plan.field_layout(), complex128);
      field.set(values);
      auto* const data = static_cast<Value*>(field.data());
      const auto fails_once = [](const Mode& k, Value& value) {
        if (k.numbers == Index{-1, -1, -1}) throw std::runtime_error("a singular mode");
        value = 0;
      };
      expect_error([&] { plan.apply(data, data, fails_once); }, {"a singular mode"});
      field.expect_exactly(values);
      check_fft(plan, test);
    }
  }
}

TEST_F(Function, BracesStillMakeAnExpressionOrAMultiplier) {
  Fft<double> fft(MPI_COMM_WORLD, {6, 8}, {}, options());
  Array<double> u = fft.make_field();
  const std::string text = "value *= 2;";
  expect_error([&] { fft.apply(u, u, {"value *= 2;"}); }, {"an expression needs a GPU plan"});
  expect_error([&] { fft.apply(u, u, {text}); }, {"an expression needs a GPU plan"});
  expect_error([&] { fft.apply(u, u, {.source = text}); }, {"an expression needs a GPU plan"});
  const std::vector<double> threes(fft.operator_layout().size(), 3);
  u.each([](const Index& i, double& value) { value = static_cast<double>(i[0] - i[1]); });
  fft.apply<double>(u, u, {threes.data()});
  u.each([](const Index& i, double value) { EXPECT_NEAR(value, 3.0 * (i[0] - i[1]), 1e-12); });
}

}  // namespace
}  // namespace repencil::test
