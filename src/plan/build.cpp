#include "plan/build.hpp"

#include <algorithm>
#include <cmath>

#include "plan/assembler.hpp"
#include "plan/route.hpp"

namespace repencil::core {
namespace {

/// Puts a direction's whole scale into its last transform.
void scale(std::vector<GlobalStage>& stages, const Job& job, Norm scaled) {
  long double factor = 1;
  for (int axis = 0; axis < job.axes(); ++axis)
    factor *= round_trip_factor(job.kinds[axis], job.input_shape[axis]);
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
  std::vector<GlobalStage> stages;
  Placement from;  ///< Both with the order that all ranks take for that end's.
  Placement to;
  Index order;
  std::size_t first_backward = 0;  ///< The stage from which it goes backward; past the end if it never does.
  bool applies = false;            ///< Whether the operator runs at that stage.
  std::size_t skipped = 0;         ///< How many exchanges of the backward direction it leaves out.
};

class Builder : Assembler {
 public:
  using Assembler::Assembler;

  Schedule build() {
    const Index order = common_order(job.inputs, job.axes());
    Route route = find_route(job, schedule.choice, order);
    schedule.choice.grid = route.grid;
    const auto layout_at = [&](const Partition& partition) {
      return Layout(partition.shape, partition.boxes[rank], {.order = order});
    };
    const Layout spectral = layout_at(route.stages[route.spectral].after);
    schedule.input = job.input.value_or(layout_at(route.stages[0].before));
    schedule.output = job.output.value_or(spectral);
    schedule.operator_layout = spectral;

    Placement input = Placement::of(schedule.input);
    Placement output = Placement::of(schedule.output);
    input.order = order;
    output.order = job.outputs.empty() ? order : common_order(job.outputs, job.axes());
    StageSequence forward{std::move(route.stages), input, output, order};
    StageSequence backward{{}, output, input, order};
    forward.first_backward = forward.stages.size() + 1;
    for (auto global = forward.stages.rbegin(); global != forward.stages.rend(); ++global) {
      backward.stages.push_back(global->reversed());
    }
    scale(forward.stages, job, Norm::forward);
    scale(backward.stages, job, Norm::backward);
    if (job.type == Job::Type::redistribution) {
      // The sender changes the memory order, since the workspace is aligned and the caller's array may not
      // be.
      forward.order = output.order;
      add_move(Operation::forward, std::move(forward), job.outputs);
      add_move(Operation::backward, std::move(backward), job.inputs);
    } else {
      StageSequence both = there_and_back(forward, backward, route.spectral);
      add_transform(Operation::forward, std::move(forward));
      add_transform(Operation::backward, std::move(backward));
      schedule.program(Operation::apply) = program_of(both);
    }
    return std::move(schedule);
  }

 private:
  StageSequence there_and_back(const StageSequence& forward, const StageSequence& backward,
                               std::size_t spectral) const {
    const auto skipped = static_cast<std::ptrdiff_t>(forward.stages.size() - 1 - spectral);
    StageSequence both{{forward.stages.begin(), forward.stages.end() - skipped},
                       forward.from,
                       forward.from,
                       forward.order,
                       spectral,
                       true,
                       static_cast<std::size_t>(skipped)};
    const auto back = backward.stages.begin() + skipped;
    GlobalStage& middle = both.stages.back();
    middle.after = back->after;
    middle.element_after = back->element_after;
    middle.transforms.insert(middle.transforms.end(), back->transforms.begin(), back->transforms.end());
    both.stages.insert(both.stages.end(), back + 1, backward.stages.end());
    // An operator that throws must find the output untouched.
    if (spectral == 0 && schedule.choice.guarded) both.stages.push_back(copy_after(both.stages[0]));
    return both;
  }

