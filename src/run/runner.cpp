#include "run/runner.hpp"

#include <algorithm>

#include "cuda/cuda.hpp"
#include "mpi/mpi.hpp"
#include "run/report.hpp"

namespace repencil::core {
namespace {

using Clock = std::chrono::steady_clock;

/// More than any program has stages.
constexpr std::int64_t ticks_per_call = 64;

/// What the ranks compare when they vote on a call.
enum Token { operation_token, exposed_token };
constexpr int no_operation = -1;

void require_same_call(const Agreement& agreement) {
  if (agreement.same(operation_token) && !agreement.parted()) return;
  fail(ErrorCode::misuse,
       "the ranks made different calls on one plan, such as forward and backward or close");
}

struct Kept {
  std::mutex mutex;
  std::shared_ptr<Runner> first;
};
Kept& kept = *new Kept;  // Never destroyed.

}  // namespace

Runner::Runner(std::shared_ptr<const Context> context, const Choice& choice)
    : plan_(std::move(context), choice),
      check_arrays_(plan_.context->job, plan_.schedule, *plan_.executor),
      times_(plan_.schedule.program(Operation::forward).stages.size()) {
  for (const auto& entry : plan_.kernels) names_[entry.first] = "stage: " + work_of(*entry.first);
}

void Runner::require_idle() const {
  if (!mpi_is_running()) fail(ErrorCode::misuse, "the plan is used after MPI_Finalize");
  if (abandoned_ != nullptr) fail(ErrorCode::misuse, "the plan can no longer be used: {}", abandoned_);
  if (busy_) fail(ErrorCode::misuse, "the plan is busy: wait for its earlier request first");
}

void Runner::bind(const Buffers& in, const Buffers& out) {
  const Schedule& schedule = plan_.schedule;
  require(!schedule.program(operation_).stages.empty(), "{}",
          operation_ == Operation::apply
              ? "only a transform can apply an operator"
              : "only floats, their complex types, and integers of 32 or 64 bits can be added");
  const gpu::DeviceScope scope(plan_.executor->gpu());
  plan_.require_ready();
  const bool in_place = check_arrays_(operation_, in, out);
  const auto address = [](const void* data) { return static_cast<std::byte*>(const_cast<void*>(data)); };
  for (int field = 0; field < schedule.fields; ++field) {
    plan_.addresses[schedule.input_buffer(field)] = address(in[field].data);
    plan_.addresses[schedule.output_buffer(field)] = address(out[field].data);
  }
  if (operator_ != nullptr) {
    const Operator::Form form = operator_->form;
    const bool multiplies =
        form == Operator::Form::real_multiplier || form == Operator::Form::complex_multiplier;
    require(form != Operator::Form::complex_multiplier || plan_.context->job.output_element.complex,
            "a real spectrum takes a real multiplier");
    if (multiplies && !schedule.operator_layout.box().empty()) {
      require(operator_->multiplier != nullptr, "the multiplier is null");
      plan_.executor->check_array("the multiplier", operator_->multiplier);
    }
    plan_.executor->check_operator(*operator_);
    plan_.addresses[schedule.multiplier_buffer()] = multiplies ? address(operator_->multiplier) : nullptr;
  }
  const auto exists = [&](Variant variant) { return !schedule.program(operation_, variant).stages.empty(); };
  if (in_place && exists(Variant::in_place)) program_ = &schedule.program(operation_, Variant::in_place);
  may_unpack_ =
      exists(Variant::unpacked) && !limit_ && (!in_place || plan_.context->job.type == Job::Type::halo);
  plan_.prepare(*program_, operator_);
  if (in_place || !exists(Variant::direct) || !voting_) return;
  for (Transport* transport : plan_.carriers[program_->exchanges[0]]) {
    exposed_ = std::max(exposed_, transport->expose(out[0].data, plan_.addresses));
  }
}

void Runner::start(Operation operation, const Buffers& in, const Buffers& out, const Operator* op) {
  require_idle();  // Before the lock, which is held while an operator runs and might call its own plan.
  {
    const std::lock_guard lock(mutex_);
    operation_ = operation;
    operator_ = op;
    program_ = &plan_.schedule.program(operation);
    voting_ = *plan_.context->options.check;
    exposed_ = 0;
    awaited_ = may_unpack_ = false;
    failure_ = attempt([&] { bind(in, out); });
    if (failure_ && (!voting_ || program_->stages.empty())) throw Error(*failure_);
    if (voting_)
      agreement_.start(plan_.context->comm, Agreement::plan_call, failure_,
                       {static_cast<int>(operation), exposed_});
    if (plan_.executor->is_asynchronous()) place_.join(plan_.ordered);
    busy_ = true;
    ++starts_;
    stage_ = 0;
    step_ = Step::open;
    waiting_since_ = Clock::now();
    if (!may_unpack_) advance();
    if (plan_.ordered) wait_until([&] { return advance(), program_ == nullptr; });
  }
  // An operator runs only on the thread, and in the call, that it was given to.
  if (op == nullptr) enlist();
}

bool Runner::test() {
  std::unique_lock lock(mutex_);
  if (!mpi_is_running()) fail(ErrorCode::misuse, "the request is used after MPI_Finalize");
  advance();
  if (program_ != nullptr) return false;
  lock.unlock();
  withdraw();
  busy_ = false;
  if (failure_) throw Error(*failure_);
  return true;
}

void Runner::wait() {
  awaited_ = true;
  wait_until([&] { return advance_tasks(), test(); });
}

void Runner::abandon(const char* reason) noexcept {
  withdraw();
  const std::lock_guard lock(mutex_);
  if (abandoned_ != nullptr) return;
  abandoned_ = reason;
  if (program_ != nullptr) keep_forever();
  end_call();
}

void Runner::meet() {
  if (limit_ && abandoned_ != nullptr) require_idle();
  meeting_.start(plan_.context->comm, Agreement::plan_call, std::nullopt, {no_operation, 0});
  const std::int64_t wait = -++meetings_;
  const std::optional<Error> error = attempt([&] {
    wait_until([&] {
      const std::lock_guard lock(mutex_);
      if (meeting_.test()) return true;
      if (limit_) limit_->poll(wait);
      return false;
    });
    require_same_call(meeting_);
  });
  if (!error) return;
  const std::lock_guard lock(mutex_);
  break_off(*error);
  throw Error(*error);
}

void Runner::advance() noexcept {
  const gpu::DeviceScope scope(plan_.executor->gpu());
  const std::optional<Error> error = attempt([&] {
    while (program_ != nullptr && take_step()) {
    }
    if (program_ != nullptr && limit_)
      limit_->poll(starts_ * ticks_per_call + static_cast<std::int64_t>(stage_));
  });
  if (error) break_off(*error);
}

void Runner::break_off(const Error& error) noexcept {
  failure_ = error;
  abandoned_ = error.code() == ErrorCode::timed_out ? "it was closed when its timeout passed"
                                                    : "an earlier call broke off";
  keep_forever();
  end_call();
}

void Runner::end_call() noexcept {
  program_ = nullptr;
  place_.leave();
}

/// MPI and peers may yet write to the workspace of a call that never ended. Such runners form a list, which
/// takes no memory to extend, and in which leak checkers find them.
void Runner::keep_forever() noexcept {
  const std::lock_guard lock(kept.mutex);
  if (!next_kept_) next_kept_ = std::exchange(kept.first, shared_from_this());
}

ExchangeCall Runner::turn(std::size_t stage) const {
  return {program_->exchanges[stage], calls_ * ticks_per_call + static_cast<std::int64_t>(stage),
          plan_.addresses.data(), program_ == &plan_.schedule.program(operation_, Variant::unpacked)};
}

void Runner::hear_vote() {
  if (!voting_ || !agreement_.test()) return;
  voting_ = false;
  require_same_call(agreement_);
  failure_ = agreement_.failure();
  if (!failure_ && stage_ == 0 && exposed_ != 0 && agreement_.same(exposed_token)) {
    program_ = &plan_.schedule.program(operation_, Variant::direct);
  }
}

/// Only workspace may be written before the outcome of a vote is known.
bool Runner::must_hear_vote() const {
  const bool last = stage_ + 1 == program_->stages.size();
  return last || program_->stages[stage_].site || (stage_ == 0 && (!plan_.eager || exposed_ != 0));
}

bool Runner::take_step() {
  hear_vote();
  const auto all_carriers = [&](std::size_t stage, bool (Transport::*ready)(const ExchangeCall&)) {
    bool result = true;
    for (Transport* transport : plan_.carriers[program_->exchanges[stage]]) {
      result = (transport->*ready)(turn(stage)) && result;
    }
    return result;
  };
  const bool sends = stage_ < program_->exchanges.size();
  switch (step_) {
    case Step::receive:
      if (!all_carriers(stage_ - 1, &Transport::arrived)) return false;
      exchanging_.reset();
      step_ = Step::open;
      return true;
    case Step::open:
      if (voting_ && must_hear_vote()) return false;
      if (failure_ && stage_ == 0 && !plan_.eager) {
        end_call();  // No rank has touched a transport, so the call takes no ticks.
        return true;
      }
      if (stage_ == 0 && !place_.may_enqueue()) return false;
      if (stage_ == 0 && may_unpack_ && awaited_ && program_ == &plan_.schedule.program(operation_)) {
        program_ = &plan_.schedule.program(operation_, Variant::unpacked);
      }
      if (sends) {
        for (Transport* transport : plan_.carriers[turn(stage_).exchange]) transport->open(turn(stage_));
      }
      step_ = Step::store;
      return true;
    case Step::store:
      if (sends && !all_carriers(stage_, &Transport::can_store)) return false;
      run_stage();
      step_ = Step::receive;
      if (++stage_ == program_->stages.size()) return finish(), true;
      exchanging_.emplace("exchange", TraceRange::exchange);
      for (const auto& entry : plan_.transports) entry.second->reached(turn(stage_ - 1).tick + 1);
      return true;
  }
  return false;
}

void Runner::run_stage() {
  const Stage& stage = program_->stages[stage_];
  Times unused;
  Times& times = operation_ == Operation::forward && stage_ < times_.size() ? times_[stage_] : unused;
  times.wait += std::chrono::duration<double>(Clock::now() - waiting_since_).count();
  const TraceRange range(names_.at(&stage).c_str(), &times.work);
  const bool may_fail = stage.site && plan_.schedule.choice.guarded;
  Kernel& kernel = *plan_.kernels.at(&stage);
  for (std::size_t chunk = 0; chunk < stage.chunks.size(); ++chunk) {
    try {
      if (!failure_) kernel.run(chunk, plan_.addresses.data(), operator_);
    } catch (...) {
      if (!may_fail) throw;
      failure_.emplace(ErrorCode::operator_failed,
                       fmt::format("the operator failed: {}", current_error().what()));
    }
    if (stage_ == program_->exchanges.size()) continue;
    const ExchangeCall now = turn(stage_);
    const bool last = chunk + 1 == stage.chunks.size();
    const int done =
        last ? plan_.schedule.exchanges[now.exchange].config.chunks - 1 : static_cast<int>(chunk);
    for (Transport* transport : plan_.carriers[now.exchange]) transport->send(now, done);
  }
  const bool told = agreement_.failure() && *plan_.context->options.check;
  if (may_fail && !told) {
    agreement_.start(plan_.context->comm, Agreement::plan_call, failure_);
    voting_ = true;
  }
  waiting_since_ = Clock::now();
}

void Runner::finish() {
  ++calls_;
  for (const auto& entry : plan_.transports) entry.second->reached(calls_ * ticks_per_call);
  end_call();
}

Report Runner::report() const {
  Report report = report_of(plan_.schedule);
  count_sweeps(plan_.schedule, *plan_.executor, report);
  report.workspace_bytes = plan_.workspace_bytes;
  for (std::size_t stage = 0; stage < times_.size(); ++stage) {
    report.stages[stage].seconds = times_[stage].work;
    report.stages[stage].wait_seconds = times_[stage].wait;
  }
  return report;
}

}  // namespace repencil::core
