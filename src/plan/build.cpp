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

GlobalStage copy_after(const GlobalStage& global) { return copy_in(global.stored(), global.element_after); }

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
    schedule.choice = route.choice;
    schedule.choice.aggregate = aggregates(job, route);
    schedule.reason = route.reason;
    for (auto stage = route.stages.begin(); stage != route.stages.end(); ++stage) {
      // A copy between a line and its matrix is shown as the line.
      schedule.partitions.push_back(stage->transforms.empty() && stage->stores ? stage->stored()
                                                                               : stage->loaded());
      schedule.handovers.emplace_back(stage->stored(),
                                      stage + 1 == route.stages.end() ? stage->stored() : stage[1].loaded());
    }
    is_tight_ = route.stages.size() > 2 && route.stages[0].bytes() > 16 << 20;
    if (schedule.is_aggregated() || (route.stages.size() > 2 && can_pool_with_mapped(job, schedule.choice))) {
      const ExchangeConfig& config = schedule.choice.config(false, 0);
      schedule.pools = {{self_transport, config.mapped}, {config.messages, config.mapped}};
    }
    const auto layout_at = [&](const Partition& partition) {
      return Layout(partition.shape(), partition.box(rank), {.order = route.order});
    };
    schedule.operator_layout = layout_at(route.stages[route.spectral].stored());
    schedule.input = job.input.value_or(layout_at(route.stages[0].loaded()));
    schedule.output = job.output.value_or(schedule.operator_layout);

    if (job.type == Job::Type::redistribution) {
      auto [forward, backward] = directions_of(route);
      // The sender changes the memory order, since the workspace is aligned and the caller's array may not
      // be.
      forward.order = forward.to.order;
      add_move(Operation::forward, std::move(forward), job.outputs);
      add_move(Operation::backward, std::move(backward), job.inputs);
    } else {
      add_transforms(std::move(route));
    }
    return std::move(schedule);
  }

 private:
  OperatorSite site_in_spectrum(Slot slot, std::size_t after) const {
    return {slot,
            after,
            job.output_element,
            job.output_shape,
            job.kinds,
            job.modes,
            job.line_axis,
            schedule.operator_layout.box(),
            job.scrambling(Fold::End::spectrum)};
  }

  /// Forward and backward. If they are `open`, an operator can work on the spectrum of each.
  std::pair<StageSequence, StageSequence> directions_of(const Route& route, bool open = false) const {
    Placement input = Placement::of(schedule.input);
    Placement output = Placement::of(schedule.output);
    input.order = route.order;
    output.order = job.outputs.empty() ? route.order : job.outputs.order_or(natural_order(job.axes()));
    StageSequence forward{route.stages, input, output, route.order};
    StageSequence backward{{}, output, input, route.order};
    for (auto global = route.stages.rbegin(); global != route.stages.rend(); ++global)
      backward.stages.push_back(global->reversed());
    forward.number_exchanges(false);
    backward.number_exchanges(true);
    scale(forward.stages, job, Norm::forward);
    scale(backward.stages, job, Norm::backward);
    if (open) {
      const std::size_t transforms = route.stages[route.spectral].transforms.size();
      forward.sites.emplace_back(route.spectral, site_in_spectrum(on_storing, transforms));
      backward.sites.emplace_back(route.stages.size() - 1 - route.spectral, site_in_spectrum(on_loading, 0));
    }
    return {std::move(forward), std::move(backward)};
  }

  /// An operator works on lines, so at the end of a split line it gets a stage of its own.
  void add_transforms(Route route) {
    const int rounds = schedule.choice.rounds;
    const bool is_split = route.stages[route.spectral].stores.has_value();
    auto [forward, backward] = directions_of(route, rounds <= 1 && !is_split);
    add_transform(Operation::forward, forward);
    add_transform(Operation::backward, backward);
    if (rounds > 0) return;
    if (is_split) {
      const GlobalStage own = copy_after(route.stages[route.spectral++]);
      route.stages.insert(route.stages.begin() + static_cast<std::ptrdiff_t>(route.spectral), own);
      std::tie(forward, backward) = directions_of(route, true);
      schedule.program(Operation::forward, Variant::unfolded) = program_of(forward);
      schedule.program(Operation::backward, Variant::unfolded) = program_of(backward);
    }
    add_apply(route);
    if (!schedule.choice.has_product) return;
    if (route.stages[0].loads) {
      route.stages.insert(route.stages.begin(), copy_in(route.stages[0].loaded(), job.input_element));
      ++route.spectral;
      std::tie(forward, backward) = directions_of(route, true);
    }
    const OperatorSite in_field{at_turn,
                                0,
                                job.input_element,
                                job.input_shape,
                                {},
                                {},
                                -1,
                                schedule.input.box(),
                                job.scrambling(Fold::End::field)};
    schedule.program(Operation::product) =
        program_of(joined(backward, route.stages.size() - 1, in_field, forward, 0));
  }

  void add_apply(const Route& route) {
    const auto [forward, backward] = directions_of(route);
    StageSequence apply = joined(forward, route.spectral, site_in_spectrum(at_turn, 0), backward,
                                 route.stages.size() - 1 - route.spectral);
    schedule.program(Operation::apply) = program_of(apply);
    if (route.spectral > 0 || !schedule.choice.guarded) return;
    apply.stages.push_back(copy_after(apply.stages[0]));
    schedule.program(Operation::apply, Variant::guarded) = program_of(apply);
  }

  void add_transform(Operation operation, StageSequence sequence) {
    const GlobalStage& last = sequence.stages.back();
    const bool is_split =
        std::ranges::any_of(sequence.stages, [](auto& stage) { return stage.loads.has_value(); });
    const bool in_rounds = schedule.choice.rounds > 1 && sequence.stages.size() > 1 && !is_split &&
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
    Stage stage{with_fields(global.before.box(rank)), order_with_fields(global.order_or(sequence.order)),
                global.element_before, global.element_after};
    stage.transforms = global.transforms;
    stage.chunks = {stage.box};
    stage.fields = job.fields;
    stage.step = i;
    // A call may have fewer fields than the plan, and then sends a part of each chunk.
    if (job.type == Job::Type::fft) stage.uncut.set(global.before.shape().size());
    // The chunks of the matrix must be those of the line too.
    if (global.stores) stage.uncut.set(global.stores->fold.axis()).set(global.stores->fold.column_axis());
    for (const auto& [place, site] : sequence.sites) {
      if (place != i) continue;
      stage.free_sites.push_back(site);
      if (site.line_axis >= 0) stage.uncut.set(site.line_axis);
    }
    stage.sources = i == 0 ? arrays(schedule.input_buffer(0), sequence.from, sequence.from.box)
                           : pieces_of(schedule.exchanges.back().receives);
    if (global.loads) stage.sources = global.loads->fold.pieces_of(stage.sources, false);
    stage.destinations =
        destinations_of(global, arrays(schedule.output_buffer(0), sequence.to, sequence.to.box));
    return stage;
  }

  static std::vector<Piece> destinations_of(const GlobalStage& global, std::vector<Piece> pieces) {
    return global.stores ? global.stores->fold.pieces_of(pieces, true) : std::move(pieces);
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
      const std::vector<Message>& sends = add(std::move(exchange), program).sends;
      stage.destinations = destinations_of(sequence.stages[i], pieces_of(sends));
      const auto own = std::ranges::find(sends, self_transport, &Message::transport);
      if (own != sends.end()) stage.own_buffer = own->buffer;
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
    const GlobalStage& global = sequence.stages[i];
    ExchangeConfig config =
        schedule.choice.config(sequence.exchanges[i].backward, sequence.exchanges[i].number);
    const bool in_matrix = !global.order.empty() && !global.stores;
    if (in_matrix) config.side.reset();
    const Index mapped_order = in_matrix ? global.order : sequence.order;
    Index order = mapped_order;
    if (config.side == Side::receiver && i == 0) order = sequence.from.order;
    if (config.side == Side::sender && i + 2 == sequence.stages.size()) order = sequence.to.order;
    return {global.stored(),          sequence.stages[i + 1].loaded(), config,
            order_with_fields(order), order_with_fields(mapped_order), i > 0,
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
