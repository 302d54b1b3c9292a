// Solves (1 - laplacian) u = f on a periodic cube, and compares u with the exact solution.
// An argument names a .npy file to save u in.
#include <repencil/npy.hpp>
#include <repencil/repencil.hpp>

#include <cmath>
#include <cstdio>
#include <numbers>

namespace rp = repencil;

constexpr int n = 64;

double exact(const rp::Index& i) {
  constexpr double h = 2 * std::numbers::pi / n;
  return std::sin(h * i[0]) * std::cos(2 * h * i[1]) * std::sin(3 * h * i[2]);
}

double source(const rp::Index& i) { return (1 + 1 + 4 + 9) * exact(i); }

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);

  rp::Fft<double> fft(MPI_COMM_WORLD, {n, n, n});  // Picks the grid and the transport.
  rp::Array<double> u = fft.make_field();          // This rank's part.
  u.each([](const rp::Index& i, double& value) { value = source(i); });
  // Forward, divide, backward. The spectrum is divided while it is in cache.
  fft.apply(u, u, [](const rp::Mode& k, std::complex<double>& c) { c /= 1 + k.norm2(); });
  if (argc > 1) rp::save_npy(MPI_COMM_WORLD, argv[1], u);

  const auto world = rp::Communicator::world();
  double squares = 0;
  u.each([&](const rp::Index& i, double value) { squares += std::pow(value - exact(i), 2); });
  const double error = std::sqrt(world.allreduce(squares, rp::sum) / (n * n * n));
  if (world.rank() == 0) std::printf("RMS error %.1e\n", error);
  MPI_Finalize();
  return error < 1e-14 ? 0 : 1;
}
