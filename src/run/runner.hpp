// Steps through the stages of a compiled plan, one call at a time: start, test, wait.
#pragma once

#include <repencil/array.hpp>
#include <repencil/report.hpp>

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>

#include "base/trace.hpp"
#include "mpi/device_queue.hpp"
#include "mpi/progress.hpp"
#include "run/call_agreement.hpp"
#include "run/compiled_plan.hpp"

namespace repencil::core {

class Runner final : public Task, public std::enable_shared_from_this<Runner> {
 public:
  /// As CompiledPlan's.
  Runner(std::shared_ptr<const Context> context, const Choice& choice, std::shared_ptr<Workspace> shared);

  /// Does what it can without waiting. The operators must last until the call has ended.
  void start(Operation operation, const Buffers& in, const Buffers& out, const CallOperators& operators = {});
  /// True once the call has ended; throws instead if it failed.
  bool test();
  /// Advances all calls in flight until this one has ended.
  void wait();

  /// Nobody will wait for the call in flight. Other waits advance it, and the plan's next call finishes it.
  void detach() noexcept { detached_ = true; }
  bool is_detached() const { return detached_; }
  /// Gives up the call in flight, and with it the plan. The caller's arrays are not touched again.
  void abandon(const char* reason) noexcept;
  bool is_abandoned() const;

  /// Collective: waits until all ranks are in `call`, which runs no stages. If some are in another call of
  /// the plan, all give it up.
  void meet(const char* call);
  /// Throws, on this rank alone, unless a call can start.
  void require_idle() const;
  /// Throws, on this rank alone, if a plan other than `self` has a call in flight on a shared workspace.
  static void require_free(const Workspace& workspace, const Runner* self = nullptr);

  CompiledPlan& compiled() { return plan_; }
  Report report() const;

 private:
  enum class State {
    idle,
    running,
    ended,  ///< Until `test` has given the outcome.
    abandoned,
  };
  enum class Step { vote, select, receive, open, store, conclude };
  struct Times {
    double work = 0;
    double wait = 0;
  };
  struct Call {
    Operation operation = Operation::forward;
    CallName name;
    CallOperators operators;
    PlanFacts plan;
    CompiledPlan::Binding binding;
    /// This rank's own until a vote has ended, and then the outcome. Once it has a failure the rank computes
    /// no more, but keeps signalling, so that no peer is left waiting.
    CallVote vote;
    Variant variant = Variant::separate;
    bool operator_may_fail = false;  // In the stage at hand.
    std::size_t stage = 0;
    int chunk = 0;
    Step step = Step::vote;
  };

  void take_workspace();
  void finish_detached();
  void advance() noexcept override;
  bool take_step();
  void select_program();
  bool open_stage();
  bool run_stage();
  void run_chunk(const Stage& stage);
  std::int64_t tick_of(std::size_t stage) const;
  void next_stage();
  void end_call(State next) noexcept;
  void break_off(const Error& error) noexcept;
  /// Null if this rank's own arguments were faulty.
  const CompiledProgram* compiled_program() const {
    return call_.binding.programs[static_cast<int>(call_.variant)];
  }
  const Program& program() const;
  ExchangeCall exchange_after(std::size_t stage) const;
  bool all_carriers(std::size_t stage, bool (Transport::*ready)(const ExchangeCall&));

  CompiledPlan plan_;
  CallAgreement agreement_;
  CallAgreement meeting_;  // It may be pending at the same time, on a plan that is busy.
  std::atomic<State> state_ = State::idle;
  const char* why_abandoned_ = nullptr;
  std::atomic<bool> awaited_ = false;
  std::atomic<bool> detached_ = false;
  Call call_;
  DeviceQueuePlace place_;
  std::int64_t waits_ = 0;  // Numbers them for the deadline.
  std::int64_t calls_ = 0;  // That have run their stages.

  std::vector<Times> times_;  // Of the forward stages.
  std::chrono::steady_clock::time_point waiting_since_;
  std::optional<TraceRange> exchanging_;
};

}  // namespace repencil::core
