// The FT kernel of the NAS Parallel Benchmarks: a diffusion equation solved by FFT, with published checksums.
// Usage: nas_ft [S|W|A]
#include <repencil/communicator.hpp>
#include <repencil/repencil.hpp>

#include <cctype>
#include <cmath>
#include <cstdio>
#include <numbers>

namespace rp = repencil;
using Complex = std::complex<double>;

struct Class {
  char name;
  std::int64_t nx, ny, nz;
  Complex checksums[6];
};

constexpr Class classes[] = {{'S',
                              64,
                              64,
                              64,
                              {{554.6087004964, 484.5363331978},
                               {554.6385409189, 486.5304269511},
                               {554.6148406171, 488.3910722336},
                               {554.5423607415, 490.1273169046},
                               {554.4255039624, 491.7475857993},
                               {554.2683411902, 493.2597244941}}},
                             {'W',
                              128,
                              128,
                              32,
                              {{567.3612178944, 529.3246849175},
                               {563.1436885271, 528.2149986629},
                               {559.4024089970, 527.0996558037},
                               {556.0698047020, 526.0027904925},
                               {553.0898991250, 524.9400845633},
                               {550.4159734538, 523.9212247086}}},
                             {'A',
                              256,
                              256,
                              128,
                              {{504.6735008193, 511.4047905510},
                               {505.9412319734, 509.8809666433},
                               {506.9376896287, 509.8144042213},
                               {507.7892868474, 510.1336130759},
                               {508.5233095391, 510.4914655194},
                               {509.1487099959, 510.7917842803}}}};

/// The m-th number of the benchmark's generator, reached by repeated squaring.
double random_number(std::uint64_t m) {
  std::uint64_t state = 314159265;
  for (std::uint64_t factor = 1220703125; m > 0; m /= 2, factor *= factor) state *= m % 2 == 1 ? factor : 1;
  return std::ldexp(static_cast<double>(state % (1ULL << 46)), -46);
}

bool run(const rp::Communicator& world, const Class& problem) {
  const rp::Shape shape{problem.nz, problem.ny, problem.nx};
  rp::Fft<Complex> fft(world, shape);
  rp::Array<Complex> field = fft.make_field();
  rp::Array<Complex> spectrum = fft.make_spectrum();
  rp::Array<double> decay(fft.spectrum_layout());
  field.each([&](const rp::Index& i, Complex& value) {
    const std::int64_t p = i[2] + shape[2] * (i[1] + shape[1] * i[0]);
    value = {random_number(2 * p + 1), random_number(2 * p + 2)};
  });
  decay.each([&](const rp::Index& k, double& value) {
    double squares = 0;
    for (int axis = 0; axis < 3; ++axis) squares += std::pow(std::min(k[axis], shape[axis] - k[axis]), 2);
    value = std::exp(-4e-6 * std::numbers::pi * std::numbers::pi * squares);
  });

  bool verified = true;
  world.barrier();
  const double start = MPI_Wtime();
  fft.forward(field, spectrum);
  for (int step = 0; step < 6; ++step) {
    for (std::int64_t i = 0; i < spectrum.size(); ++i) spectrum.data()[i] *= decay.data()[i];
    fft.backward(spectrum, field);
    Complex sum = 0;
    for (std::int64_t q = 1; q <= 1024; ++q) {
      const rp::Index cell{5 * q % shape[0], 3 * q % shape[1], q % shape[2]};
      if (field.layout().box().contains(cell)) sum += field[cell];
    }
    sum = world.allreduce(sum, rp::sum);
    verified = verified && std::abs(sum / problem.checksums[step] - 1.0) < 1e-12;
    if (world.rank() == 0) std::printf("step %d  checksum %.10f %.10f\n", step + 1, sum.real(), sum.imag());
  }
  const double milliseconds = 1000 * world.allreduce(MPI_Wtime() - start, rp::max);
  if (world.rank() == 0) {
    std::printf("NAS FT class %c on %d ranks: %s, in %.1f ms\n", problem.name, world.size(),
                verified ? "verified" : "WRONG", milliseconds);
  }
  return verified;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const auto world = rp::Communicator::world();
  const std::string name = argc > 1 ? argv[1] : "S";
  int status = 2;
  for (const Class& problem : classes) {
    if (name.size() == 1 && problem.name == std::toupper(name[0])) status = run(world, problem) ? 0 : 1;
  }
  if (status == 2 && world.rank() == 0) std::fprintf(stderr, "usage: nas_ft [S|W|A]\n");
  MPI_Finalize();
  return status;
}
