// Transforms of every kind, norm and layout equal FFTW's.
#include "mpi/support/checks.hpp"

namespace repencil::test {
namespace {

using enum Kind;
constexpr Norm all_norms[] = {Norm::backward, Norm::forward, Norm::ortho, Norm::none};

TEST(Fft, EveryKindIsRightInEveryNormAndPrecision) {
  for (const Kind kind : all_kinds) {
    for (const Norm norm : all_norms) {
      for (const bool single : {false, true}) {
        check_fft({.shape = {9, 8, 10}, .transform = {{kind}, norm}, .single = single});
      }
    }
  }
}

TEST(Fft, RealToRealKindsTakeComplexData) {
  for (const Kind kind : all_kinds) {
    if (kind > rfft) check_fft({.shape = {6, 7, 5}, .transform = {{kind}, Norm::ortho}, .complex = true});
  }
}

TEST(Fft, TheRealAxisMayBeAnyAxis) {
  for (const Shape& shape : {Shape{8, 6, 10}, Shape{9, 7, 11}}) {
    for (int axis = 0; axis < 3; ++axis) {
      for (const Kind other : {fft, dct2, none}) {
        std::vector<Kind> kinds(3, other);
        kinds[axis] = rfft;
        check_fft({shape, {kinds}});
      }
    }
  }
}

TEST(Fft, AnySubsetOfAxesIsTransformed) {
  for (int subset = 0; subset < 8; ++subset) {
    const auto kind = [&](int axis) { return (subset >> axis & 1) == 1 ? fft : none; };
    check_fft({.shape = {7, 6, 8}, .transform = {{kind(0), kind(1), kind(2)}}, .complex = true});
  }
}

TEST(Fft, OneToEightAxesWork) {
  for (const Shape& shape :
       {Shape{30}, Shape{12, 15}, Shape{4, 6, 3, 5}, Shape{2, 3, 2, 3, 4}, Shape{2, 3, 2, 1, 2, 3, 2, 4}}) {
    for (const Kind kind : {fft, rfft, dst2}) check_fft({shape, {{kind}}});
  }
}

TEST(Fft, PrimeAndLongLengthsWork) {
  for (const Shape& shape : {Shape{127, 3, 17}, Shape{5, 257}, Shape{1009, 4}, Shape{4096}, Shape{3, 2310}}) {
    for (const Kind kind : {fft, rfft, dct4, r2hc, dht}) check_fft({shape, {{kind}}});
  }
}

TEST(Fft, ArraysOfManyTilesAreRight) {
  for (const Kind kind : {fft, rfft, dct2}) {
    FftCase test{{40, 36, 48}, {{kind}}};
    test.options.tile_bytes = 1 << 14;
    check_fft(test);
  }
}

TEST(Fft, SlabsPencilsAndBricksAreRight) {
  for (int split = 1; split <= 3; ++split) {
    for (const Kind kind : {fft, rfft})
      check_fft({{10, 9, 12}, {.kinds = {kind}, .grid = grid_over(split, 3)}});
  }
  for (int axis = 0; axis < 3; ++axis) check_fft({{10, 9, 12}, {{rfft}}, slabs({10, 9, 12}, axis)});
}

TEST(Fft, AnOddRealAxisWithPaddedRowsOnBricksIsRight) {
  const Shape shape{9, 7, 11};
  FftCase test{
      shape, {{rfft}}, Layout::split(MPI_COMM_WORLD, shape, grid_over(2, 3), {.padding = {0, 0, 1}})};
  check_fft(test);
  test.in_place = true;
  check_fft(test);
}

TEST(Fft, TheSpectrumLandsInTheLayoutThatIsNamed) {
  const Shape shape{10, 9, 12};
  for (const Kind kind : {fft, rfft, dct3}) {
    for (int axis = 0; axis < 3; ++axis) {
      FftCase test{shape, {{kind}}, slabs(shape, 0, {.ghosts = {1, 2, 1}})};
      test.transform.spectrum = slabs(test.spectrum_shape(), axis, {.order = {2, 1, 0}});
      check_fft(test);
    }
  }
}

TEST(Fft, InPlaceIsRight) {
  for (const Kind kind : {fft, rfft, dst4}) {
    for (const Shape& shape : {Shape{16, 12, 14}, Shape{7, 9}, Shape{33}}) {
      FftCase test{.shape = shape, .transform = {{kind}}, .in_place = true};
      test.options.tile_bytes = 1 << 12;
      check_fft(test);
    }
  }
}

TEST(Fft, RandomKindsAndLayoutsAreRight) {
  for (int seed = 0; seed < 80; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Dice dice(seed);
    FftCase test = dice.fft(dice.shape(dice.roll(1, 4), 9));
    if (dice.roll(0, 3) > 0) test.field = dice.layout(test.shape);
    if (dice.flip()) test.transform.spectrum = dice.layout(test.spectrum_shape());
    test.in_place = dice.roll(0, 3) == 0;
    test.transform.fields = dice.roll(0, 3) == 0 ? 2 : 1;
    check_fft(test);
  }
}

TEST(Batch, SeparateArraysAndOneMoreAxisAreRight) {
  for (const Kind kind : {fft, rfft, dct2}) {
    check_fft({{8, 7, 6}, {.kinds = {kind}, .fields = 3}});
    check_fft({.shape = {8, 7, 6}, .transform = {.kinds = {kind}, .fields = 2}, .in_place = true});
    check_fft({{3, 8, 7, 6}, {{none, dst1, dst1, kind}}});
    check_fft({{8, 7, 6, 3}, {{dst1, dst1, kind, none}}});
  }
  check_fft({{2, 2, 1, 2, 2, 1, 2, 3}, {.kinds = {fft}, .fields = 2}});
}

TEST(Batch, AllFieldsShareOneExchange) {
  const auto report = [](int fields) {
    return FftCase{{14, 14, 6}, {.kinds = {fft}, .fields = fields}}.plan().report();
  };
  const Report one = report(1);
  const Report three = report(3);
  ASSERT_EQ(three.stages.size(), one.stages.size());
  EXPECT_EQ(three.stages[0].messages, one.stages[0].messages);
  EXPECT_EQ(three.stages[0].bytes, 3 * one.stages[0].bytes);
}

TEST(Dealiasing, TheThreeHalvesRuleIsRightInEveryNorm) {
  for (const Kind kind : {fft, rfft, r2hc, dht}) {
    for (const Norm norm : all_norms)
      check_fft({{12, 12, 12}, {.kinds = {kind}, .norm = norm, .modes = {8, 8, 8}}});
  }
}

TEST(Dealiasing, AnyTruncationIsRight) {
  for (const Shape& modes :
       {Shape{5, 4, 7}, Shape{9, 8, 4}, Shape{1, 1, 1}, Shape{2, 2, 2}, Shape{8, 7, 10}}) {
    for (const std::vector<Kind>& kinds : {std::vector{fft},
                                           {rfft},
                                           {fft, rfft, fft},
                                           {dct2, fft, rfft},
                                           {r2hc, dht, r2hc},
                                           {dht, r2hc, rfft}}) {
      check_fft({{9, 8, 11}, {.kinds = kinds, .modes = modes}});
    }
  }
}

TEST(Dealiasing, RandomLayoutsAreRight) {
  for (int seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Dice dice(seed);
    FftCase test{dice.shape(dice.roll(1, 3), 12),
                 {.kinds = {dice.flip() ? fft : rfft}, .fields = dice.roll(1, 2)}};
    for (const std::int64_t n : test.shape) test.transform.modes.push_back(dice.roll(1, static_cast<int>(n)));
    test.field = dice.layout(test.shape);
    if (dice.flip()) test.transform.spectrum = dice.layout(test.spectrum_shape());
    check_fft(test);
  }
}

TEST(Dealiasing, DroppedModesAreNotSent) {
  if (world_size() == 1) GTEST_SKIP() << "one rank sends nothing";
  const auto sent = [](const Shape& modes) {
    std::int64_t bytes = FftCase{{42, 42, 42}, {.kinds = {fft}, .modes = modes}, slabs({42, 42, 42}, 0)}
                             .plan()
                             .report()
                             .stages[0]
                             .bytes;
    MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    return bytes;
  };
  EXPECT_LT(2 * sent({28, 28, 28}), sent({}));
}

TEST(Sweep, EveryTinyShapeIsRightForEveryKind) {
  constexpr int extents[] = {1, 2, 3, 5};
  for (int axes = 1; axes <= 3; ++axes) {
    each_cell(Box::whole(Index::filled(axes, 4)), [&](Shape shape) {
      for (std::int64_t& n : shape) n = extents[n];
      for (const Kind kind : all_kinds) {
        if (kind != dct1 || *std::min_element(shape.begin(), shape.end()) > 1) check_fft({shape, {{kind}}});
      }
    });
  }
}

TEST(Tiny, MoreRanksThanPlanesAndAxesOfLengthOneAreRight) {
  for (const Shape& shape :
       {Shape{2, 2, 2}, Shape{4, 6, 1}, Shape{1, 1, 12}, Shape{1, 9, 1}, Shape{8, 8, 1}}) {
    for (const Kind kind : {fft, rfft}) {
      check_fft({shape, {{kind}}});
      check_fft({shape, {{kind}}, slabs(shape, 0)});
    }
  }
}

TEST(Tiny, EmptyRanksMayPassNullOrNot) {
  const Shape shape{4, 3, 5};
  const Layout on_last(shape, world_rank() == world_size() - 1 ? Box::whole(shape) : Box{});
  const FftCase test{shape, {.kinds = {fft}, .spectrum = on_last}, on_last};
  Plan plan = test.plan();
  check_fft(plan, test);
  check_fft(plan, test, [](std::size_t bytes) { return backend().allocate(bytes + 1); });
}

}  // namespace
}  // namespace repencil::test
