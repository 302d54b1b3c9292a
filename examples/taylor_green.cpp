// The Taylor-Green vortex: incompressible Navier-Stokes by a pseudo-spectral method, dealiased by the 3/2
// rule, with fourth-order Runge-Kutta steps. It checks the energy and the enstrophy at time 0.1.
// Usage: taylor_green [MODES [TIME PICTURE.ppm]]
#include <repencil/communicator.hpp>
#include <repencil/repencil.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <numbers>
#include <vector>

namespace rp = repencil;
using Complex = std::complex<double>;
template <class T>
using Vector = std::vector<rp::Array<T>>;

constexpr double viscosity = 0.000625;

template <class T>
Vector<T> make_vector(const rp::Layout& layout) {
  Vector<T> components;
  while (components.size() < 3) components.emplace_back(layout);
  return components;
}

struct Flow {
  const rp::Communicator& world;
  int modes;
  int n = 3 * modes / 2;
  // The three components share each exchange, and the modes that padding adds are never moved.
  rp::Fft<double> fft{
      world, {n, n, n}, {.norm = rp::Norm::forward, .modes = {modes, modes, modes}, .fields = 3}};
  Vector<double> velocity = make_vector<double>(fft.field_layout());
  Vector<double> vorticity = make_vector<double>(fft.field_layout());
  Vector<Complex> state = make_vector<Complex>(fft.spectrum_layout());
  Vector<Complex> stage = make_vector<Complex>(fft.spectrum_layout());
  Vector<Complex> next = make_vector<Complex>(fft.spectrum_layout());
  Vector<Complex> work = make_vector<Complex>(fft.spectrum_layout());

  void start() {
    const double h = 2 * std::numbers::pi / n;
    velocity[0].each([&](const rp::Index& i, double& u) {
      u = std::sin(h * i[0]) * std::cos(h * i[1]) * std::cos(h * i[2]);
      velocity[1][i] = -std::cos(h * i[0]) * std::sin(h * i[1]) * std::cos(h * i[2]);
    });
    fft.forward(velocity, state);
  }

  /// Calls `visit(offset, wave vector)` for each of this rank's modes.
  template <class Visit>
  void each_mode(Visit visit) {
    work[0].each([&](const rp::Index& i, const Complex& value) {
      const auto k = [&](int axis) {
        return static_cast<double>(2 * i[axis] > modes ? i[axis] - modes : i[axis]);
      };
      visit(&value - work[0].data(), std::array{k(0), k(1), k(2)});
    });
  }

  void to_grid(const Vector<Complex>& u) {
    each_mode([&](std::int64_t m, const auto& k) {
      for (int a = 0; a < 3; ++a) {
        const int b = (a + 1) % 3, c = (a + 2) % 3;
        work[a].data()[m] = Complex(0, 1) * (k[b] * u[c].data()[m] - k[c] * u[b].data()[m]);
      }
    });
    fft.backward(u, velocity);
    fft.backward(work, vorticity);
  }

  void step(double dt) {
    constexpr double weights[] = {1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6};
    for (int s = 0; s < 4; ++s) {
      const Vector<Complex>& u = s == 0 ? state : stage;
      to_grid(u);
      for (std::int64_t i = 0; i < velocity[0].size(); ++i) {
        const auto term = [&](int b, int c) { return velocity[b].data()[i] * vorticity[c].data()[i]; };
        const double cross[] = {term(1, 2) - term(2, 1), term(2, 0) - term(0, 2), term(0, 1) - term(1, 0)};
        for (int a = 0; a < 3; ++a) velocity[a].data()[i] = cross[a];
      }
      fft.forward(velocity, work);
      each_mode([&](std::int64_t m, const auto& k) {
        const double k2 = k[0] * k[0] + k[1] * k[1] + k[2] * k[2];
        const bool nyquist =
            2 * std::max({k[0], k[1], k[2]}) == modes;  // It has no derivative, so it stays 0.
        Complex pressure = 0;
        for (int a = 0; a < 3; ++a) pressure += k[a] / std::max(k2, 1.0) * work[a].data()[m];
        for (int a = 0; a < 3; ++a) {
          const Complex rate =
              nyquist ? 0 : work[a].data()[m] - k[a] * pressure - viscosity * k2 * u[a].data()[m];
          next[a].data()[m] = (s == 0 ? state : next)[a].data()[m] + weights[s] * dt * rate;
          stage[a].data()[m] = state[a].data()[m] + (s < 2 ? dt / 2 : dt) * rate;
        }
      });
    }
    std::swap(state, next);
  }

  double half_mean_square(const Vector<double>& field) const {
    double sum = 0;
    for (const auto& component : field) component.each([&](const rp::Index&, double x) { sum += x * x; });
    return world.allreduce(sum, rp::sum) / (2.0 * n * n * n);
  }

  /// The largest magnitude of the vorticity along each line in the direction of axis 1.
  bool draw(const char* path) const {
    std::vector<double> image(n * n);
    vorticity[0].each([&](const rp::Index& i, double x) {
      double& pixel = image[n * i[2] + i[0]];
      pixel = std::max(pixel, std::hypot(x, vorticity[1][i], vorticity[2][i]));
    });
    world.allreduce(image, image, rp::max);
    if (world.rank() > 0) return true;
    const double peak = *std::max_element(image.begin(), image.end());
    std::ofstream file(path);
    file << "P3 " << n << ' ' << n << " 255\n";
    for (const double pixel : image) {
      for (const double power : {2.5, 1.2, 0.6})
        file << std::lround(255 * std::pow(pixel / peak, power)) << '\n';
    }
    if (!file.flush()) std::perror(path);
    return file.good();
  }
};

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const auto world = rp::Communicator::world();
  Flow flow{world, argc > 1 ? std::stoi(argv[1]) : 32};
  flow.start();
  for (int step = 0; step < 10; ++step) flow.step(0.01);
  flow.to_grid(flow.state);
  const double energy = flow.half_mean_square(flow.velocity);
  const double enstrophy = flow.half_mean_square(flow.vorticity);
  if (world.rank() == 0) std::printf("energy %.12f, enstrophy %.12f\n", energy, enstrophy);
  bool good = std::abs(energy - 0.124953117517) < 5e-8 && std::abs(enstrophy - 0.375249930801) < 5e-8;

  if (argc > 3) {
    const double remaining = std::stod(argv[2]) - 0.1;
    const int steps = static_cast<int>(std::ceil(remaining * flow.modes / 2.5));
    for (int step = 0; step < steps; ++step) flow.step(remaining / steps);
    flow.to_grid(flow.state);
    good = flow.draw(argv[3]) && good;
  }
  MPI_Finalize();
  return good ? 0 : 1;
}
