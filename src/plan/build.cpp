#include "plan/build.hpp"

#include <algorithm>
#include <cmath>

#include "plan/chunks.hpp"
#include "plan/exchange.hpp"
#include "plan/tiles.hpp"

namespace repencil::core {
namespace {

/// Puts a direction's whole scale into its last transform.
void scale(std::vector<GlobalStage>& stages, const Job& job, Norm scaled) {
  if (job.type != Job::Type::fft) return;
  long double factor = 1;
  for (int axis = 0; axis < job.axes(); ++axis)
    factor *= round_trip_factor(job.kinds[axis], job.lengths[axis]);
  if (job.norm == Norm::ortho) factor = std::sqrt(factor);
  const auto last =
      std::find_if(stages.rbegin(), stages.rend(), [](auto& global) { return !global.transforms.empty(); });
  if (last != stages.rend() && (job.norm == scaled || job.norm == Norm::ortho)) {
    last->transforms.back().scale = static_cast<double>(1 / factor);
  }
}

GlobalStage copy_after(const GlobalStage& global) {
  return {global.after, global.after, global.element_after, global.element_after, {}};
}

/// The stages of one operation, with the layouts at its ends.
struct StageSequence {
  /// Of the exchange after a stage, in its own direction.
  struct ExchangeNumber {
    bool backward;
    std::size_t number;
  };

  std::vector<GlobalStage> stages;
  Placement from;  ///< Both with the order that all ranks take for that end's.
  Placement to;
  Index order;
  std::vector<ExchangeNumber> exchanges = {};
  std::vector<std::pair<std::size_t, OperatorSite>> sites = {};  ///< Each with its stage.
  bool skips_own = false;

  void number_exchanges(bool backward) {
    for (std::size_t i = 0; i < stages.size(); ++i) exchanges.push_back({backward, i});
  }
};

/// `first` up to stage `end`, and `second` from stage `start` on. Those two become one, around `site`.
StageSequence joined(StageSequence first, std::size_t end, OperatorSite site, const StageSequence& second,
                     std::size_t start) {
  first.to = second.to;
  first.stages.resize(end + 1);
  first.exchanges.resize(end);
  GlobalStage& turn = first.stages.back();
  const std::size_t before = site.after = turn.transforms.size();
  turn.after = second.stages[start].after;
  turn.element_after = second.stages[start].element_after;
  std::ranges::copy(second.stages[start].transforms, std::back_inserter(turn.transforms));
  std::ranges::copy(std::span(second.stages).subspan(start + 1), std::back_inserter(first.stages));
  std::ranges::copy(std::span(second.exchanges).subspan(start), std::back_inserter(first.exchanges));
  first.sites.emplace_back(end, std::move(site));
  for (auto [stage, later] : second.sites) {
    if (stage == start) later.after += before;
    first.sites.emplace_back(stage - start + end, later);
  }
  return first;
}

class Builder : Assembler {
 public:
  using Assembler::Assembler;