  void add_transform(Operation operation, StageSequence sequence) {
    schedule.program(operation) = program_of(sequence);
    if (sequence.stages.size() > 1) return;
    // A lone stage may overwrite its input only tile by tile; any other change of layout takes a detour.
    sequence.stages.push_back(copy_after(sequence.stages[0]));
    const bool alike = job.input_element == job.output_element && sequence.from.box == sequence.to.box &&
                       sequence.from.strides == sequence.to.strides &&
                       sequence.from.ghosts == sequence.to.ghosts;
    if (alike) sequence.stages[0].after.boxes[rank] = Box::whole(Index::filled(job.axes(), 0));
    Program detour = program_of(sequence);  // Even if unused: all ranks count exchanges alike.
    if (!alike) schedule.program(operation, Variant::in_place) = std::move(detour);
  }

  void add_move(Operation operation, StageSequence sequence, const std::vector<Placement>& targets) {
    if (sequence.stages.size() == 1) sequence.stages.push_back(sequence.stages[0]);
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
      const Placement& target = targets[message.peer];
      schedule.peer_outputs.emplace_back(message.peer, schedule.buffers);
      bypass(pack.destinations, message, arrays(schedule.buffers++, target, target.box));
    }
    for (const Message& message : exchange.receives) {
      if (message.transport == exchange.config.mapped) bypass(unpack.sources, message, {});
    }
    schedule.program(operation, Variant::direct) = std::move(program);
  }

  Program program_of(const StageSequence& sequence) {
    Program program;
    bool borrowed = false;
    for (std::size_t i = 0; i < sequence.stages.size(); ++i) {
      const GlobalStage& global = sequence.stages[i];
      Stage stage{with_fields(global.before.boxes[rank]), order_with_fields(sequence.order),
                  global.element_before, global.element_after};
      stage.transforms = global.transforms;
      stage.chunks = {stage.box};
      stage.fields = job.fields;
      if (sequence.applies && i == sequence.first_backward) stage.site = site_at(global);
      stage.sources = i == 0 ? arrays(schedule.input_buffer(0), sequence.from, sequence.from.box)
                             : pieces_of(schedule.exchanges.back().receives);
      if (i + 1 == sequence.stages.size()) {
        stage.destinations = arrays(schedule.output_buffer(0), sequence.to, sequence.to.box);
      } else {
        Exchange exchange = exchange_after(sequence, i, stage);
        for (Message& message : exchange.receives) {
          const bool mapped = is_mapped(message.peer, exchange.config);
          message.slot = static_cast<int>(mapped && borrowed ? i - 1 : i) % 2;
        }
        if (i > 0 && stage.site && schedule.exchanges.back().config.mapped == exchange.config.mapped) {
          const Exchange& previous = schedule.exchanges.back();
          borrow(exchange.sends, previous.receives, exchange.config);
          borrow(exchange.receives, previous.sends, exchange.config);
          borrowed = true;
        }
        program.exchanges.push_back(add(std::move(exchange)));
        stage.destinations = pieces_of(schedule.exchanges.back().sends);
      }
      program.stages.push_back(std::move(stage));
    }
    return program;
  }

  OperatorSite site_at(const GlobalStage& global) const {
    const Layout& layout = schedule.operator_layout;
    Piece multiplier{schedule.multiplier_buffer(), with_fields(layout.box()), 0, layout.strides()};
    if (job.fields > 1) multiplier.strides.push_back(0);
    return {global.transforms.size() / 2,
            job.output_element,
            job.output_shape,
            job.kinds,
            job.line_axis,
            multiplier};
  }

  /// The exchange after an operator retraces the one before it, so its mapped messages stay where they are.
  /// `apply` then needs no more mapped memory than a transform.
  static void borrow(std::vector<Message>& messages, const std::vector<Message>& opposite,
                     const ExchangeConfig& config) {
    for (std::size_t i = 0; i < messages.size(); ++i) {
      if (messages[i].transport == config.messages) continue;
      messages[i] = opposite[i];
      messages[i].borrowed = true;
    }
  }

