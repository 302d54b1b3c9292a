// The ways in which the CPU runs a line, of which the results must not tell.
#include <gtest/gtest.h>

#include <complex>
#include <random>

#include "cluster.hpp"
#include "cpu/store_trial.hpp"

namespace repencil::test {
namespace {

/// Transforms the last axis of rows that lie in that memory order, and gives the result in C order.
template <class In, class Out>
std::vector<Out> rows_transformed(const std::vector<In>& input, std::int64_t n, bool real, bool inverse,
                                  const Index& order, const std::string& simd) {
  const Shape field{7, n};
  const Shape spectrum{7, real ? n / 2 + 1 : n};
  const Layout fields(field, Box::whole(field), {.order = order});
  const Layout spectra(spectrum, Box::whole(spectrum), {.order = order});
  const auto place = [&](const Shape& shape, std::int64_t i) {
    return order[0] == 0 ? i : i % shape[1] * shape[0] + i / shape[1];
  };
  const Shape& from = inverse ? spectrum : field;
  const Shape& to = inverse ? field : spectrum;
  std::vector<In> in(from.product());
  std::vector<Out> out(to.product());
  for (std::int64_t i = 0; i < from.product(); ++i) in[place(from, i)] = input[i];
  const FftProblem problem{inverse ? Element::of<Out>() : Element::of<In>(),
                           inverse ? Element::of<In>() : Element::of<Out>(),
                           fields,
                           {.kinds = {Kind::none, real ? Kind::rfft : Kind::fft}, .spectrum = spectra}};
  Cluster({problem}, {.simd = simd})
      .run(
          inverse ? core::Operation::backward : core::Operation::forward, core::Variant::separate,
          [&](int, int) { return in.data(); }, [&](int, int) { return out.data(); });
  std::vector<Out> result(out.size());
  for (std::int64_t i = 0; i < to.product(); ++i) result[i] = out[place(to, i)];
  return result;
}

template <class Real>
void expect_same_in_both_orders(std::int64_t n, const std::string& simd) {
  using Complex = std::complex<Real>;
  std::mt19937 random(n);
  std::uniform_real_distribution<Real> uniform(-1, 1);
  std::vector<Complex> values(7 * n);
  for (Complex& value : values) value = {uniform(random), uniform(random)};
  std::vector<Real> reals(values.size());
  for (Real& value : reals) value = uniform(random);
  const auto difference = [&]<class In, class Out>(const std::vector<In>& input, Out, bool real,
                                                   bool inverse) {
    const auto along = rows_transformed<In, Out>(input, n, real, inverse, {0, 1}, simd);
    const auto across = rows_transformed<In, Out>(input, n, real, inverse, {1, 0}, simd);
    double most = 0;
    for (std::size_t i = 0; i < along.size(); ++i)
      most = std::max<double>(most, std::abs(along[i] - across[i]));
    return most;
  };
  SCOPED_TRACE(testing::Message() << "length " << n << ", " << 8 * sizeof(Real) << " bits, " << simd);
  EXPECT_EQ(difference(values, Complex(), false, false), 0);
  EXPECT_EQ(difference(values, Complex(), false, true), 0);
  EXPECT_EQ(difference(reals, Complex(), true, false), 0);
  EXPECT_EQ(difference(values, Real(), true, true), 0);
}

TEST(Lines, HaveTheSameBitsAlongAndAcrossMemory) {
  for (const std::string& simd : core::instruction_sets({})) {
    for (const std::int64_t n : {26, 32, 45, 60, 64, 77, 100, 126, 128, 200, 256, 306, 360, 1000, 2048}) {
      expect_same_in_both_orders<double>(n, simd);
      expect_same_in_both_orders<float>(n, simd);
    }
  }
}

/// How many of 1000 runs stream, if each way takes that time.
int streamed_runs(core::StoreTrial& trial, double streaming, double ordinary) {
  int count = 0;
  for (int run = 0; run < 1000; ++run) {
    count += trial.streams() ? 1 : 0;
    trial.record(trial.streams() ? streaming : ordinary);
  }
  return count;
}

TEST(StoreTrial, FollowsTheFasterWayWhenThatChanges) {
  core::StoreTrial trial;
  EXPECT_LT(streamed_runs(trial, 1.5, 1), 20);
  EXPECT_GT(streamed_runs(trial, 1.5, 3), 980);
  EXPECT_LT(streamed_runs(trial, 1.5, 1), 150)
      << "only a trial can tell that the other way has become faster";
}

}  // namespace
}  // namespace repencil::test
