// Particle-mesh gravity on uneven bricks: deposit mass, add the ghosts into their owners, solve for the
// potential, fill the ghosts, and read off the forces. The masses form a wave, whose force is known.
#include <repencil/communicator.hpp>
#include <repencil/repencil.hpp>

#include <cmath>
#include <cstdio>
#include <numbers>
#include <vector>

namespace rp = repencil;

constexpr int n = 48;
constexpr double h = 2 * std::numbers::pi / n;

struct Particle {
  double x[3];  ///< In cells.

  double phase() const { return h * (x[0] + x[1] + x[2]); }
  double mass() const { return 1 + std::cos(phase()); }
};

/// Bricks that grow along each axis, as a load balancer might leave them.
rp::Box own_brick(const rp::Communicator& world) {
  int grid[3] = {};
  MPI_Dims_create(world.size(), 3, grid);
  rp::Box box;
  for (int axis = 0, rest = world.rank(); axis < 3; rest /= grid[axis++]) {
    const auto cut = [&](int i) { return std::lround(n * std::pow(1.0 * i / grid[axis], 1.5)); };
    box.lower.push_back(cut(rest % grid[axis]));
    box.upper.push_back(cut(rest % grid[axis] + 1));
  }
  return box;
}

/// Calls `visit(cell, weight)` for the eight mesh points around a particle.
template <class Visit>
void cloud_in_cell(const Particle& particle, Visit visit) {
  for (int corner = 0; corner < 8; ++corner) {
    rp::Index cell;
    double weight = 1;
    for (int axis = 0; axis < 3; ++axis) {
      cell.push_back(static_cast<std::int64_t>(particle.x[axis]) + (corner >> axis & 1));
      weight *= 1 - std::abs(particle.x[axis] - static_cast<double>(cell[axis]));
    }
    visit(cell, weight);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const auto world = rp::Communicator::world();
  const rp::Layout bricks({n, n, n}, own_brick(world), {.ghosts = {2, 2, 2}});
  rp::Halo<double> halo(world, bricks, {.periodic = {true}});
  rp::Fft<double> fft(world, bricks);
  rp::Array<double> mesh(bricks);

  std::vector<Particle> particles;
  mesh.each([&](const rp::Index& i, double) { particles.push_back({i[0] + 0.2, i[1] + 0.5, i[2] + 0.9}); });
  for (const Particle& particle : particles) {
    cloud_in_cell(particle,
                  [&](const rp::Index& cell, double weight) { mesh[cell] += weight * particle.mass(); });
  }
  halo.accumulate(mesh);
  double mass = 0;
  mesh.each([&](const rp::Index&, double density) { mass += density; });
  mass = world.allreduce(mass, rp::sum) / (n * n * n);

  fft.apply(mesh, mesh,
            [](const rp::Mode& k, std::complex<double>& c) { c *= k.norm2() > 0 ? -1 / k.norm2() : 0; });
  halo.fill(mesh);

  double error = 0;
  for (const Particle& particle : particles) {
    for (int axis = 0; axis < 3; ++axis) {
      const std::int64_t step = bricks.strides()[axis];
      double force = 0;
      cloud_in_cell(particle, [&](const rp::Index& cell, double weight) {
        const double* potential = &mesh[cell];
        force -= weight * (potential[step] - potential[-step]) / (2 * h);
      });
      error = std::max(error, std::abs(3 * force + std::sin(particle.phase())));
    }
  }
  error = world.allreduce(error, rp::max);
  if (world.rank() == 0) std::printf("mean density %.12f; forces within %.2f%%\n", mass, 100 * error);
  MPI_Finalize();
  return std::abs(mass - 1) < 1e-12 && error > 0 && error < 0.015 ? 0 : 1;
}