  Schedule build() {
    Route route = find_route(job, schedule.choice);
    const Index order = route.order;
    schedule.choice = route.choice;
    schedule.choice.aggregate = aggregates(job, route);
    schedule.reason = route.reason;
    for (const GlobalStage& stage : route.stages) schedule.partitions.push_back(stage.before);
    is_tight_ = route.stages.size() > 2 && route.stages[0].bytes() > 16 << 20;
    if (schedule.is_aggregated() || (route.stages.size() > 2 && can_pool_with_mapped(job, schedule.choice))) {
      const ExchangeConfig& config = schedule.choice.config(false, 0);
      schedule.pools = {{self_transport, config.mapped}, {config.messages, config.mapped}};
    }
    const auto layout_at = [&](const Partition& partition) {
      return Layout(partition.shape(), partition.box(rank), {.order = order});
    };
    const Layout spectral = layout_at(route.stages[route.spectral].after);
    schedule.input = job.input.value_or(layout_at(route.stages[0].before));
    schedule.output = job.output.value_or(spectral);
    schedule.operator_layout = spectral;

    Placement input = Placement::of(schedule.input);
    Placement output = Placement::of(schedule.output);
    input.order = order;
    output.order = job.outputs.empty() ? order : job.outputs.order_or(natural_order(job.axes()));
    StageSequence forward{std::move(route.stages), input, output, order};
    StageSequence backward{{}, output, input, order};
    for (auto global = forward.stages.rbegin(); global != forward.stages.rend(); ++global) {
      backward.stages.push_back(global->reversed());
    }
    forward.number_exchanges(false);
    backward.number_exchanges(true);
    scale(forward.stages, job, Norm::forward);
    scale(backward.stages, job, Norm::backward);
    if (job.type == Job::Type::redistribution) {
      // The sender changes the memory order, since the workspace is aligned and the caller's array may not
      // be.
      forward.order = output.order;
      add_move(Operation::forward, std::move(forward), job.outputs);
      add_move(Operation::backward, std::move(backward), job.inputs);
    } else {
      add_transforms(std::move(forward), std::move(backward), route.spectral);
    }
    return std::move(schedule);
  }

 private:
  /// The spectrum is complete after stage `spectral` of `forward`.
  void add_transforms(StageSequence forward, StageSequence backward, std::size_t spectral) {
    const std::size_t last = forward.stages.size() - 1;
    const auto in_spectrum = [&](Slot slot, std::size_t after) {
      return OperatorSite{slot,      after,     job.output_element, job.output_shape,
                          job.kinds, job.modes, job.line_axis,      schedule.operator_layout.box()};
    };
    StageSequence apply = joined(forward, spectral, in_spectrum(at_turn, 0), backward, last - spectral);
    if (schedule.choice.rounds <= 1) {
      forward.sites.emplace_back(spectral,
                                 in_spectrum(on_storing, forward.stages[spectral].transforms.size()));
      backward.sites.emplace_back(last - spectral, in_spectrum(on_loading, 0));
    }
    add_transform(Operation::forward, forward);
    add_transform(Operation::backward, backward);
    if (schedule.choice.rounds > 0) return;
    schedule.program(Operation::apply) = program_of(apply);
    if (spectral == 0 && schedule.choice.guarded) {
      apply.stages.push_back(copy_after(apply.stages[0]));
      schedule.program(Operation::apply, Variant::guarded) = program_of(apply);
    }
    if (!schedule.choice.has_product) return;
    const OperatorSite in_field{at_turn, 0,  job.input_element,   job.input_shape, {},
                                {},      -1, schedule.input.box()};
    schedule.program(Operation::product) = program_of(joined(backward, last, in_field, forward, 0));
  }

  void add_transform(Operation operation, StageSequence sequence) {
    const GlobalStage& last = sequence.stages.back();
    const bool in_rounds = schedule.choice.rounds > 1 && sequence.stages.size() > 1 &&
                           last.before.shape() == last.after.shape() &&
                           last.element_before == last.element_after;
    schedule.program(operation) = in_rounds ? program_in_rounds(sequence) : program_of(sequence);
    if (sequence.stages.size() > 1) return;
    // A lone stage may overwrite its input only tile by tile; any other change of layout takes a detour.
    sequence.stages.push_back(copy_after(sequence.stages[0]));
    const bool alike = job.input_element == job.output_element && sequence.from.box == sequence.to.box &&
                       sequence.from.strides == sequence.to.strides &&
                       sequence.from.ghosts == sequence.to.ghosts;
    if (schedule.choice.rounds > 0) {
      schedule.program(operation).needs_separate_arrays = !alike;
      return;
    }
    sequence.skips_own = alike;
    Program detour = program_of(sequence);  // Even if unused: all ranks count exchanges alike.
    if (!alike) schedule.program(operation, Variant::in_place) = std::move(detour);
  }

