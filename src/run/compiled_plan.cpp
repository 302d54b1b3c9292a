#include "run/compiled_plan.hpp"

#include "base/text.hpp"
#include "base/trace.hpp"
#include "cuda/cuda.hpp"
#include "mpi/agree.hpp"
#include "plan/build.hpp"
#include "run/devices.hpp"
#include "run/report.hpp"
#include "transport/arena.hpp"
#include "transport/registry.hpp"

namespace repencil::core {
namespace {

/// Stages only read the buffers that the caller passed as constant.
std::byte* writable(const void* data) { return static_cast<std::byte*>(const_cast<void*>(data)); }

}  // namespace

CompiledPlan::CompiledPlan(std::shared_ptr<const Context> agreed, const Choice& choice,
                           std::shared_ptr<Workspace> shared)
    : context(std::move(agreed)), workspace(shared ? std::move(shared) : std::make_shared<Workspace>()) {
  const Options& options = context->options;
  executor = make_executor(options, choice);
  schedule = build(context->job, choice, context->comm.rank());
  addresses.resize(schedule.buffers);
  check_arrays_.emplace(context->job, schedule, *executor);
  hears_neighbours =
      context->job.type == Job::Type::halo && *options.check && options.halo_check == "neighbours";
  const Report report = report_of(schedule);
  make_transports(static_cast<double>(buffer_bytes(schedule, *workspace)) +
                  executor->expected_bytes(schedule));
  bind_workspace();

  for (const auto& variants : schedule.programs) {
    for (const Program& program : variants) {
      for (const Stage& stage : program.stages) kernels[&stage] = executor->compile(stage);
    }
  }
  for (const Operation operation : {Operation::forward, Operation::backward})
    prepare(schedule.program(operation), nullptr);
  workspace_bytes += executor->finish();

  context->log("chose {}", report.choice);
  if (context->job.type == Job::Type::fft) context->log("route on {} nodes: {}", report.nodes, report.route);
  for (const StageReport& stage : report.stages) {
    context->log("stage: {} on {}, then {} to {} other ranks", stage.work, stage.box,
                 bytes_text(static_cast<double>(stage.bytes)), stage.messages);
  }
  context->log("allocated {} of workspace", bytes_text(static_cast<double>(workspace_bytes)));
}

void CompiledPlan::make_transports(double needed_bytes) {
  const Options& options = context->options;
  std::vector<const TransportEntry*> entries;
  for (const auto& [name, mapped] : transports_of(schedule)) {
    if (name != self_transport)
      entries.insert(mapped ? entries.begin() : entries.end(), &find_transport(name, options.device));
  }
  Setup setup{self_transport, context->comm, context->host, schedule,
              options,        *executor,     addresses,     *workspace};
  // Shared memory is set up by a call among the ranks of a host, which can carry the check too.
  if (options.device == Device::cpu && !entries.empty() && entries[0]->mapped) {
    setup.unchecked_bytes = needed_bytes;
  } else {
    context->require_memory("the plan's workspace", needed_bytes);
  }
  for (const TransportEntry* entry : entries) {
    setup.name = entry->name;
    const auto pool = transports.find(schedule.memory_of(setup.name));
    setup.clock = pool == transports.end() ? nullptr : pool->second->clock();
    transports.emplace(setup.name, make_transport(*entry, setup));
  }
  setup.name = self_transport;
  transports.emplace(setup.name, make_self_transport(setup));

  // A first round already writes the output, and a shared workspace may turn out to be in use.
  eager = schedule.choice.rounds == 0 && !workspace->is_shared();
  for (const auto& [name, transport] : transports) {
    workspace_bytes += transport->workspace_bytes();
    eager = eager && transport->is_eager() && !executor->is_asynchronous();
    ordered = ordered || transport->is_ordered();
  }
  for (const Exchange& exchange : schedule.exchanges) {
    carriers.push_back({transports.at(exchange.config.messages).get()});
    if (!exchange.config.mapped.empty())
      carriers.back().push_back(transports.at(exchange.config.mapped).get());
  }
}

void CompiledPlan::bind_workspace() {
  if (bound_version_ == workspace->version()) return;
  for (const auto& entry : transports) entry.second->bind();
  for (const auto& entry : transports) entry.second->connect();
  bound_version_ = workspace->version();
}

CompiledPlan::~CompiledPlan() {
  const TraceRange range("tear-down");
  kernels.clear();
  transports.clear();
  context->log("freed {} of workspace", bytes_text(static_cast<double>(workspace_bytes)));
}

PlanFacts CompiledPlan::facts(Operation operation) const {
  const auto exists = [&](Variant variant) { return !schedule.program(operation, variant).stages.empty(); };
  return {.has_in_place = exists(Variant::in_place),
          .has_direct = exists(Variant::direct),
          .has_unpacked = exists(Variant::unpacked) && !hears_neighbours,
          .is_halo = context->job.type == Job::Type::halo,
          .checks = *context->options.check,
          .has_timeout = context->options.timeout.has_value(),
          .has_mapped_arrays = has_mapped_arrays_};
}

CompiledPlan::Binding CompiledPlan::bind(Operation operation, const Buffers& in, const Buffers& out,
                                         const Operator* op) {
  const char* const advice = "raise the option workspace until the plan's choice has no rounds";
  require(operation != Operation::apply || schedule.choice.rounds == 0 || context->job.type != Job::Type::fft,
          "this plan has too little workspace for apply; {}", advice);
  require(operation != Operation::backward || context->job.type != Job::Type::sum,
          "a sum over axes has no backward direction");
  require(!schedule.program(operation).stages.empty(), "{}",
          operation == Operation::apply ? "only a transform can apply an operator"
                                        : "only floats, their complex types, and integers can be added");
  const gpu::DeviceScope scope(executor->gpu());
  require_ready();
  Binding binding{.in_place = (*check_arrays_)(operation, in, out)};
  require(!binding.in_place || !schedule.program(operation).needs_separate_arrays,
          "this plan has too little workspace to run in place; pass separate arrays, or {}", advice);
  for (int field = 0; field < schedule.fields; ++field) {
    addresses[schedule.input_buffer(field)] = writable(in[field].data);
    addresses[schedule.output_buffer(field)] = writable(out[field].data);
  }
  if (op != nullptr) bind_operator(*op);
  const PlanFacts plan = facts(operation);
  const Program& program = schedule.program(operation, select_variant(plan, {.in_place = binding.in_place}));
  prepare(program, op);
  if (binding.in_place || !plan.has_direct || !plan.has_mapped_arrays) return binding;
  for (Transport* transport : carriers[program.exchanges[0]])
    binding.mapped_output = std::max(binding.mapped_output, transport->expose(out[0].data, addresses));
  return binding;
}

void CompiledPlan::bind_operator(const Operator& op) {
  using enum Operator::Form;
  const bool multiplies = op.form == real_multiplier || op.form == complex_multiplier;
  require(op.form != complex_multiplier || is_complex(context->job.output_element),
          "a real spectrum takes a real multiplier");
  if (multiplies && !schedule.operator_layout.box().empty()) {
    require(op.multiplier != nullptr, "the multiplier is null");
    executor->check_array("the multiplier", op.multiplier);
  }
  executor->check_operator(op);
  addresses[schedule.multiplier_buffer()] = multiplies ? writable(op.multiplier) : nullptr;
}

void CompiledPlan::prepare(const Program& program, const Operator* op) {
  for (const Stage& stage : program.stages) kernels.at(&stage)->prepare(addresses.data(), op);
}

void CompiledPlan::require_ready() const {
  if (!executor->is_asynchronous()) return;
  const bool replays_exchanges = executor->is_capturing() && context->comm.size() > 1;
  for (const auto& [name, transport] : transports) {
    transport->require_working();
    require(!replays_exchanges || transport->can_be_captured(),
            "the stream is capturing a graph, which cannot repeat transport {}; use nccl", name);
  }
}

void CompiledPlan::drain() {
  const gpu::DeviceScope scope(executor->gpu());
  for (const auto& entry : transports) entry.second->drain();
  for (const auto& entry : transports) entry.second->require_working();
}

Memory CompiledPlan::allocate(std::int64_t bytes) {
  const gpu::DeviceScope scope(executor->gpu());
  const Communicator& comm = context->comm;
  agree(comm, [&] { context->require_memory("an array", static_cast<double>(bytes)); });
  std::optional<Memory> memory;
  for (const auto& [name, transport] : transports) {
    if (memory) break;
    // Small shared memory is no reason to refuse an array.
    const auto error =
        attempt_jointly(comm, [&, &offering = transport] { memory = offering->allocate(bytes); });
    if (error) memory.reset();
    if (error) context->log("transport {} cannot hold an array: {}", name, error->what());
  }
  const bool mapped = memory.has_value();
  agree(comm, [&] {
    if (!memory) memory = executor->allocate(std::max<std::int64_t>(bytes, 1), Executor::Use::kernels);
    executor->zero(memory->get(), bytes);
  });
  has_mapped_arrays_ = has_mapped_arrays_ || mapped;
  context->log("allocated an array of {}", bytes_text(static_cast<double>(bytes)));
  return *memory;
}

}  // namespace repencil::core
