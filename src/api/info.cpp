// What this build offers, and what a plan would do.
#include <repencil/report.hpp>

#include <array>

#include "base/error.hpp"
#include "base/options.hpp"
#include "base/text.hpp"
#include "cpu/executor.hpp"
#include "cuda/cuda.hpp"
#include "plan/build.hpp"
#include "plan/route.hpp"
#include "run/devices.hpp"
#include "run/report.hpp"
#include "transport/codec.hpp"
#include "transport/registry.hpp"
#include "tune/candidates.hpp"

namespace repencil::inline REPENCIL_ABI {

using namespace core;

static_assert(std::string_view(REPENCIL_VERSION) == REPENCIL_PROJECT_VERSION,
              "update repencil/version.h, REPENCIL_ABI and exports.map");

SystemInfo system_info() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> mpi{};
  int length = 0;
  MPI_Get_library_version(mpi.data(), &length);
  const std::string_view version = mpi.data();
  SystemInfo info{REPENCIL_VERSION, std::string(trimmed(version.substr(0, version.find_first_of(",\n")))),
                  instruction_sets(with_variables({}).simd), device_features()};
  for (const TransportEntry& entry : transports()) info.transports.push_back(entry.feature());
  info.engines = engines_of(Device::cpu);
  const Feature& gpu = info.devices.back();
  for (const Feature& engine : engines_of(Device::cuda))
    info.engines.push_back({engine.name, gpu.found, gpu.found ? engine.detail : gpu.detail});
  info.compressions = compression_features();
  return info;
}

SystemInfo detail::system_info(Device device) {
  SystemInfo info = repencil::system_info();
  info.devices = {info.devices.at(static_cast<int>(device))};
  if (device == Device::cuda && info.devices[0].found) info.devices[0].detail += "; " + gpu::versions();
  info.transports.clear();
  for (const TransportEntry& entry : transports()) {
    // The default goes first.
    if (entry.device.value_or(device) == device)
      info.transports.insert(entry.mapped ? info.transports.begin() : info.transports.end(), entry.feature());
  }
  info.engines = engines_of(device);
  return info;
}

Preview preview(const FftProblem& problem, int ranks, const Options& options) {
  constexpr int most_ranks = 1 << 22;
  require(ranks >= 1 && ranks <= most_ranks, "ranks must lie between 1 and {}, not {}", most_ranks, ranks);
  const Options settled = with_variables(options);
  Job job = make_job(problem);
  require(!job.input && !job.output, "a preview takes a shape, not the layouts of one rank");
  for (int rank = 0; rank < ranks; ++rank) job.nodes.push_back(rank / settled.ranks_per_node.value_or(ranks));
  const Choice choice = untimed_choice(job, settled);
  const Schedule schedule = build(job, choice, 0);
  Preview result{report_of(schedule)};
  count_sweeps(schedule, *make_executor({.device = settled.device}, choice), result.report);
  if (settled.choice) result.report.tuning.source = "pinned";
  for (GlobalStage& global : find_route(job, choice, natural_order(job.axes())).stages) {
    result.decompositions.push_back(std::move(global.before.boxes));
  }
  return result;
}

}  // namespace repencil::inline REPENCIL_ABI