  void add_move(Operation operation, StageSequence sequence, const Placements& targets) {
    if (sequence.stages.size() == 1) sequence.stages.push_back(sequence.stages[0]);
    if (schedule.choice.rounds > 0 || schedule.is_aggregated()) {
      schedule.program(operation) =
          schedule.choice.rounds > 0 ? program_in_rounds(sequence) : program_of(sequence);
      return;
    }
    Program program = schedule.program(operation, Variant::in_place) = program_of(sequence);
    const Exchange& exchange = schedule.exchanges[program.exchanges[0]];
    Stage& pack = program.stages[0];
    Stage& unpack = program.stages[1];
    const auto bypass = [](std::vector<Piece>& pieces, const Message& message,
                           const std::vector<Piece>& instead) {
      std::erase_if(pieces, [&](const Piece& piece) { return piece.buffer == message.buffer; });
      pieces.insert(pieces.end(), instead.begin(), instead.end());
    };

    // What stays on this rank goes from input to output in one copy.
    const Box kept = intersection(sequence.from.box, sequence.to.box);
    for (const Message& message : exchange.sends) {
      if (message.peer != rank) continue;
      bypass(pack.destinations, message, {});
      bypass(unpack.sources, message, arrays(schedule.input_buffer(0), sequence.from, kept));
    }
    schedule.program(operation) = program;

    if (job.fields > 1 || exchange.config.mapped.empty()) return;
    for (const Message& message : exchange.sends) {
      if (message.transport != exchange.config.mapped) continue;
      const Placement target = targets[message.peer];
      schedule.peer_outputs.emplace_back(message.peer, schedule.buffers);
      bypass(pack.destinations, message, arrays(schedule.buffers++, target, target.box));
    }
    for (const Message& message : exchange.receives) {
      if (message.transport == exchange.config.mapped) bypass(unpack.sources, message, {});
    }
    schedule.program(operation, Variant::direct) = std::move(program);
  }

  /// Stage `i`, reading what the exchange before it brought, and writing the output.
  Stage stage_at(const StageSequence& sequence, std::size_t i) const {
    const GlobalStage& global = sequence.stages[i];
    Stage stage{with_fields(global.before.box(rank)), order_with_fields(sequence.order),
                global.element_before, global.element_after};
    stage.transforms = global.transforms;
    stage.chunks = {stage.box};
    stage.fields = job.fields;
    stage.step = i;
    // A call may have fewer fields than the plan, and then sends a part of each chunk.
    if (job.type == Job::Type::fft) stage.uncut.set(job.axes());
    for (const auto& [place, site] : sequence.sites) {
      if (place != i) continue;
      stage.free_sites.push_back(site);
      if (site.line_axis >= 0) stage.uncut.set(site.line_axis);
    }
    stage.sources = i == 0 ? arrays(schedule.input_buffer(0), sequence.from, sequence.from.box)
                           : pieces_of(schedule.exchanges.back().receives);
    stage.destinations = arrays(schedule.output_buffer(0), sequence.to, sequence.to.box);
    return stage;
  }

  /// The first `count` stages, each with the exchange that follows it.
  Program beginning_of(const StageSequence& sequence, std::size_t count) {
    Program program;
    for (std::size_t i = 0; i < count; ++i) {
      Stage& stage = program.stages.emplace_back(stage_at(sequence, i));
      Exchange exchange = make_exchange(*this, task_after(sequence, i), stage);
      const bool turns = i > 0 && sequence.exchanges[i - 1].backward != sequence.exchanges[i].backward;
      if (turns && schedule.exchanges.back().config.mapped == exchange.config.mapped) {
        Exchange& previous = schedule.exchanges.back();
        borrow(exchange.sends, previous.receives, exchange.config);
        borrow(exchange.receives, previous.sends, exchange.config);
        previous.lends = true;
      }
      stage.destinations = pieces_of(add(std::move(exchange), program).sends);
    }
    return program;
  }

