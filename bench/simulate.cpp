// repencil-simulate: feeds the planner's messages to SimGrid, beside plain all-to-alls of slabs and pencils.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>
#include <simgrid/s4u.hpp>

#include <fstream>
#include <numeric>

#include "base/options.hpp"
#include "geometry/grid.hpp"
#include "plan/build.hpp"
#include "run/devices.hpp"
#include "transport/packet.hpp"

namespace repencil::bench {
namespace {

using namespace core;
namespace s4u = simgrid::s4u;

constexpr unsigned ports = 16;  // Nodes on a leaf switch, leaves, and spines.
constexpr double bandwidth = 12.5e9;
constexpr double latency = 1e-6;

struct Send {
  int node;
  std::int64_t bytes;
};
/// What a rank sends to other nodes in one exchange, in order.
using Sends = std::function<std::vector<Send>(int rank)>;

class FatTree {
 public:
  FatTree() {
    const auto add_host = [this](s4u::NetZone* zone, const std::vector<unsigned long>& /*place*/,
                                 unsigned long id) {
      hosts_.push_back(zone->create_host(fmt::format("node{}", id), 1e9)->seal());
      return std::pair<simgrid::kernel::routing::NetPoint*, simgrid::kernel::routing::NetPoint*>(
          hosts_.back()->get_netpoint(), nullptr);
    };
    s4u::create_fatTree_zone("tree", nullptr, {2, {ports, ports}, {1, ports}, {1, 1}},
                             s4u::ClusterCallbacks(add_host), bandwidth, latency,
                             s4u::Link::SharingPolicy::SPLITDUPLEX)
        ->seal();
  }

  s4u::Host* first_host() const { return hosts_[0]; }

  /// Simulated seconds until all is delivered, if each rank has at most `in_flight` sends under way.
  double time(const NodeMap& nodes, const Sends& sends, std::size_t in_flight) const {
    const double start = s4u::Engine::get_clock();
    std::vector<s4u::ActorPtr> actors;
    for (int rank = 0; rank < nodes.ranks(); ++rank) {
      s4u::Host* const host = hosts_[nodes.node_of(rank)];
      actors.push_back(s4u::Actor::create("rank", host, [=, this, own = sends(rank)] {
        std::vector<s4u::CommPtr> pending;
        for (const Send& send : own) {
          if (pending.size() == in_flight) pending.erase(pending.begin() + s4u::Comm::wait_any(pending));
          pending.push_back(s4u::Comm::sendto_async(host, hosts_[send.node], send.bytes));
        }
        s4u::Comm::wait_all(pending);
      }));
    }
    for (const s4u::ActorPtr& actor : actors) actor->join();
    return s4u::Engine::get_clock() - start;
  }

