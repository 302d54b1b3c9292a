// Rounding errors beside FFTW's, on every instruction set. The reference is FFTW in long double.
#include <fftw3.h>
#include <gtest/gtest.h>

#include <complex>
#include <numbers>
#include <numeric>
#include <random>

#include "cluster.hpp"
#include "cpu/kernels.hpp"
#include "plan/line_plan.hpp"

namespace repencil::test {
namespace {

template <class Real>
using Values = std::vector<std::complex<Real>>;

/// Rows of length n. A real transform takes the real parts, and its first n / 2 + 1 modes are kept.
template <class Real, class Make, class Execute, class Destroy>
Values<Real> by_fftw(const Values<float>& input, int n, bool real, Make make, Execute execute,
                     Destroy destroy) {
  Values<Real> data(input.begin(), input.end());
  const int rows = static_cast<int>(data.size()) / n;
  auto* first = reinterpret_cast<Real(*)[2]>(data.data());
  const auto plan =
      make(1, &n, rows, first, nullptr, 1, n, first, nullptr, 1, n, FFTW_FORWARD, FFTW_ESTIMATE);
  execute(plan);
  destroy(plan);
  Values<Real> kept;
  for (std::size_t i = 0; i < data.size(); ++i) {
    if (!real || 2 * (i % n) <= static_cast<std::size_t>(n)) kept.push_back(data[i]);
  }
  return kept;
}

template <class Real>
double rms_error(const Values<Real>& values, const Values<long double>& exact) {
  long double error = 0;
  long double size = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    error += std::norm(std::complex<long double>(values[i]) - exact[i]);
    size += std::norm(exact[i]);
  }
  return static_cast<double>(std::sqrt(error / size));
}

template <class Real>
void expect_accurate(const Values<float>& input, int n, bool real, const Values<Real>& theirs,
                     const Values<long double>& exact) {
  const double allowed = 2 * std::max<double>(rms_error(theirs, exact), std::numeric_limits<Real>::epsilon());
  Values<Real> complex(input.begin(), input.end());
  std::vector<Real> reals(input.size());
  std::transform(input.begin(), input.end(), reals.begin(), [](auto value) { return value.real(); });
  const Element spectrum = Element::of<std::complex<Real>>();
  const FftProblem problem{real ? Element::of<Real>() : spectrum,
                           spectrum,
                           Shape{std::ssize(input) / n, n},
                           {.kinds = {Kind::none, real ? Kind::rfft : Kind::fft}}};
  for (const std::string& simd : core::instruction_sets({})) {
    Values<Real> ours(exact.size());
    Cluster({problem}, {.simd = simd})
        .run(
            core::Operation::forward, core::Variant::separate,
            [&](int, int) { return real ? static_cast<void*>(reals.data()) : complex.data(); },
            [&](int, int) { return ours.data(); });
    EXPECT_LE(rms_error(ours, exact), allowed)
        << "length " << n << (real ? ", real, " : ", complex, ") << 8 * sizeof(Real) << " bits, " << simd;
  }
}

TEST(Accuracy, IsWithinTwiceFftwsErrorOrTwoEpsilon) {
  std::vector<int> lengths(140);
  std::iota(lengths.begin(), lengths.end(), 1);
  lengths.insert(lengths.end(), {192,  243,  256,  257,  360,  384,   512,   625,    1000,   1009,  1024,
                                 2187, 2310, 3721, 4096, 4099, 16384, 65537, 100000, 177147, 262144});
  std::mt19937 random(1);
  std::uniform_real_distribution<float> uniform(-1, 1);
  for (const int n : lengths) {
    for (const bool real : {false, true}) {
      Values<float> input(static_cast<std::size_t>(n) * (1 + 2000 / n));
      for (auto& value : input) value = {uniform(random), real ? 0 : uniform(random)};
      const auto exact =
          by_fftw<long double>(input, n, real, fftwl_plan_many_dft, fftwl_execute, fftwl_destroy_plan);
      expect_accurate(input, n, real,
                      by_fftw<double>(input, n, real, fftw_plan_many_dft, fftw_execute, fftw_destroy_plan),
                      exact);
      expect_accurate(input, n, real,
                      by_fftw<float>(input, n, real, fftwf_plan_many_dft, fftwf_execute, fftwf_destroy_plan),
                      exact);
    }
  }
}

TEST(Accuracy, TheTwiddlesOfTheLongestLinesComeFromShortTables) {
  std::mt19937_64 random(4);
  for (const std::int64_t n : {core::max_split_length, std::int64_t{999'999'999'999}}) {
    const core::RootTables roots(n, false);
    EXPECT_LE(roots.entries.size(), std::size_t{4} << 20);
    long double worst = 0;
    for (int sample = 0; sample < 10000; ++sample) {
      const auto k = static_cast<std::int64_t>(random() % n);
      const auto [real, imaginary] = core::root_at(roots.entries.data(), roots.shift, k);
      const auto exact = std::polar(1.0L, -2 * std::numbers::pi_v<long double> * k / n);
      worst = std::max(worst, std::abs(std::complex<long double>(real, imaginary) - exact));
    }
    EXPECT_LE(worst, std::numeric_limits<double>::epsilon()) << n;
  }
}

TEST(Accuracy, ASplitLineHasTheSameBitsForAnyThreadsTilesAndAlignment) {
  const Element element = Element::of<std::complex<float>>();
  std::mt19937 random(5);
  std::uniform_real_distribution<float> uniform(-1, 1);
  Values<float> input(std::size_t{770} * 780);
  for (auto& value : input) value = {uniform(random), uniform(random)};
  for (const core::Operation operation : {core::Operation::forward, core::Operation::backward}) {
    const auto result = [&](const Options& options, int skew) {
      Values<float> output(input.size() + skew);
      Cluster({FftProblem{element, element, Shape{std::ssize(input)}, {}}}, options)
          .run(
              operation, core::Variant::separate, [&](int, int) { return input.data(); },
              [&](int, int) { return &output[skew]; });
      return Values<float>(output.begin() + skew, output.end());
    };
    const Values<float> usual = result({}, 0);
    for (const int skew : {1, 2, 4}) EXPECT_TRUE(result({}, skew) == usual) << "skew " << skew;
    EXPECT_TRUE(result({.threads = 3, .tile_bytes = 1 << 16}, 0) == usual);
  }
}

TEST(Large, TranspositionsAreExactAtEveryAlignment) {
  for (const std::int64_t bytes : {4, 8, 16}) {
    const std::int64_t words = bytes / 4;
    const Shape shape{1040, 1100 / words};
    const Layout to(shape, Box::whole(shape), {.order = {1, 0}});
    std::vector<std::int32_t> in(shape.product() * words);
    std::iota(in.begin(), in.end(), 1);
    Cluster cluster({RedistributionProblem{{bytes}, Layout(shape, Box::whole(shape)), to}}, {});
    for (const int skew : {0, 1, 4, 6, 12, 15}) {
      std::vector<std::int32_t> out(in.size() + 16);
      std::vector<std::int32_t> expected = out;
      for (std::int64_t cell = 0, n = shape[1], m = shape[0]; cell < m * n; ++cell)
        std::copy_n(&in[cell * words], words, &expected[skew + (cell % n * m + cell / n) * words]);
      cluster.run(
          core::Operation::forward, core::Variant::separate, [&](int, int) { return in.data(); },
          [&](int, int) { return &out[skew]; });
      EXPECT_TRUE(out == expected) << bytes << " bytes, skew " << skew;
    }
  }
}

TEST(Large, RealFieldsComeBackAtEveryAlignment) {
  const Shape shape{66, 70, 136};
  std::mt19937 random(3);
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::vector<double> field(shape.product());
  for (double& value : field) value = uniform(random);
  Values<double> spectrum(Shape{66, 70, 69}.product());
  fftw_plan plan = fftw_plan_dft_r2c_3d(66, 70, 136, field.data(),
                                        reinterpret_cast<fftw_complex*>(spectrum.data()), FFTW_ESTIMATE);
  fftw_execute(plan);
  fftw_destroy_plan(plan);
  Cluster cluster({FftProblem{Element::of<double>(), Element::of<std::complex<double>>(), shape, {}}},
                  {.tile_bytes = 1 << 20});
  for (int skew = 0; skew < 8; ++skew) {
    std::vector<double> ours(field.size() + 8);
    cluster.run(
        core::Operation::backward, core::Variant::separate, [&](int, int) { return spectrum.data(); },
        [&](int, int) { return &ours[skew]; });
    const auto close = [](double a, double b) { return std::abs(a - b) < 1e-14; };
    EXPECT_TRUE(std::equal(field.begin(), field.end(), &ours[skew], close)) << "skew " << skew;
    EXPECT_EQ(std::ranges::count(ours, 0.0), 8) << "skew " << skew;
  }
}

TEST(Large, TransformsEqualFftwAtEveryAlignment) {
  const Element element = Element::of<std::complex<double>>();
  std::mt19937 random(2);
  std::uniform_real_distribution<double> uniform(-1, 1);
  // Rows of an odd length, rows that share cache sets and are streamed or not, and short rows that join.
  for (const Shape& shape : {Shape{70, 72, 64}, {70, 72, 65}, {256, 16, 81}, {256, 16, 51}, {256, 256, 3}}) {
    Values<double> input(shape.product());
    for (auto& value : input) value = {uniform(random), uniform(random)};
    Values<double> theirs = input;
    auto* first = reinterpret_cast<fftw_complex*>(theirs.data());
    fftw_plan plan =
        fftw_plan_dft_3d(shape[0], shape[1], shape[2], first, first, FFTW_FORWARD, FFTW_ESTIMATE);
    fftw_execute(plan);
    fftw_destroy_plan(plan);
    for (const std::string& simd : core::instruction_sets({})) {
      Cluster cluster({FftProblem{element, element, shape, {}}}, {.tile_bytes = 1 << 20, .simd = simd});
      Values<double> ours(input.size() + 3);
      for (int skew = 0; skew < 4; ++skew) {
        cluster.run(
            core::Operation::forward, core::Variant::separate, [&](int, int) { return input.data(); },
            [&](int, int) { return &ours[skew]; });
        const auto close = [](auto a, auto b) { return std::norm(a - b) < 1e-22; };
        EXPECT_TRUE(std::equal(theirs.begin(), theirs.end(), &ours[skew], close))
            << "last length " << shape[2] << ", " << simd << ", skew " << skew;
      }
    }
  }
}

TEST(Accuracy, ANanStaysInItsOwnLine) {
  for (const Kind kind : {Kind::dct1, Kind::dct2, Kind::dct4, Kind::dst3}) {
    constexpr std::size_t lines = 19;
    std::vector<double> data(lines * 12, 1);
    data[4] = std::numeric_limits<double>::quiet_NaN();
    const Element element = Element::of<double>();
    const auto address = [&](int, int) { return data.data(); };
    Cluster({FftProblem{element, element, Shape{12, lines}, {.kinds = {kind, Kind::none}}}}, {})
        .run(core::Operation::forward, core::Variant::in_place, address, address);
    for (std::size_t i = 0; i < data.size(); ++i) EXPECT_EQ(std::isnan(data[i]), i % lines == 4) << i;
  }
}

}  // namespace
}  // namespace repencil::test
