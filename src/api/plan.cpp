#include <repencil/plan.hpp>

#include <map>
#include <mutex>
#include <utility>

#include "base/text.hpp"
#include "base/trace.hpp"
#include "mpi/mpi.hpp"
#include "mpi/retire.hpp"
#include "plan/kinds.hpp"
#include "run/devices.hpp"
#include "run/runner.hpp"
#include "tune/tuner.hpp"

namespace repencil {

using namespace core;

/// The layouts stay readable after `close`.
struct core::PlanState {
  std::shared_ptr<Runner> runner;
  Layout input;
  Layout output;
  Layout operator_layout;
  Device device;
  Tuning tuning;

  Runner& open() const {
    if (!runner) fail(ErrorCode::misuse, "the plan is closed");
    return *runner;
  }

  /// Collective: an `agree` on the plan's communicator, that fails unless the plan is idle.
  template <class Work>
  void between_calls(Work&& work) const {
    const std::shared_ptr<const Context> context = open().compiled().context;
    require_usable(context->comm);
    runner->meet();
    agree(context->comm, [&] {
      runner->require_idle();
      agree(context->comm);
      work(context->comm);
    });
  }

  /// Part of such work.
  Memory allocate(const Layout& layout, std::size_t element_bytes) const {
    const std::int64_t bytes = detail::bytes_for(layout, element_bytes);
    free_retired(runner->compiled().context->comm);
    return runner->compiled().allocate(bytes);
  }
};

namespace {

/// Memory that was handed out as plain pointers. Never destroyed, so that it outlives static plans.
struct Allocations {
  std::mutex mutex;
  std::map<void*, Memory> blocks;
};
Allocations& allocations = *new Allocations;

/// With the transport left to the library, a choice that lacks memory or a feature gives way to messages.
std::shared_ptr<Runner> make_runner(const std::shared_ptr<const Context>& context, Decision& decision) {
  const Options& options = context->options;
  std::shared_ptr<Runner> runner;
  const auto try_choice = [&](const Choice& choice) {
    return attempt_jointly(context->comm, [&] { runner = std::make_shared<Runner>(context, choice); });
  };
  const std::optional<Error> error = try_choice(decision.choice);
  if (!error) return runner;
  runner.reset();
  const bool lacking = error->code() == ErrorCode::out_of_memory || error->code() == ErrorCode::unavailable;
  if (!lacking || options.transport != "auto" || options.choice) throw Error(*error);
  context->log("falling back to messages: {}", error->what());
  decision.tuning.source = "estimate";
  const auto choice_of = [&](const char* transport) {
    Choice choice = estimated_choice(options);
    for (std::vector<ExchangeConfig>& configs : choice.configs)
      configs[0] = {"", transport, configs[0].chunks};
    return choice;
  };
  const bool on_gpu = options.device == Device::cuda;
  const bool by_nccl = on_gpu && error->code() == ErrorCode::unavailable && !try_choice(choice_of("nccl"));
  if (!by_nccl) {
    runner.reset();
    free_retired(context->comm);
    runner = std::make_shared<Runner>(context, choice_of("p2p"));
  }
  if (on_gpu && context->comm.rank() == 0)
    warn(fmt::format("a GPU plan falls back to transport {}: {}", by_nccl ? "nccl" : "p2p", error->what()));
  return runner;
}

}  // namespace

Request::Request(std::shared_ptr<Runner> runner) : runner_(std::move(runner)) {}

Request& Request::operator=(Request&& other) noexcept {
  Request dropped(std::exchange(runner_, std::move(other.runner_)));
  return *this;
}

Request::~Request() {
  if (runner_) runner_->abandon("a request was dropped before wait");
}

bool Request::test() {
  if (!runner_) return true;
  advance_tasks();
  std::shared_ptr<Runner> runner = std::move(runner_);  // An error ends the request too.
  if (runner->test()) return true;
  runner_ = std::move(runner);
  return false;
}

void Request::wait() {
  if (const std::shared_ptr<Runner> runner = std::move(runner_)) runner->wait();
}

Plan::Plan(MPI_Comm comm, const Problem& problem, const Options& options) {
  const TraceRange range("plan");
  require_usable(comm);
  std::shared_ptr<const Communicator> own;
  agree(comm, [&] { own = std::make_shared<Communicator>(Communicator::wrap(comm).duplicate()); });
  agree(*own, [&] {
    const auto context = std::make_shared<const Context>(own, problem, options);
    Decision decision = decide(context);
    std::shared_ptr<Runner> runner = make_runner(context, decision);
    if (context->options.timeout) runner->limit_waits(*context->options.timeout);
    const Schedule& schedule = runner->compiled().schedule;
    state_ = std::make_unique<PlanState>(PlanState{std::move(runner), schedule.input, schedule.output,
                                                   schedule.operator_layout, options.device,
                                                   std::move(decision.tuning)});
  });
}

Plan::Plan(Plan&&) noexcept = default;
Plan& Plan::operator=(Plan&&) noexcept = default;
Plan::~Plan() = default;

PlanState& Plan::state() const {
  if (!state_) fail(ErrorCode::misuse, "the plan has been moved from");
  return *state_;
}

const Layout& Plan::input_layout() const { return state().input; }
const Layout& Plan::output_layout() const { return state().output; }
const Layout& Plan::operator_layout() const { return state().operator_layout; }
Device Plan::device() const { return state().device; }

Report Plan::report() const {
  Report report = state().open().report();
  report.tuning = state().tuning;
  return report;
}

std::vector<std::int64_t> Plan::wave_numbers(int axis) const {
  const Job& job = state().open().compiled().context->job;
  require(axis >= 0 && axis < job.axes(), "there is no axis {} in shape {}", axis, job.output_shape);
  std::vector<std::int64_t> numbers(job.output_shape[axis]);
  for (std::int64_t i = 0; i < std::ssize(numbers); ++i) {
    numbers[i] = wave_number(job.kinds[axis], job.output_shape[axis], i);
  }
  return numbers;
}

Request Plan::start(Direction direction, const Buffers& in, const Buffers& out) {
  state().open().start(direction == Direction::forward ? Operation::forward : Operation::backward, in, out);
  return Request(state().runner);
}

void Plan::apply(const Buffers& in, const Buffers& out, const Operator& op) {
  state().open().start(Operation::apply, in, out, &op);
  Request(state().runner).wait();
}

std::shared_ptr<void> Plan::share(const Layout& layout, std::size_t element_bytes) {
  Memory memory;
  state().between_calls([&](MPI_Comm /*comm*/) { memory = state().allocate(layout, element_bytes); });
  return memory;
}

void* Plan::allocate(std::size_t bytes) {
  const Shape shape{static_cast<std::int64_t>(std::min<std::size_t>(bytes, INT64_MAX))};
  std::map<void*, Memory> block;
  state().between_calls([&](MPI_Comm /*comm*/) {
    const Memory memory = state().allocate(Layout(shape, Box::whole(shape)), 1);
    block.emplace(memory.get(), memory);
  });
  const std::lock_guard lock(allocations.mutex);
  return allocations.blocks.insert(block.extract(block.begin())).position->first;
}

void Plan::deallocate(void* memory) {
  state().between_calls([&](MPI_Comm comm) {
    agree(comm, [&] {
      const std::lock_guard lock(allocations.mutex);
      require(memory == nullptr || allocations.blocks.contains(memory),
              "the pointer to free is foreign: allocate did not return it, or it has been freed already");
    });
    std::unique_lock lock(allocations.mutex);
    allocations.blocks.erase(memory);
    lock.unlock();
    free_retired(comm);
  });
}

void Plan::close() {
  if (!state_ || !state_->runner) return;
  if (!mpi_is_running() || state_->runner->is_abandoned()) return state_->runner.reset();
  state_->between_calls([&](MPI_Comm comm) {
    const std::optional<Error> failure = attempt_jointly(comm, [&] { state_->runner->compiled().drain(); });
    state_->runner.reset();
    free_retired(comm);
    if (failure) throw Error(*failure);
  });
}

void detail::fail_together(MPI_Comm comm, const char* fault) {
  require_usable(comm);
  agree(comm, [&] { require(fault == nullptr, "{}", fault); });
}

}  // namespace repencil
