// Draws the cases that look for sizes at which the library falls behind.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "suites.hpp"
#include "workload/parse.hpp"

namespace repencil::bench {
namespace {

constexpr int least_bits = 12;
constexpr int most_bits = 24;

bool is_smooth(std::int64_t n) {
  for (const int prime : {2, 3, 5, 7}) {
    while (n % prime == 0) n /= prime;
  }
  return n == 1;
}

/// Of about 2^bits cells. Most users choose lengths with small factors, and so do three shapes in four.
Shape draw_shape(std::mt19937& random, double bits) {
  std::vector<double> shares(2 + random() % 3);
  for (double& share : shares) share = static_cast<double>(100 + random() % 100);
  const double total = std::reduce(shares.begin(), shares.end());
  const bool smooth = random() % 4 != 0;
  Shape shape;
  for (const double share : shares) {
    std::int64_t n = std::llround(std::exp2(bits * share / total));
    while (smooth && !is_smooth(n)) ++n;
    shape.push_back(n);
  }
  const bool fits = shape.product() >= 1 << least_bits && shape.product() <= 1 << most_bits;
  return fits ? shape : draw_shape(random, bits);
}

/// Complex, real, or any real-to-real kind on each axis.
std::vector<Kind> draw_kinds(std::mt19937& random, int axes) {
  const auto family = random() % 3;
  if (family < 2) return {family == 0 ? Kind::fft : Kind::rfft};
  constexpr auto first = static_cast<unsigned>(Kind::dct1);
  constexpr auto count = static_cast<unsigned>(Kind::dht) + 1 - first;
  std::vector<Kind> kinds(axes);
  for (Kind& kind : kinds) kind = static_cast<Kind>(first + random() % count);
  return kinds;
}

}  // namespace

// The standard fixes the generator's numbers but not its distributions', so none of those is used.
std::vector<Case> drawn_cases() {
  constexpr int count = 100;
  std::mt19937 random;
  std::vector<Case> cases;
  for (int i = 0; i < count; ++i) {
    const Shape shape = draw_shape(random, least_bits + (most_bits - least_bits) * (i + 0.5) / count);
    const std::vector<Kind> kinds = draw_kinds(random, shape.size());
    cases.push_back({i % 2 == 0 ? "fft" : "alone", cli::shape_text(shape), cli::kinds_text(kinds),
                     random() % 2 == 0 ? "double" : "single"});
  }
  return cases;
}

}  // namespace repencil::bench
