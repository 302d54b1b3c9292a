#include "run/report.hpp"

#include <algorithm>
#include <set>

#include "plan/chunks.hpp"
#include "transport/arena.hpp"
#include "transport/packet.hpp"

namespace repencil::core {
namespace {

/// Calls `visit(stage, exchange)` for each exchange of the forward direction, with the stage that sends.
template <class Visit>
void each_forward_exchange(const Schedule& schedule, Visit visit) {
  const Program& program = schedule.program(Operation::forward);
  for (std::size_t i = 0; i < program.exchanges.size(); ++i)
    visit(program.stages[i], schedule.exchanges[program.exchanges[i]]);
}

/// The partition that a forward stage stores, and the one that the next loads.
const std::pair<Partition, Partition>& partitions_after(const Schedule& schedule, const Stage& stage) {
  return schedule.handovers[std::min(stage.step, schedule.handovers.size() - 1)];
}

Box without_fields(const Box& box, int axes) {
  return {std::span(box.lower.begin(), axes), std::span(box.upper.begin(), axes)};
}

/// Gives the cells that leave this rank, and adds the ranks that it sends them to.
std::int64_t count_sent(const Schedule& schedule, const Stage& stage, const Message& message,
                        std::set<int>& peers) {
  std::int64_t cells = 0;
  for (const Piece& piece : message.pieces) cells += piece.box.size();
  for (const Lane& lane : message.lanes) {
    if (lane.own == schedule.rank) peers.insert(lane.peer);
  }
  if (!message.lanes.empty()) return cells;
  peers.insert(message.peer);
  if (message.peer != schedule.rank) return cells;
  const Partition& to = partitions_after(schedule, stage).second;  // It stays on the node.
  for (const Piece& piece : message.pieces) {
    const Box box = without_fields(piece.box, to.shape().size());
    cells -= piece.box.size() / box.size() * to.cells(schedule.rank, {&box, 1});
    std::ranges::copy(to.owners(box), std::inserter(peers, peers.end()));
  }
  return cells;
}

int sweeps_of(const Program& program, const Executor& executor, std::vector<StageReport>* steps) {
  std::map<std::pair<std::size_t, std::string>, int> sweeps;  // The rounds of a stage are parts of one sweep.
  for (const Stage& stage : program.stages) {
    int& most = sweeps[{stage.step, work_of(stage)}];
    most = std::max(most, executor.sweeps(stage));
  }
  int total = 0;
  for (const auto& [part, count] : sweeps) {
    total += count;
    if (steps != nullptr) (*steps)[part.first].sweeps += count;
  }
  return total;
}

}  // namespace

Report report_of(const Schedule& schedule) {
  Report report{.choice = to_text(schedule.choice),
                .workspace_bytes = buffer_bytes(schedule),
                .nodes = schedule.nodes->count(),
                .route = schedule.reason};
  const std::vector<Stage>& stages = schedule.program(Operation::forward).stages;
  report.stages.resize(stages.back().step + 1);
  for (const Stage& stage : stages) {
    StageReport& own = report.stages[stage.step];
    const std::string work = work_of(stage);
    if (!own.work.ends_with(work)) own.work += (own.work.empty() ? "" : ", ") + work;
    const std::size_t step = std::min(stage.step + 1, schedule.partitions.size());
    own.box = step == 0 ? without_fields(stage.box, schedule.input.axes())
                        : schedule.partitions[step - 1].box(schedule.rank);
  }
  std::vector<std::set<int>> peers(report.stages.size());
  each_forward_exchange(schedule, [&](const Stage& stage, const Exchange& exchange) {
    for (const Message& message : exchange.sends) {
      if (message.transport == self_transport) continue;
      const std::int64_t bytes =
          count_sent(schedule, stage, message, peers[stage.step]) * exchange.element_bytes;
      report.stages[stage.step].bytes += bytes;
      if (bytes > 0) report.bytes_by_transport[message.transport] += bytes;
    }
    peers[stage.step].erase(schedule.rank);
    report.stages[stage.step].messages = std::ssize(peers[stage.step]);
  });
  return report;
}

void count_sweeps(const Schedule& schedule, const Executor& executor, Report& report) {
  report.forward_sweeps = sweeps_of(schedule.program(Operation::forward), executor, &report.stages);
  report.backward_sweeps = sweeps_of(schedule.program(Operation::backward), executor, nullptr);
}

NodeTraffic node_traffic_of(const Schedule& schedule) {
  NodeTraffic traffic;
  const NodeMap& nodes = *schedule.nodes;
  const int own = nodes.node_of(schedule.rank);
  const auto with_fields = [&](Box box) { return core::with_fields(box, schedule.fields); };
  std::set<std::size_t> counted;  // Steps; all rounds of one are counted with its first.
  each_forward_exchange(schedule, [&](const Stage& stage, const Exchange& exchange) {
    if (schedule.is_aggregated()) {
      for (const Message* message : served_by(exchange.config.messages, exchange.sends)) {
        traffic.messages += std::ssize(packets_of(*message, schedule.rank));
        traffic.bytes += message->bytes();
      }
      return;
    }
    if (nodes.count() == 1 || stage.step + 1 >= schedule.partitions.size() ||
        !counted.insert(stage.step).second)
      return;
    const bool in_rounds = schedule.choice.rounds > 1 && stage.step + 2 == schedule.partitions.size() &&
                           schedule.program(Operation::forward).needs_separate_arrays;
    const int count = in_rounds ? schedule.choice.rounds : exchange.config.chunks;
    const auto& [from, to] = partitions_after(schedule, stage);
    for (int place = 0; place < nodes.size(own); ++place) {
      const int rank = nodes.member(own, place);
      const Box box = from.box(rank);
      const std::vector<int> peers = to.owners(box);
      for (int chunk = 0; chunk < count; ++chunk) {
        const Box part = chunk_of(with_fields(box), stage, chunk, count);
        const std::vector<Box> sent = from.parts(rank, part);
        const std::int64_t fields = schedule.fields > 1 ? part.extent(box.axes()) : 1;
        for (const int peer : peers) {
          const std::int64_t cells = nodes.node_of(peer) == own ? 0 : to.cells(peer, sent);
          traffic.bytes += cells * fields * exchange.element_bytes;
          traffic.messages += cells > 0 ? 1 : 0;
        }
      }
    }
  });
  return traffic;
}

}  // namespace repencil::core
