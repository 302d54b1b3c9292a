// The messages that take an array from one partition to the next: between ranks, or between nodes.
#pragma once

#include "plan/assembler.hpp"
#include "plan/route.hpp"

namespace repencil::core {

/// A node's message is shared out among its ranks only while each part has so many bytes. Tests lower it.
inline std::int64_t least_lane_bytes = 128 << 10;

struct ExchangeTask {
  Partition from;
  Partition to;
  ExchangeConfig config;
  Index order;                   ///< Of the messages that travel.
  Index mapped_order;            ///< Of the others, and of aggregated ones.
  bool reads_workspace = false;  ///< Whether the stage that sends does.
  bool skips_own = false;        ///< Leaves out a rank's message to itself. Not for aggregated messages.
  int round = 0;                 ///< Only this chunk of each sender's box is moved.
  int rounds = 1;
};

/// The exchange that follows `stage`. If it has chunks, so has `stage`.
Exchange make_exchange(Assembler& parts, const ExchangeTask& task, Stage& stage);

/// Whether a route's messages are aggregated; nothing where they cannot be.
std::optional<bool> aggregates(const Job& job, const Route& route);

/// Whether messages can share memory with what stages store for the ranks of the node.
bool can_pool_with_mapped(const Job& job, const Choice& choice);

}  // namespace repencil::core