  Program program_of(const StageSequence& sequence) {
    const std::size_t last = sequence.stages.size() - 1;
    Program program = beginning_of(sequence, last);
    program.stages.push_back(stage_at(sequence, last));
    return program;
  }

  /// The last exchange runs in rounds through a small buffer, and each round is copied into the output. The
  /// last stage, which must keep the shape and the element, then works there.
  Program program_in_rounds(const StageSequence& sequence) {
    const std::size_t last = sequence.stages.size() - 1;
    Program program = beginning_of(sequence, last - 1);
    program.needs_separate_arrays = true;
    Stage whole = stage_at(sequence, last - 1);
    const auto finishes = share_out_axes(sequence.stages[last - 1], sequence.stages[last],
                                         schedule.choice.rounds, whole.transforms);
    ExchangeTask task = task_after(sequence, last - 1);
    task.config.side.reset();
    task.rounds = schedule.choice.rounds;
    task.skips_own = !schedule.is_aggregated();
    if (last > 1) schedule.exchanges.back().readers = 2 * task.rounds - 1;
    const Exchange pause{.config = {task.config.mapped, task.config.messages, 1},
                         .element_bytes = whole.element_out.bytes};
    for (; task.round < task.rounds; ++task.round) {
      if (task.round > 0) add(pause, program);
      Stage part = whole;
      part.box = chunk_of(whole.box, whole, task.round, task.rounds);
      part.chunks = {part.box};
      part.sources = clipped(whole.sources, part.box);
      const Box result = chunk_of(with_fields(task.from.box(rank)), whole, task.round, task.rounds);
      part.destinations = task.skips_own ? clipped(whole.destinations, result) : std::vector<Piece>();
      Exchange exchange = make_exchange(*this, task, part);
      std::ranges::copy(pieces_of(add(std::move(exchange), program).sends),
                        std::back_inserter(part.destinations));
      program.stages.push_back(std::move(part));
      program.stages.emplace_back(stage_at(sequence, last)).transforms.clear();
    }
    for (const std::vector<AxisTransform>& transforms : finishes) {
      add(pause, program);
      Stage& finish = program.stages.emplace_back(stage_at(sequence, last));
      finish.transforms = transforms;
      finish.sources = finish.destinations;
    }
    return program;
  }

  /// The exchange after a turn retraces the one before it, so its mapped messages stay where they are.
  /// `apply` and `product` then need no more mapped memory than a transform.
  static void borrow(std::vector<Message>& messages, const std::vector<Message>& opposite,
                     const ExchangeConfig& config) {
    for (std::size_t i = 0; i < messages.size(); ++i) {
      if (messages[i].transport == config.messages) continue;
      messages[i] = opposite[i];
      messages[i].borrowed = true;
    }
  }

  /// For the exchange that follows stage `i`.
  ExchangeTask task_after(const StageSequence& sequence, std::size_t i) const {
    const ExchangeConfig& config =
        schedule.choice.config(sequence.exchanges[i].backward, sequence.exchanges[i].number);
    Index order = sequence.order;
    if (config.side == Side::receiver && i == 0) order = sequence.from.order;
    if (config.side == Side::sender && i + 2 == sequence.stages.size()) order = sequence.to.order;
    return {sequence.stages[i].after, sequence.stages[i + 1].before, config, order_with_fields(order), i > 0,
            sequence.skips_own};
  }
};

}  // namespace

Schedule build(const Job& job, const Choice& choice, int rank) {
  Schedule schedule = job.type == Job::Type::halo  ? build_halo(job, choice, rank)
                      : job.type == Job::Type::sum ? build_sum(job, choice, rank)
                                                   : Builder(job, choice, rank).build();
  add_unpacked_programs(schedule);
  for (const Exchange& exchange : schedule.exchanges) {
    if (choice.pooled && exchange.config.paced)
      schedule.pools.emplace(exchange.config.messages, self_transport);
  }
  return schedule;
}

}  // namespace repencil::core
