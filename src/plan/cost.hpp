// The model by which routes are compared. It gives the same numbers on every rank.
#pragma once

#include "plan/partial_route.hpp"

namespace repencil::core {

/// What an exchange moves, judged from a few nodes.
struct Traffic {
  std::int64_t leaving = 0;     ///< The most cells that leave one node.
  double share = 0;             ///< Their share of what that node owns.
  std::int64_t node_peers = 0;  ///< The other nodes that they go to.
};

Traffic traffic_of(const Partition& from, const Partition& to, const NodeMap& nodes);

/// The cells in a rank's mean message, for the one of a few ranks where that is least; 0 if they send none.
/// With `nodes`, only messages to other nodes count.
std::int64_t mean_message(const Partition& from, const Partition& to, const NodeMap* nodes);

/// The sum over a route's stages and exchanges.
struct Cost {
  double time = 0;        ///< In bytes that one rank could read and write in that time.
  double crossings = 0;   ///< How many times the array crosses the network.
  double imbalance = 1;   ///< The worst stage's largest block over its mean.
  bool lopsided = false;  ///< Whether a stage is badly balanced.
};

/// It counts one field in double precision, so that plans which differ only in those have the same layouts.
class CostModel {
 public:
  CostModel(const Job& job, const Index& order, const NodeMap& nodes);

  void add_stage(Cost& cost, const GlobalStage& stage) const;
  void add_exchange(Cost& cost, const GlobalStage& from, const Partition& to) const;
  /// The move to a named output that a complete route may still need.
  void add_last_move(Cost& cost, const GlobalStage& last) const;
  Cost of(const PartialRoute& complete) const;

 private:
  const Job& job_;
  const NodeMap& nodes_;
  std::int64_t fastest_;
  double widening_;  // To double precision.
  double crossing_sweeps_;
  bool has_lines_enough_;
};

}  // namespace repencil::core
