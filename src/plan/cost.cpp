#include "plan/cost.hpp"

#include <algorithm>

namespace repencil::core {
namespace {

// A typical node: its link carries five times what one of its ranks can sweep, and a message costs it as much
// as a kibibyte. Only the ratios matter, and routes that differ in earnest differ by far more than machines.
constexpr double link_speed = 5;
constexpr double message_bytes = 1024;
constexpr double piece_bytes = 1024;  // What the stages spend on each further source and destination.
constexpr double run_bytes = 64;      // What each contiguous run of a block costs beyond its length.
constexpr double axis_sweeps = 0.5;   // The arithmetic of one axis.
constexpr double slot_sweeps = 0.05;  // The price of the workspace that an exchange needs.
constexpr double most_imbalance = 1.25;
constexpr double least_lines = 64;  // For each rank, to promise that.
constexpr double most_imbalance_of_few_lines = 3;

constexpr int sampled_nodes = 8;
constexpr std::size_t sampled_boxes = 8;

}  // namespace

Traffic traffic_of(const Partition& from, const Partition& to, const NodeMap& nodes) {
  Traffic traffic;
  if (nodes.count() == 1) return traffic;

  std::vector<Box> busiest;
  const int samples = std::clamp(8192 / nodes.largest(), 2, std::min(nodes.count(), sampled_nodes));
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    const auto node = static_cast<int>(sample * (nodes.count() - 1) / (samples - 1));
    std::vector<Box> boxes = from.boxes(node, nodes);
    const std::vector<Box> wanted = to.boxes(node, nodes);
    std::int64_t owned = 0;
    std::int64_t staying = 0;
    for (const Box& box : boxes) {
      owned += box.size();
      for (const Box& other : wanted) staying += intersection(box, other).size();
    }
    if (owned - staying <= traffic.leaving) continue;
    traffic.leaving = owned - staying;
    traffic.share = static_cast<double>(traffic.leaving) / static_cast<double>(owned);
    traffic.node_peers = staying > 0 ? -1 : 0;
    busiest = std::move(boxes);
  }
  busiest.resize(std::min(busiest.size(), sampled_boxes));
  if (traffic.leaving > 0)
    traffic.node_peers =
        std::max<std::int64_t>(traffic.node_peers + std::ssize(to.owners(busiest, nodes)), 1);
  return traffic;
}

std::int64_t mean_message(const Partition& from, const Partition& to, const NodeMap* nodes) {
  std::int64_t least = 0;
  for (const int rank : {from.balance().fullest, 0, from.ranks() / 2}) {
    const std::vector<Box> block = from.parts(rank);
    std::int64_t cells = 0;
    std::int64_t messages = 0;
    for (const int peer : to.owners(from.box(rank))) {
      if (nodes != nullptr ? nodes->node_of(peer) == nodes->node_of(rank) : peer == rank) continue;
      const std::int64_t sent = to.cells(peer, block);
      cells += sent;
      messages += sent > 0 ? 1 : 0;
    }
    if (messages > 0 && (least == 0 || cells / messages < least)) least = cells / messages;
  }
  return least;
}

// What crosses is also written to memory and read again, and the node's ranks share the link.
CostModel::CostModel(const Job& job, const Index& order, const NodeMap& nodes)
    : job_(job),
      nodes_(nodes),
      fastest_(order.back()),
      widening_(is_single(job.input_element) ? 2 : 1),
      crossing_sweeps_(1 + nodes.largest() / link_speed) {
  const std::int64_t longest = *std::ranges::max_element(job.input_shape);
  has_lines_enough_ = static_cast<double>(job.input_shape.product()) >=
                      least_lines * static_cast<double>(longest) * job.ranks();
}

void CostModel::add_stage(Cost& cost, const GlobalStage& stage) const {
  const double imbalance = stage.before.imbalance();
  const bool lopsided = has_lines_enough_ ? imbalance > most_imbalance || stage.before.balance().idle
                                          : imbalance > most_imbalance_of_few_lines;
  const Box block = stage.before.box(stage.before.balance().fullest);
  const auto run = widening_ * static_cast<double>(block.extent(fastest_) * stage.element_before.bytes);
  const double short_runs = stage.before.whole_axes()[fastest_] || block.empty() ? 0 : run_bytes / run;
  // All of the caller's own work on such a layout waits too, so it counts for more than a crossing.
  const double sweeps = 1 + short_runs + axis_sweeps * static_cast<double>(stage.transforms.size()) +
                        (lopsided ? 2 * crossing_sweeps_ : 0);
  cost.time += sweeps * widening_ * static_cast<double>(stage.bytes());
  cost.imbalance = std::max(cost.imbalance, imbalance);
  cost.lopsided = cost.lopsided || lopsided;
}

void CostModel::add_exchange(Cost& cost, const GlobalStage& from, const Partition& to) const {
  const Traffic traffic = traffic_of(from.after, to, nodes_);
  const auto cell_bytes = widening_ * static_cast<double>(from.element_after.bytes);
  cost.time += crossing_sweeps_ * cell_bytes * static_cast<double>(traffic.leaving) / nodes_.largest();
  cost.time += message_bytes / link_speed * static_cast<double>(traffic.node_peers);
  // Between nodes, small messages are aggregated.
  const std::int64_t pieces = nodes_.count() > 1
                                  ? traffic.node_peers
                                  : std::ssize(to.owners(from.after.box(from.after.balance().fullest)));
  cost.time += piece_bytes * static_cast<double>(pieces);
  cost.time += slot_sweeps * cell_bytes * static_cast<double>(to.largest());
  cost.crossings += traffic.share;
}

void CostModel::add_last_move(Cost& cost, const GlobalStage& last) const {
  if (job_.outputs.empty()) return;
  const Partition output = job_.outputs.partition();
  if (output.matches(last.after)) return;
  add_exchange(cost, last, output);
  cost.time += widening_ * static_cast<double>(output.largest() * last.element_after.bytes);
}

Cost CostModel::of(const PartialRoute& complete) const {
  Cost cost;
  const std::vector<GlobalStage>& stages = complete.stages();
  for (std::size_t i = 0; i < stages.size(); ++i) {
    if (i > 0) add_exchange(cost, stages[i - 1], stages[i].before);
    add_stage(cost, stages[i]);
  }
  add_last_move(cost, stages.back());
  return cost;
}

}  // namespace repencil::core