 private:
  std::vector<s4u::Host*> hosts_;
};

double planned_seconds(const FatTree& tree, const Job& job) {
  const Choice choice = estimated_choice(with_variables({}));
  const NodeMap& nodes = *job.nodes;
  const std::vector<int> exchanges = build(job, choice, 0).program(Operation::forward).exchanges;
  std::vector<std::vector<std::vector<Send>>> sends(exchanges.size());  // By exchange and rank.
  Schedule schedule;
  for (int rank = 0; rank < job.ranks(); ++rank) {
    // With aggregated messages, one rank's schedule has the lanes of its whole node.
    if (nodes.place_of(rank) == 0 || !schedule.is_aggregated()) schedule = build(job, choice, rank);
    for (std::size_t i = 0; i < exchanges.size(); ++i) {
      std::vector<Send>& own = sends[i].emplace_back();
      for (const Packet& packet : packets_of(schedule, "p2p", schedule.exchanges[exchanges[i]].sends, rank))
        own.push_back({nodes.node_of(packet.lane.peer), packet.bytes});
    }
  }
  double seconds = 0;
  for (const auto& by_rank : sends)
    seconds += tree.time(
        nodes, [&](int rank) { return by_rank[rank]; }, most_in_flight);
  return seconds;
}

/// The pairwise algorithm that MPI libraries use for large all-to-alls: one peer after another, each rank
/// starting past itself.
double all_to_all_seconds(const FatTree& tree, const Job& job, const Partition& from, const Partition& to) {
  const auto sends = [&](int rank) {
    std::vector<int> peers = to.owners(from.box(rank));
    std::ranges::rotate(peers, std::ranges::upper_bound(peers, rank));
    std::vector<Send> own;
    for (const int peer : peers) {
      const int node = job.nodes->node_of(peer);
      if (node != job.nodes->node_of(rank))
        own.push_back({node, intersection(from.box(rank), to.box(peer)).size() * job.output_element.bytes});
    }
    return own;
  };
  return tree.time(*job.nodes, sends, 1);
}

nlohmann::ordered_json simulate(const FatTree& tree, std::int64_t side, int nodes, int per_node) {
  Job job = make_job(
      FftProblem{Element::of<double>(), Element::of<std::complex<double>>(), Shape{side, side, side}});
  const int ranks = nodes * per_node;
  job.set_nodes({ranks, per_node});
  const auto on = [&](const Index& grid) { return Partition(grid_cuts(job.output_shape, grid, ranks)); };
  auto rows = static_cast<int>(std::sqrt(ranks));
  while (ranks % rows != 0) --rows;
  const int columns = ranks / rows;

  const auto bytes = static_cast<double>(job.output_shape.product() * job.output_element.bytes);
  return {{"nodes", nodes},
          {"links", bytes / nodes * (nodes - 1) / nodes / bandwidth},
          {"repencil", planned_seconds(tree, job)},
          {"slabs", all_to_all_seconds(tree, job, on({ranks, 1, 1}), on({1, ranks, 1}))},
          {"pencils", all_to_all_seconds(tree, job, on({rows, columns, 1}), on({rows, 1, columns})) +
                          all_to_all_seconds(tree, job, on({rows, 1, columns}), on({1, rows, columns}))}};
}

int run(int argc, char** argv) {
  int side = 1024;
  int per_node = 4;
  std::vector<int> counts{8, 16, 32, 64, 128, 256};
  std::string path;
  CLI::App app("Simulates the exchanges of one real forward transform on a fat tree.", "repencil-simulate");
  app.add_option("--side", side, "Of the cube")->check(CLI::Range(16, 16384))->capture_default_str();
  app.add_option("--ranks-per-node", per_node)->check(CLI::Range(1, 256))->capture_default_str();
  app.add_option("--nodes", counts)->check(CLI::Range(2U, ports * ports))->capture_default_str();
  app.add_option("--json", path, "Also write the results to this file, for bench/plot_simulation.py");
  CLI11_PARSE(app, argc, argv);

  s4u::Engine engine("repencil-simulate");
  xbt_log_control_set("xbt_cfg.threshold:warning");
  // Links without TCP's corrections, as in a cluster's own network.
  for (const char* setting :
       {"network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0", "contexts/stack-size:256"})
    s4u::Engine::set_config(setting);
  const FatTree tree;
  const std::string setting = fmt::format(
      "Simulation: real {}³, {} ranks on each node, a fat tree of {} leaves and spines, links of {} GB/s and "
      "{} µs",
      side, per_node, ports, bandwidth / 1e9, 1e6 * latency);
  nlohmann::ordered_json record{{"setting", setting}};
  fmt::print("{}\n\n| Nodes | The links allow | repencil | Slabs | Pencils |\n|---|---|---|---|---|\n",
             setting);
  s4u::Actor::create("main", tree.first_host(), [&] {
    for (const int nodes : counts) {
      const auto& row = record["cases"].emplace_back(simulate(tree, side, nodes, per_node));
      const double bound = row["links"];
      fmt::print("| {} | {:.4g} ms |", nodes, 1e3 * bound);
      for (const char* name : {"repencil", "slabs", "pencils"})
        fmt::print(" {:.2f}× |", row[name].get<double>() / bound);
      fmt::print("\n");
      std::fflush(stdout);
    }
  });
  engine.run();
  if (path.empty() || std::ofstream(path) << record.dump(1) << '\n' << std::flush) return 0;
  fmt::print(stderr, "repencil-simulate: cannot write {}\n", path);
  return 2;
}

}  // namespace
}  // namespace repencil::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only a faulty option table throws.
  return repencil::bench::run(argc, argv);
}
