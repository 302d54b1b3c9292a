// Times typed collectives beside raw MPI, and the reproducible sum beside a plain one.
#include <repencil/communicator.hpp>
#include <repencil/reproducible.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>

#include "workload/program.hpp"

namespace repencil::bench {
namespace {

void randomize(double* values, std::int64_t count, int seed) {
  std::mt19937_64 random(seed);
  std::generate_n(values, count, [&] { return std::normal_distribution()(random); });
}

/// Prints the time of one call: raw, with checks off, and with checks on.
template <class Raw, class Typed>
void compare(const char* name, std::vector<double>& out, int repeats, Raw raw, Typed typed) {
  Communicator unchecked = Communicator::world();
  const Communicator checked = Communicator::world();
  unchecked.set_checks(false);
  raw();
  const std::vector<double> expected = out;
  std::fill(out.begin(), out.end(), 0.0);
  typed(unchecked);
  if (checked.allreduce(out != expected, logical_or))
    throw Error(ErrorCode::external, "a result differs from MPI's");

  // Short calls are timed in bursts, which the clock can resolve.
  const int burst = static_cast<int>(std::clamp<std::size_t>(65536 / out.size(), 1, 500));
  const auto repeated = [burst](auto call) {
    return [=] {
      for (int i = 0; i < burst; ++i) call();
    };
  };
  std::vector<double> us = cli::race(checked,
                                     {{"MPI", repeated(raw)},
                                      {"unchecked", repeated([&] { typed(unchecked); })},
                                      {"checked", repeated([&] { typed(checked); })}},
                                     repeats);
  for (double& time : us) time *= 1e3 / burst;
  if (checked.rank() != 0) return;
  fmt::print("{:<10}{:>10}{:>12.3f}{:>12.3f}{:>8.3f}{:>12.3f}\n", name, out.size() * sizeof(double), us[0],
             us[1], us[1] / us[0], us[2]);
}

void time_collectives(const std::vector<std::int64_t>& sizes, int repeats) {
  const Communicator world = Communicator::world();
  if (world.rank() == 0) {
    fmt::print("{:<10}{:>10}{:>12}{:>12}{:>8}{:>12}\n", "call", "bytes", "MPI us", "unchecked", "ratio",
               "checked");
  }
  for (const std::int64_t bytes : sizes) {
    const int count = static_cast<int>(bytes / sizeof(double));
    std::vector<double> in(count);
    std::vector<double> all(world.rank() == 0 ? in.size() * world.size() : 0);
    std::vector<double> out(count);
    randomize(in.data(), count, world.rank());
    randomize(all.data(), std::ssize(all), -1);
    compare(
        "allreduce", out, repeats,
        [&] { MPI_Allreduce(in.data(), out.data(), count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); },
        [&](const Communicator& comm) { comm.allreduce(in, out, sum); });
    compare(
        "scatter", out, repeats,
        [&] { MPI_Scatter(all.data(), count, MPI_DOUBLE, out.data(), count, MPI_DOUBLE, 0, MPI_COMM_WORLD); },
        [&](const Communicator& comm) { comm.scatter(all, out, 0); });
  }
}

/// Separate running sums let the compiler vectorise, so this runs at the speed of memory.
double plain_sum(const Array<double>& array) {
  std::array<double, 32> sums{};
  const double* next = array.data();
  const double* end = next + array.size();
  for (; end - next >= std::ssize(sums); next += sums.size()) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += next[i];
  }
  double total = std::accumulate(next, end, std::accumulate(sums.begin(), sums.end(), 0.0));
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return total;
}

void time_sums(std::int64_t side, int repeats) {
  const Communicator world = Communicator::world();
  Array<double> array(Layout::split(world, {side, side, side}));
  randomize(array.data(), array.size(), world.rank());
  double plain = 0;
  double exact = 0;
  double norm = 0;
  const std::vector<double> ms = cli::race(world,
                                           {{"plain", [&] { plain = plain_sum(array); }},
                                            {"sum", [&] { exact = reproducible_sum(world, array); }},
                                            {"norm", [&] { norm = reproducible_norm(world, array); }}},
                                           repeats);
  if (world.allreduce(!(std::abs(plain - exact) < 1e-10 * norm), logical_or)) {
    throw Error(ErrorCode::external, "the sums differ by more than rounding");
  }
  if (world.rank() != 0) return;
  fmt::print("{}^3 doubles: plain sum {:.2f} ms, reproducible sum {:.2f} ms ({:.2f}x), norm {:.2f} ms\n",
             side, ms[0], ms[1], ms[1] / ms[0], ms[2]);
}

}  // namespace
}  // namespace repencil::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only a faulty option table throws.
  std::vector<std::int64_t> sizes{8, 512, 32 << 10, 2 << 20, 64 << 20};
  std::int64_t side = 256;
  int repeats = 0;
  CLI::App app("Times typed collectives beside raw MPI, and the reproducible sum beside a plain one.",
               "repencil-collectives");
  app.add_option("--bytes", sizes, "What each rank receives")
      ->check(CLI::Range(8, 1 << 30))
      ->capture_default_str();
  app.add_option("--side", side, "The side of the cube to sum")
      ->check(CLI::Range(1, 2048))
      ->capture_default_str();
  app.add_option("--repeats", repeats, "Turns to time; by default five or more, for a second")
      ->check(CLI::NonNegativeNumber);
  app.callback([&] {
    repencil::bench::time_collectives(sizes, repeats);
    repencil::bench::time_sums(side, repeats);
  });
  return repencil::cli::run_program(app, argc, argv);
}
