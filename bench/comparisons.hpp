// The comparisons that the benchmark can make. Each alternates its two sides and checks their results.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "workload/workload.hpp"

namespace repencil::bench {

struct Settings {
  int repeats = 0;
  bool fftw = true;
  std::string fftw_wisdom;
  std::string fftw_effort = "measure";  ///< The planning flag, for FFTW and for the layer.
  bool stages = false;                  ///< Whether to print each plan's choice and stage times.
};

/// A library may put off part of its planning until the first call, so both are timed.
struct Startup {
  double planning = 0;
  double first_call = 0;
};

/// Times are in milliseconds and sizes in MiB; for both, less is better.
struct Result {
  double ours = 0;
  double other = 0;  ///< 0 if there is nothing to compare with.
  std::string against;
  double error = 0;
  double other_error = 0;
  double floor = 0;  ///< The time of two sweeps each way at the speed of memcpy.
  std::string unit = "ms";
  double memory = 0;  ///< Of arrays and workspace; 0 if it is not compared.
  double other_memory = 0;
  Startup startup;  ///< Zeros if it is not compared.
  Startup other_startup;
};

struct Comparison {
  std::string_view name;
  std::string_view meaning;
  bool speedup;  ///< Whether the ratio to show is other / ours, and not ours / other.
  std::function<Result(const cli::Scenario&, const Settings&)> run;
};

std::vector<Comparison> comparisons();
/// Null in a build without CUDA.
[[gnu::weak]] std::vector<Comparison> gpu_comparisons();

/// Checks `ours`, and races it with the fastest of `others`.
Result contest(cli::Workload& ours, cli::Contender contender, std::vector<cli::Contender> others,
               const Settings& settings);

}  // namespace repencil::bench
