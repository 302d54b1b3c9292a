// Walks a machine's programs, one call at a time: start, test, wait.
#pragma once

#include <repencil/array.hpp>
#include <repencil/report.hpp>

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>

#include "base/trace.hpp"
#include "mpi/agree.hpp"
#include "mpi/device_queue.hpp"
#include "mpi/progress.hpp"
#include "mpi/time_limit.hpp"
#include "run/arrays.hpp"
#include "run/compiled_plan.hpp"

namespace repencil::core {

class Runner final : public Task, public std::enable_shared_from_this<Runner> {
 public:
  Runner(std::shared_ptr<const Context> context, const Choice& choice);

  /// Does what it can without waiting. `op` is for `Operation::apply`, and must last until the call has
  /// ended.
  void start(Operation operation, const Buffers& in, const Buffers& out, const Operator* op = nullptr);
  /// True once the call has ended; throws instead if it failed.
  bool test();
  /// Advances all calls in flight until this one has ended.
  void wait();
  /// Gives up the call in flight, and with it the plan. The caller's arrays are not touched again.
  void abandon(const char* reason) noexcept;

  /// From now on, a wait of that many seconds fails its call and gives up the plan.
  void limit_waits(double seconds) { limit_.emplace(plan_.context->comm, seconds); }
  /// Collective, and within that limit if there is one: waits until all ranks are here, so that waits without
  /// a limit may follow. If some have started a call instead, all give up the plan.
  void meet();

  /// Throws, on this rank alone, unless a call can start.
  void require_idle() const;
  bool is_abandoned() const { return abandoned_ != nullptr; }

  CompiledPlan& compiled() { return plan_; }
  Report report() const;

 private:
  enum class Step { receive, open, store };
  struct Times {
    double work = 0;
    double wait = 0;
  };

  void bind(const Buffers& in, const Buffers& out);
  void advance() noexcept override;
  void break_off(const Error& error) noexcept;
  void end_call() noexcept;
  void keep_forever() noexcept;
  bool take_step();
  void hear_vote();
  bool must_hear_vote() const;
  void run_stage();
  void finish();
  ExchangeCall turn(std::size_t stage) const;

  CompiledPlan plan_;
  ArrayCheck check_arrays_;
  std::vector<Times> times_;                   // Of the forward stages.
  std::map<const Stage*, std::string> names_;  // Of the stages' ranges.
  std::int64_t starts_ = 0;
  std::int64_t calls_ = 0;  // That have run their stages.
  const char* abandoned_ = nullptr;
  std::optional<std::shared_ptr<Runner>> next_kept_;  // Set once this one is kept.
  bool busy_ = false;                                 // From `start` until `test` has given the outcome.
  std::optional<TimeLimit> limit_;
  Agreement meeting_;
  std::int64_t meetings_ = 0;

  // The call in flight.
  Operation operation_ = Operation::forward;
  const Operator* operator_ = nullptr;
  const Program* program_ = nullptr;  // Null once the call has ended.
  std::size_t stage_ = 0;
  Step step_ = Step::open;
  std::chrono::steady_clock::time_point waiting_since_;
  std::optional<TraceRange> exchanging_;
  DeviceQueuePlace place_;
  Agreement agreement_;
  bool voting_ = false;
  std::int64_t exposed_ = 0;
  /// MPI cannot be called off, so it gets the caller's arrays only in a call that can neither be dropped nor
  /// time out.
  bool may_unpack_ = false;
  std::atomic<bool> awaited_ = false;
  /// Once this is set the rank computes no more, but keeps signalling, so that no peer is left waiting.
  std::optional<Error> failure_;
};

}  // namespace repencil::core