  /// Cuts a sender's box along the slowest axis that its stage need not hold whole.
  std::vector<Box> chunks_of(const Box& box, const Stage& stage, int count) const {
    AxisSet whole;
    for (const AxisTransform& transform : stage.transforms) whole.set(transform.axis);
    if (stage.site) whole.set(job.axes()).set(job.line_axis < 0 ? job.axes() : job.line_axis);
    std::int64_t best = -1;
    for (const std::int64_t axis : stage.order) {
      if (whole[axis]) continue;
      if (best < 0 || (box.extent(best) < count && box.extent(axis) > box.extent(best))) best = axis;
    }
    std::vector<Box> chunks(count, Box::whole(Index::filled(box.axes(), 0)));
    chunks[0] = box;
    for (int chunk = 0; chunk < count && best >= 0; ++chunk) chunks[chunk] = slice(box, best, chunk, count);
    return chunks;
  }

  /// Enough chunks to overlap sending with computing, while each stays large enough for full bandwidth.
  int usual_chunks(const Partition& from, const Partition& to, std::int64_t element_bytes) const {
    constexpr std::int64_t least_bytes = 1 << 18;
    std::int64_t largest = 0;
    for (int peer = 1; peer < job.ranks(); ++peer) {
      largest = std::max(largest, intersection(from.boxes[0], to.boxes[peer]).size());
    }
    return static_cast<int>(
        std::clamp<std::int64_t>(largest * job.fields * element_bytes / least_bytes, 1, 16));
  }

  /// The exchange that follows stage `i`. If it has chunks, so has `stage`.
  Exchange exchange_after(const StageSequence& sequence, std::size_t i, Stage& stage) {
    const Partition& from = sequence.stages[i].after;
    const Partition& to = sequence.stages[i + 1].before;
    const std::int64_t bytes = stage.element_out.bytes;
    const bool backward = i >= sequence.first_backward;
    Exchange exchange;
    ExchangeConfig& config = exchange.config =
        schedule.choice.config(backward, backward ? i - sequence.first_backward + sequence.skipped : i);
    if (!config.takes_chunks) config.chunks = 1;
    if (config.chunks == 0) config.chunks = usual_chunks(from, to, bytes);
    exchange.element_bytes = bytes;
    exchange.order = stage.order;
    if (config.side == Side::receiver && i == 0) exchange.order = order_with_fields(sequence.from.order);
    if (config.side == Side::sender && i + 2 == sequence.stages.size())
      exchange.order = order_with_fields(sequence.to.order);

    const auto message_between = [&](int sender, int receiver, int peer) {
      const Box common = with_fields(intersection(from.boxes[sender], to.boxes[receiver]));
      const int count = is_mapped(peer, config) ? 1 : config.chunks;
      std::vector<std::vector<Box>> boxes;
      for (const Box& chunk : chunks_of(with_fields(from.boxes[sender]), stage, count)) {
        boxes.push_back({intersection(chunk, common)});
      }
      return message(peer, config, boxes, is_mapped(peer, config) ? stage.order : exchange.order, bytes);
    };
    bool chunked = false;
    for (int peer = 0; peer < job.ranks(); ++peer) {
      if (!intersection(from.boxes[rank], to.boxes[peer]).empty()) {
        exchange.sends.push_back(message_between(rank, peer, peer));
        stage.feeds_peers = stage.feeds_peers || (peer != rank && is_mapped(peer, config));
        chunked = chunked || !is_mapped(peer, config);
      }
      if (!intersection(from.boxes[peer], to.boxes[rank]).empty()) {
        exchange.receives.push_back(message_between(peer, rank, peer));
      }
    }
    if (chunked) stage.chunks = chunks_of(stage.box, stage, config.chunks);
    return exchange;
  }
};

}  // namespace

Schedule build(const Job& job, const Choice& choice, int rank) {
  Schedule schedule =
      job.type == Job::Type::halo ? build_halo(job, choice, rank) : Builder(job, choice, rank).build();
  add_unpacked_programs(schedule);
  return schedule;
}

}  // namespace repencil::core
