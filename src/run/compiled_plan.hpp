// A schedule made ready to run: its transports, memory and kernels.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "run/arrays.hpp"
#include "run/context.hpp"
#include "run/variant.hpp"
#include "transport/transport.hpp"

namespace repencil::core {

struct CompiledPlan {
  /// Collective, within an `agree`, as is `allocate`. The destructor is local.
  /// Without a `shared` workspace it has its own.
  CompiledPlan(std::shared_ptr<const Context> agreed, const Choice& choice,
               std::shared_ptr<Workspace> shared);
  CompiledPlan(const CompiledPlan&) = delete;
  ~CompiledPlan();

  PlanFacts facts(Operation operation) const;

  /// Follows the workspace if another plan has moved it.
  void bind_workspace();

  struct Binding {
    bool in_place = false;
    std::int64_t mapped_output = 0;  ///< See Transport::expose.
  };
  /// Checks the arguments of a call, on this rank alone, and readies the kernels for them.
  Binding bind(Operation operation, const Buffers& in, const Buffers& out, const Operator* op);

  /// Collective: zeroed memory of the kind that the transports are fastest with.
  Memory allocate(std::int64_t bytes);

  /// Collective: waits for the exchanges that go on after their calls, and throws if one has failed.
  void drain();

  std::shared_ptr<const Context> context;
  Schedule schedule;
  std::vector<std::byte*> addresses;
  std::unique_ptr<Executor> executor;
  std::shared_ptr<Workspace> workspace;
  std::map<std::string, std::unique_ptr<Transport>> transports;
  std::vector<std::vector<Transport*>> carriers;  ///< The transports of each exchange.
  std::map<const Stage*, std::unique_ptr<Kernel>> kernels;
  std::int64_t workspace_bytes = 0;
  /// Whether the first exchange may begin before the ranks have agreed on the call.
  bool eager = true;
  bool hears_neighbours = false;  ///< Whether its calls vote among those alone.
  bool ordered = false;           ///< Whether a call must be enqueued whole before it returns a request.

 private:
  void make_transports(double needed_bytes);
  /// Throws unless a call can be enqueued now.
  void require_ready() const;
  void bind_operator(const Operator& op);
  void prepare(const Program& program, const Operator* op);

  std::optional<ArrayCheck> check_arrays_;
  std::int64_t bound_version_ = -1;
  bool has_mapped_arrays_ = false;
};

}  // namespace repencil::core
