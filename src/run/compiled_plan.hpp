// A schedule made ready to run: its transports, memory and kernels.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "run/context.hpp"
#include "transport/transport.hpp"

namespace repencil::core {

struct CompiledPlan {
  /// Collective, within an `agree`, as is `allocate`. The destructor is local.
  CompiledPlan(std::shared_ptr<const Context> shared, const Choice& choice);
  CompiledPlan(const CompiledPlan&) = delete;
  ~CompiledPlan();

  /// Readies a program for the arrays in `addresses`.
  void prepare(const Program& program, const Operator* op);

  /// Collective: zeroed memory of the kind that the transports are fastest with.
  Memory allocate(std::int64_t bytes);

  /// Throws unless a call can be enqueued now.
  void require_ready() const;
  /// Collective: waits for the exchanges that go on after their calls, and throws if one has failed.
  void drain();

  std::shared_ptr<const Context> context;
  Schedule schedule;
  std::vector<std::byte*> addresses;
  std::unique_ptr<Executor> executor;
  std::map<std::string, std::unique_ptr<Transport>> transports;
  std::vector<std::vector<Transport*>> carriers;  ///< The transports of each exchange.
  std::map<const Stage*, std::unique_ptr<Kernel>> kernels;
  std::int64_t workspace_bytes = 0;
  /// Whether the first exchange may begin before the ranks have agreed on the call.
  bool eager = true;
  bool ordered = false;  ///< Whether a call must be enqueued whole before it returns a request.
};

}  // namespace repencil::core
