#include "run/runner.hpp"

#include <array>
#include <set>
#include <utility>

#include "cuda/cuda.hpp"
#include "mpi/mpi.hpp"
#include "run/report.hpp"
#include "transport/node_clock.hpp"

namespace repencil::core {
namespace {

using Clock = std::chrono::steady_clock;

/// More than any program has stages.
constexpr std::int64_t ticks_per_call = std::int64_t{4} * most_rounds;

constexpr const char* timeout_passed = "it was closed when its timeout passed";

const char* name_of(Operation operation, const PlanFacts& plan) {
  if (plan.is_halo) return operation == Operation::forward ? "fill" : "accumulate";
  return std::array{"forward", "backward", "apply", "product"}[static_cast<int>(operation)];
}

/// A halo's two directions have the same peers.
std::vector<int> neighbours_of(const Schedule& schedule) {
  std::set<int> peers;
  for (const Exchange& exchange : schedule.exchanges) {
    for (const Message& message : exchange.sends) peers.insert(message.peer);
    for (const Message& message : exchange.receives) peers.insert(message.peer);
  }
  peers.erase(schedule.rank);
  return {peers.begin(), peers.end()};
}

}  // namespace

Runner::Runner(std::shared_ptr<const Context> context, const Choice& choice,
               std::shared_ptr<Workspace> shared)
    : plan_(std::move(context), choice, std::move(shared)),
      agreement_(plan_.context->comm, plan_.context->options.timeout),
      meeting_(agreement_),
      times_(plan_.schedule.program(Operation::forward).stages.back().step + 1) {
  if (plan_.hears_neighbours) agreement_.limit_to(neighbours_of(plan_.schedule), 0);
  for (const auto& entry : plan_.transports) {
    NodeClock* const clock = entry.second->clock();
    if (clock == nullptr || plan_.schedule.nodes->count() > 1) continue;
    agreement_.use(&clock->board());
    meeting_.use(&clock->board());
  }
}

bool Runner::is_abandoned() const { return state_ == State::abandoned || has_timed_out(plan_.context->comm); }

void Runner::require_idle() const {
  if (!mpi_is_running()) fail(ErrorCode::misuse, "the plan is used after MPI_Finalize");
  if (is_abandoned()) {
    fail(ErrorCode::misuse, "the plan can no longer be used: {}",
         state_ == State::abandoned ? why_abandoned_ : timeout_passed);
  }
  if (state_ == State::idle) return;
  if (call_.operators.has_any())
    fail(ErrorCode::misuse, "the plan is busy: its own operator must not call it");
  fail(ErrorCode::misuse, "the plan is busy: wait for its earlier request first");
}

void Runner::require_free(const Workspace& workspace, const Runner* self) {
  if (workspace.spoiled)
    fail(ErrorCode::misuse, "a call on this shared_workspace was given up; make its plans again");
  const std::shared_ptr<Runner> user = std::static_pointer_cast<Runner>(workspace.user.lock());
  if (!user || user.get() == self) return;
  user->finish_detached();
  if (user->state_ == State::idle || user->state_ == State::abandoned) return;
  fail(ErrorCode::misuse, "another plan is using shared_workspace '{}': wait for its call first",
       user->plan_.context->options.shared_workspace.value_or(""));
}

void Runner::take_workspace() {
  if (!plan_.workspace->is_shared()) return;
  require_free(*plan_.workspace, this);
  plan_.bind_workspace();
  plan_.workspace->user = weak_from_this();
}

/// Its error is not raised, since other ranks may have taken theirs already.
void Runner::finish_detached() {
  if (!detached_.exchange(false)) return;
  const std::optional<Error> error = attempt([&] { wait(); });
  if (error && state_ == State::abandoned) throw Error(*error);
}

void Runner::start(Operation operation, const Buffers& in, const Buffers& out,
                   const CallOperators& operators) {
  finish_detached();
  require_idle();  // Before the lock, which is held while an operator runs.
  const std::optional<Error> in_use = attempt([&] { take_workspace(); });
  // A vote among neighbours could not keep the exchange from the workspace, so there the error is local.
  if (in_use && plan_.hears_neighbours) throw Error(*in_use);
  {
    const std::lock_guard lock(mutex_);
    PlanFacts facts = plan_.facts(operation);
    // A new form of call may exceed the cap on some ranks only, though all arguments are right.
    const bool is_plain = !operators.has_any() && std::ssize(in) == plan_.schedule.fields;
    facts.checks = facts.checks || (plan_.context->options.workspace && !is_plain && !facts.is_halo);
    call_ = {operation, current_call({name_of(operation, facts)}), operators, facts};
    call_.vote.operator_can_throw = operators.has_function();
    call_.vote.failure = attempt([&] {
      if (in_use) throw Error(*in_use);
      call_.binding = plan_.bind(operation, in, out, operators);
    });
    call_.vote.mapped_output = call_.binding.mapped_output;
    call_.vote.signature = call_.binding.signature;
    if (call_.vote.failure && (!facts.checks || program().stages.empty())) throw Error(*call_.vote.failure);
    if (plan_.executor->is_asynchronous()) place_.join(plan_.ordered);
    awaited_ = false;
    state_ = State::running;
    ++waits_;
    waiting_since_ = Clock::now();
    if (!may_be_unpacked(facts, call_.binding.in_place)) advance();
    for (long polls = 0; plan_.ordered && state_ == State::running; ++polls) {
      idle(polls);
      advance();
    }
  }
  // An operator runs only on the thread, and in the call, that it was given to.
  if (!operators.has_any()) enlist();
}

bool Runner::test() {
  std::unique_lock lock(mutex_);
  if (!mpi_is_running()) fail(ErrorCode::misuse, "the request is used after MPI_Finalize");
  advance();
  if (state_ == State::running) return false;
  lock.unlock();
  withdraw();
  if (state_ == State::ended) state_ = State::idle;
  if (call_.vote.failure) throw Error(*call_.vote.failure);
  return true;
}

void Runner::wait() {
  awaited_ = true;
  wait_until([&] {
    advance_tasks();
    return test();
  });
}

void Runner::abandon(const char* reason) noexcept {
  withdraw();
  const std::lock_guard lock(mutex_);
  detached_ = false;
  if (state_ == State::abandoned) return;
  if (state_ == State::running) keep_forever(weak_from_this().lock());
  why_abandoned_ = reason;
  end_call(State::abandoned);
}

void Runner::meet(const char* call) {
  finish_detached();
  // The other ranks cannot be asked from within an operator, nor once a timeout has passed.
  if ((state_ == State::running && call_.operators.has_any()) || has_timed_out(plan_.context->comm))
    require_idle();
  bool voted = false;
  const std::optional<Error> error = attempt([&] {
    wait_until([&] {
      const std::lock_guard lock(mutex_);
      advance();  // A call in flight must vote first, as it may have on other ranks.
      if (!std::exchange(voted, true)) meeting_.start(current_call({call}), {});
      if (!meeting_.test()) {
        meeting_.poll_deadline(waits_);
        return false;
      }
      advance();  // Its vote has ended too by now, and any error of it must be told before the next vote.
      return true;
    });
  });
  ++waits_;
  if (!error) return;
  const std::lock_guard lock(mutex_);
  break_off(*error);
  throw Error(*error);
}

void Runner::advance() noexcept {
  const gpu::DeviceScope scope(plan_.executor->gpu());
  const std::optional<Error> error = attempt([&] {
    while (state_ == State::running && take_step()) ++waits_;
    if (state_ == State::running) agreement_.poll_deadline(waits_);
  });
  if (error) break_off(*error);
}

/// MPI and peers may yet write to the workspace of a call that never ended.
void Runner::break_off(const Error& error) noexcept {
  call_.vote.failure = error;
  why_abandoned_ = error.code() == ErrorCode::timed_out ? timeout_passed : "an earlier call broke off";
  keep_forever(weak_from_this().lock());
  end_call(State::abandoned);
}

void Runner::end_call(State next) noexcept {
  if (next == State::abandoned && state_ == State::running) plan_.workspace->spoiled = true;
  state_ = next;
  place_.leave();
}

/// On a shared workspace a call begins with a tick of its own, which says that other plans are done with it.
std::int64_t Runner::tick_of(std::size_t stage) const {
  return calls_ * ticks_per_call + static_cast<std::int64_t>(stage) + (plan_.workspace->is_shared() ? 1 : 0);
}

const Program& Runner::program() const {
  const CompiledProgram* own = compiled_program();
  return own != nullptr ? own->program() : plan_.schedule.program(call_.operation, call_.variant);
}

ExchangeCall Runner::exchange_after(std::size_t stage) const {
  const Program& own = program();
  return {own.exchanges[stage],
          tick_of(stage),
          plan_.addresses.data(),
          call_.variant == Variant::unpacked,
          call_.chunk,
          own.shares.empty() ? FieldShare() : own.shares[stage]};
}

/// Asks each, since a transport advances when it is asked.
bool Runner::all_carriers(std::size_t stage, bool (Transport::*ready)(const ExchangeCall&)) {
  const ExchangeCall exchange = exchange_after(stage);
  bool result = true;
  for (Transport* transport : plan_.carriers[exchange.exchange])
    result = (transport->*ready)(exchange) && result;
  return result;
}

/// False if the next step must wait.
bool Runner::take_step() {
  if (std::optional<CallVote> outcome = agreement_.test()) call_.vote = std::move(*outcome);
  switch (call_.step) {
    case Step::vote:
      call_.vote.awaited = awaited_ && needs_vote(call_.plan);
      if (needs_vote(call_.plan)) agreement_.start(call_.name, call_.vote);
      call_.step = Step::select;
      return true;
    case Step::select:
      if (agreement_.is_pending() && (!plan_.eager || call_.vote.mapped_output != 0 ||
                                      call_.plan.has_guarded || call_.plan.has_unfolded))
        return false;
      select_program();
      return true;
    case Step::receive:
      if (!all_carriers(call_.stage - 1, &Transport::arrived)) return false;
      exchanging_.reset();
      call_.step = Step::open;
      return true;
    case Step::open:
      return open_stage();
    case Step::store:
      if (!run_stage()) return false;
      next_stage();
      return true;
    case Step::conclude:
      if (agreement_.is_pending()) return false;
      end_call(State::ended);
      return true;
  }
  return false;
}

void Runner::select_program() {
  // No rank has touched a transport, so the call takes no ticks.
  if (call_.vote.failure && !plan_.eager && !plan_.hears_neighbours) return end_call(State::ended);
  const bool heard = !agreement_.is_pending();
  // MPI reads and writes all fields of the caller's arrays, or none.
  const bool can_unpack = call_.binding.programs[static_cast<int>(Variant::unpacked)] != nullptr;
  call_.variant =
      select_variant(call_.plan, {.in_place = call_.binding.in_place,
                                  .awaited = awaited_ && can_unpack,
                                  .all_outputs_mapped = heard && call_.vote.mapped_output != 0,
                                  .all_awaited = heard && call_.vote.awaited,
                                  .operator_can_throw = call_.vote.operator_can_throw,
                                  .has_operator = call_.operators.has_any() && !call_.vote.failure});
  call_.step = Step::open;
}

bool Runner::open_stage() {
  const bool last = call_.stage + 1 == program().stages.size();
  // Only workspace may be written, and no operator run, before the outcome of a vote is known.
  if (agreement_.is_pending() && (last || !program().stages[call_.stage].sites.empty())) return false;
  if (call_.stage == 0 && !place_.may_enqueue()) return false;
  if (call_.stage == 0 && plan_.workspace->is_shared()) {
    for (const auto& entry : plan_.transports) entry.second->reached(tick_of(0));
  }
  if (!last) {
    const ExchangeCall exchange = exchange_after(call_.stage);
    for (Transport* transport : plan_.carriers[exchange.exchange]) transport->open(exchange);
  }
  call_.step = Step::store;
  return true;
}

/// Runs chunks for as long as there is room for them; true after the last.
bool Runner::run_stage() {
  const Stage& stage = program().stages[call_.stage];
  const auto can_store = [&] {
    return call_.stage == program().exchanges.size() || all_carriers(call_.stage, &Transport::can_store);
  };
  if (!can_store()) return false;
  Times unused;
  Times& times =
      call_.operation == Operation::forward && stage.step < times_.size() ? times_[stage.step] : unused;
  times.wait += std::chrono::duration<double>(Clock::now() - waiting_since_).count();
  const TraceRange range(
      compiled_program() != nullptr ? compiled_program()->names[call_.stage].c_str() : "stage", &times.work);
  if (call_.chunk == 0) {
    call_.operator_may_fail = !stage.sites.empty() && plan_.schedule.choice.guarded &&
                              call_.vote.operator_can_throw && !call_.vote.failure;
  }
  do {
    run_chunk(stage);
    ++waits_;
  } while (++call_.chunk < std::ssize(stage.chunks) && can_store());
  waiting_since_ = Clock::now();
  if (call_.chunk < std::ssize(stage.chunks)) return false;
  if (call_.operator_may_fail) agreement_.start(call_.name, call_.vote);
  return true;
}

void Runner::run_chunk(const Stage& stage) {
  const bool sends = call_.stage < program().exchanges.size();
  std::optional<Error>& failure = call_.vote.failure;
  // Ranks that have not heard of a neighbour's neighbour still count on what this one sends.
  const bool computes = !failure || (plan_.hears_neighbours && sends && compiled_program() != nullptr);
  try {
    if (computes)
      compiled_program()->kernels[call_.stage]->run(call_.chunk, plan_.addresses.data(), call_.operators.at);
  } catch (...) {
    if (!call_.operator_may_fail) throw;
    failure.emplace(ErrorCode::operator_failed,
                    fmt::format("the operator failed: {}", current_error().what()));
  }
  if (!sends) return;
  const ExchangeCall exchange = exchange_after(call_.stage);
  const bool last = call_.chunk + 1 == std::ssize(stage.chunks);
  const int done = last ? plan_.schedule.exchanges[exchange.exchange].config.chunks - 1 : call_.chunk;
  for (Transport* transport : plan_.carriers[exchange.exchange]) transport->send(exchange, done);
}

void Runner::next_stage() {
  const bool finished = ++call_.stage == program().stages.size();
  if (finished) ++calls_;
  call_.chunk = 0;
  const std::int64_t tick = finished ? calls_ * ticks_per_call : tick_of(call_.stage);
  for (const auto& entry : plan_.transports) entry.second->reached(tick);
  if (!finished) exchanging_.emplace("exchange", TraceRange::exchange);
  call_.step = finished ? Step::conclude : Step::receive;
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
