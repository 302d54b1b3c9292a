#include "run/context.hpp"

#include <atomic>
#include <cmath>

#include "base/options.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "cuda/cuda.hpp"
#include "device/host_memory.hpp"
#include "mpi/agree.hpp"
#include "mpi/mpi.hpp"
#include "mpi/retire.hpp"

namespace repencil::core {
namespace {

std::vector<Placement> gather_layouts(const Communicator& comm, const char* what,
                                      const std::optional<Layout>& layout) {
  if (!layout) return {};
  std::vector<Placement> placements = comm.allgather(Placement::of(*layout));
  const Partition partition = partition_of(layout->shape(), placements);
  agree(comm, [&] { partition.check_overlap(what, comm.rank()); });
  partition.check_cover(what);
  return placements;
}

std::string joined(const Arguments& arguments) {
  std::string text;
  for (const auto& [name, value] : arguments)
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
  return text;
}

}  // namespace

Context::Context(std::shared_ptr<const Communicator> own, const Problem& problem, const Options& given)
    : owner(std::move(own)), comm(*owner) {
  static std::atomic<int> plans = 0;
  free_retired(comm);
  agree(comm, [&] {
    log = Log(comm.rank(), fmt::format("plan {}", ++plans));
    check_trace_file();
    options = given;
    options.tune_progress = nullptr;  // The plan must not keep what that function holds.
    if (!options.timeout) options.timeout = call_state().timeout.value_or(HUGE_VAL);
    options = with_variables(std::move(options));
    job = make_job(problem);
  });
  Arguments arguments = arguments_of(job);
  const Arguments shared = options_text(options, true);
  arguments.insert(arguments.end(), shared.begin(), shared.end());
  if (job.type == Job::Type::halo)
    arguments.emplace_back("the element's arithmetic", can_be_added(job.input_element) ? "known" : "unknown");
  require_same(comm, arguments);

  job.inputs = gather_layouts(comm, "the input layout", job.input);
  job.outputs = gather_layouts(comm, "the output layout", job.output);
  host = comm.split_by_node();
  host.set_checks(false);
  if (options.device == Device::cuda && !options.cuda_aware_mpi &&
      !gpu::mpi_can_take_device_memory(comm, host))
    options.cuda_aware_mpi = false;
  const int per_node = options.ranks_per_node.value_or(host.size());
  const int leader = members_of(host, comm)[host.rank() - host.rank() % per_node];
  node = comm.split(leader);
  node.set_checks(false);
  job.nodes = comm.allgather(leader);
  log("{} of {} on {} ranks", arguments[0].second, shape_text(job.input_shape), comm.size());
  log("options: {}", joined(options_text(options, false)));
}

void Context::require_memory(const char* what, double bytes) const {
  if (options.device == Device::cpu) require_host_memory(comm, host, what, bytes);
}

}  // namespace repencil::core
