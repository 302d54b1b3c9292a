// A schedule made ready to run: its transports, memory and kernels.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <vector>

#include "run/arrays.hpp"
#include "run/context.hpp"
#include "run/operators.hpp"
#include "run/variant.hpp"
#include "transport/transport.hpp"

namespace repencil::core {

/// One of a schedule's programs, ready for calls of one form.
struct CompiledProgram {
  const Program* origin;
  CallForm form;
  std::optional<Program> fitted;                 ///< Unless the form is plain.
  std::vector<std::unique_ptr<Kernel>> kernels;  ///< By stage.
  std::vector<std::string> names;                ///< Of the stages' ranges in a trace.

  const Program& program() const { return fitted ? *fitted : *origin; }
};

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
    std::int64_t signature = 0;      ///< See CallVote.
    std::array<const CompiledProgram*, variants>
        programs{};  ///< By variant, for those that the call may run.
  };
  /// Checks the arguments of a call, on this rank alone, and readies the kernels for them.
  Binding bind(Operation operation, const Buffers& in, const Buffers& out, const CallOperators& given);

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
  std::int64_t workspace_bytes = 0;
  /// Whether the first exchange may begin before the ranks have agreed on the call.
  bool eager = true;
  bool hears_neighbours = false;  ///< Whether its calls vote among those alone.
  bool ordered = false;           ///< Whether a call must be enqueued whole before it returns a request.

 private:
  void make_transports(double needed_bytes);
  /// Throws unless a call can be enqueued now.
  void require_ready() const;
  void require_program(Operation operation, const CallOperators& given) const;
  CompiledProgram compile(const Program& origin, const CallForm& form);
  /// Compiles it for `form_` when that is first met, within the cap on the workspace if `capped`.
  const CompiledProgram& compiled(const Program& origin, bool capped);
  void prepare(const CompiledProgram& program, const Operators& operators);

  std::optional<ArrayCheck> check_arrays_;
  std::list<CompiledProgram> programs_;
  CallForm form_;  // Of the latest call; kept so that a call allocates nothing.
  std::int64_t scratch_bytes_ = 0;
  std::int64_t bound_version_ = -1;
  bool has_mapped_arrays_ = false;
};

}  // namespace repencil::core
