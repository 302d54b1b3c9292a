// Reads off a schedule what it will do and need.
#pragma once

#include <repencil/report.hpp>

#include "device/executor.hpp"

namespace repencil::core {

/// Without times, and with only the exchange buffers as workspace.
Report report_of(const Schedule& schedule);

void count_sweeps(const Schedule& schedule, const Executor& executor, Report& report);

/// What the node of a transform's schedule sends to other nodes in one forward call. A chunk is a message.
struct NodeTraffic {
  std::int64_t messages = 0;
  std::int64_t bytes = 0;
};
NodeTraffic node_traffic_of(const Schedule& schedule);

}  // namespace repencil::core
