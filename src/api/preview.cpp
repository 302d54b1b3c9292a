// What a transform would do on ranks that are not there.
#include <repencil/report.hpp>

#include "base/options.hpp"
#include "plan/build.hpp"
#include "plan/call_form.hpp"
#include "run/cap.hpp"
#include "run/devices.hpp"
#include "run/report.hpp"
#include "transport/arena.hpp"
#include "tune/candidates.hpp"

namespace repencil::inline REPENCIL_ABI {

using namespace core;

namespace {

/// A GPU is not asked, so its scratch is left out.
std::int64_t scratch_bytes_of(const Schedule& schedule, const Options& options) {
  if (options.device != Device::cpu) return 0;
  const std::unique_ptr<Executor> executor = make_executor(options, schedule.choice);
  for (const auto& [origin, form] : usual_calls(schedule)) {
    const Program program = program_for(form, schedule, *origin);
    for (const Stage& stage : program.stages) executor->compile(stage);
  }
  return executor->finish(INT64_MAX);
}

Schedule schedule_of_rank_0(const Job& job, const Options& options) {
  const Choice choice = untimed_choice(job, options);
  if (!options.workspace) return build(job, choice, 0);
  std::int64_t least = INT64_MAX;
  for (const Choice& one : leaner_choices(choice)) {
    Schedule schedule = build(job, one, 0);
    least = std::min(least, buffer_bytes(schedule) + scratch_bytes_of(schedule, options));
    if (least <= *options.workspace) return schedule;
  }
  refuse_cap(*options.workspace, least);
}

Preview preview_of(const FftProblem& problem, int ranks, const Options& options, bool with_ranks) {
  constexpr int most_ranks = 1 << 22;
  require(ranks >= 1 && ranks <= most_ranks, "ranks must lie between 1 and {}, not {}", most_ranks, ranks);
  const Options settled = with_variables(options);
  Job job = make_job(problem);
  require(!job.input && !job.output, "a preview takes a shape, not the layouts of one rank");
  job.set_nodes({ranks, settled.ranks_per_node.value_or(ranks)});
  job.threads = settled.threads.value_or(1);
  const Schedule schedule = schedule_of_rank_0(job, settled);
  const NodeTraffic traffic = node_traffic_of(schedule);
  Preview result{.report = report_of(schedule),
                 .node_messages = traffic.messages,
                 .node_bytes = traffic.bytes,
                 .local_bytes = job.fields * std::max(schedule.input.size() * job.input_element.bytes,
                                                      schedule.output.size() * job.output_element.bytes)};
  count_sweeps(schedule, *make_executor({.device = settled.device}, schedule.choice), result.report);
  if (settled.choice) result.report.tuning.source = "pinned";
  for (const Partition& partition : schedule.partitions) {
    result.imbalance = std::max(result.imbalance, partition.imbalance());
    if (!with_ranks) continue;
    Decomposition& boxes = result.decompositions.emplace_back(ranks);
    for (int rank = 0; rank < ranks; ++rank) boxes[rank] = partition.box(rank);
  }
  for (int rank = 0; rank < ranks && with_ranks; ++rank) result.nodes.push_back(job.nodes->node_of(rank));
  return result;
}

}  // namespace

Preview preview(const FftProblem& problem, int ranks, const Options& options) {
  return preview_of(problem, ranks, options, true);
}

Preview detail::preview_summary(const FftProblem& problem, int ranks, const Options& options) {
  return preview_of(problem, ranks, options, false);
}

}  // namespace repencil::inline REPENCIL_ABI
