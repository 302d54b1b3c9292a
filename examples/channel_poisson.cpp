// Solves laplacian p = f in a duct, by second-order finite differences on a cell-centred grid. It is periodic
// in x (FFT), has no flux through the walls in y (DCT), and is zero at both ends of z (a tridiagonal solve).
#include <repencil/communicator.hpp>
#include <repencil/repencil.hpp>

#include <array>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <vector>

namespace rp = repencil;
using Complex = std::complex<double>;
using std::numbers::pi;

/// The Thomas algorithm. Each inner loop runs across the lines, so it vectorises.
void solve_lines(const rp::Lines<Complex>& p, double h) {
  using Row = std::array<double, rp::Lines<Complex>::most>;
  thread_local std::vector<Row> inverses;  // Of the pivots.
  inverses.resize(p.length);
  Row diagonal;
  for (int l = 0; l < p.count; ++l) {
    diagonal[l] = 2 * std::cos(2 * pi * h * p.modes[l][0]) + 2 * std::cos(pi * h * p.modes[l][1]) - 6;
    inverses[0][l] = 1 / (diagonal[l] - 1);
    p[0][l] *= h * h * inverses[0][l];
  }
  for (std::int64_t z = 1; z < p.length; ++z) {
    const double wall = z == p.length - 1 ? 1 : 0;
    for (int l = 0; l < p.count; ++l) {
      inverses[z][l] = 1 / (diagonal[l] - wall - inverses[z - 1][l]);
      p[z][l] = (h * h * p[z][l] - p[z - 1][l]) * inverses[z][l];
    }
  }
  for (std::int64_t z = p.length - 2; z >= 0; --z) {
    for (int l = 0; l < p.count; ++l) p[z][l] -= p[z + 1][l] * inverses[z][l];
  }
}

/// The RMS error of dp/dx on a grid of n^3 cells in the unit cube.
double solve(const rp::Communicator& world, int n) {
  const double h = 1.0 / n;
  const auto x = [&](const rp::Index& i, int axis) { return h * (static_cast<double>(i[axis]) + 0.5); };
  const auto across = [&](const rp::Index& i) { return std::cos(pi * x(i, 1)) * std::sin(pi * x(i, 2)); };

  // The solver's own array: pencils along z, with one layer of ghosts.
  const auto layout = rp::Layout::split(world, {n, n, n}, {0, 0, 1}, {.ghosts = {1, 1, 1}});
  rp::Array<double> p(layout);
  p.each([&](const rp::Index& i, double& f) { f = -6 * pi * pi * std::sin(2 * pi * x(i, 0)) * across(i); });

  rp::Fft<double> fft(world, layout,
                      {.kinds = {rp::Kind::rfft, rp::Kind::dct2, rp::Kind::none}, .line_axis = 2});
  fft.apply(p, p, [h](const rp::Lines<Complex>& lines) { solve_lines(lines, h); });

  rp::Halo<double>(world, layout, {.periodic = {true, false, false}}).fill(p);
  double squares = 0;
  p.each([&](const rp::Index& i, double) {
    const double gradient = (p[{i[0] + 1, i[1], i[2]}] - p[{i[0] - 1, i[1], i[2]}]) / (2 * h);
    squares += std::pow(gradient - 2 * pi * std::cos(2 * pi * x(i, 0)) * across(i), 2);
  });
  return std::sqrt(world.allreduce(squares, rp::sum) * h * h * h);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const auto world = rp::Communicator::world();
  const double coarse = solve(world, 24);
  const double fine = solve(world, 48);
  const double order = std::log2(coarse / fine);
  if (world.rank() == 0) std::printf("errors %.2e and %.2e: order %.3f\n", coarse, fine, order);
  MPI_Finalize();
  return std::abs(order - 2) < 0.05 ? 0 : 1;
}
