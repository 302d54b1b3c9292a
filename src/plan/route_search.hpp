// Finds the cheapest route between the layouts that are fixed.
#pragma once

#include <map>

#include "geometry/node_cuts.hpp"
#include "plan/cost.hpp"

namespace repencil::core {

struct ScoredRoute {
  PartialRoute route;
  Cost cost;
  std::optional<Rows> rows;  ///< Of the nodes in the latest stage, if that is cut by nodes.
};

class RouteSearch {
 public:
  RouteSearch(const Job& job, const Index& order, std::shared_ptr<const NodeMap> nodes);

  ScoredRoute scored(const PartialRoute& complete) const { return {complete, model_.of(complete)}; }

  /// A rival with the field of `known`, and its spectrum too if that is fixed, replaces it only if it is
  /// clearly cheaper.
  ScoredRoute improved(const ScoredRoute& known, bool fixed_spectrum);
  /// The cheapest whose field is cut by nodes; nothing if only one rank can own the field.
  std::optional<ScoredRoute> by_nodes();

 private:
  struct Step {
    Partition partition;
    std::optional<Rows> rows;
  };

  std::optional<ScoredRoute> cheapest(const ScoredRoute& start, const std::optional<Partition>& spectrum,
                                      double bound);
  std::vector<Step> steps_from(const ScoredRoute& path, const std::optional<Partition>& spectrum);
  void add_node_steps(const ScoredRoute& path, AxisSet whole, std::vector<Step>& steps);

  const Job& job_;
  Index order_;
  std::shared_ptr<const NodeMap> nodes_;
  CostModel model_;
  using Key = std::pair<std::vector<std::int64_t>, unsigned long>;  // A shape and its whole axes.
  std::map<Key, std::vector<Rows>> rows_;
  std::map<std::pair<Key, Rows>, Partition> partitions_;
};

}  // namespace repencil::core
