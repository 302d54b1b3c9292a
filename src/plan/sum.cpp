// Plans sums over axes. Each rank sums its own cells. Ranks that then hold parts of the same sums add them up
// in teams, one exchange takes the sums to the ranks that want them, and those spread them in teams.
#include <algorithm>
#include <numeric>

#include "plan/assembler.hpp"
#include "plan/build.hpp"

namespace repencil::core {
namespace {

/// A rank sends and receives about so many messages in an exchange, and 8,192 ranks need four rounds.
constexpr std::int64_t largest_team = 16;
/// A team does not cut a box into smaller parts, whose messages would take no less time.
constexpr std::int64_t least_share_bytes = 4 << 10;

/// A rank, and the cells of the result that it holds on either side of an exchange.
struct Holder {
  int rank;
  Box before;
  Box after;
};

/// A rank and those that it exchanges with, in order of rank.
using Team = std::vector<Holder>;

/// Boxes of the result have all the input's axes, and the one index 0 along those that are summed.
class SumBuilder : Assembler {
 public:
  using Assembler::Assembler;

  Schedule build() {
    schedule.choice.aggregate.reset();
    schedule.choice.rounds = 0;
    schedule.input = *job.input;
    schedule.output = schedule.operator_layout = *job.output;
    order_ = job.inputs.order_or(natural_order(job.axes()));
    std::vector<Box> held;
    std::vector<Box> wanted;
    for (int peer = 0; peer < job.ranks(); ++peer) {
      held.push_back(projected(job.inputs.boxes().box(peer)));
      wanted.push_back(widened(job.outputs.boxes().box(peer)));
    }
    const Placement input = Placement::of(schedule.input);
    next_ = stage_on(input.box, arrays(schedule.input_buffer(0), input, input.box));
    next_.sums = true;

    for (const Team& team : share_out(held, 1)) add_exchange(team, true);
    // The sums are stored once, since the next stage may send each to several ranks.
    add_exchange({{rank, held[rank], held[rank]}}, false);
    const std::vector<Team> spreads = share_out(wanted, largest_team);
    Team all;
    std::int64_t cells = 0;
    for (int peer = 0; peer < job.ranks(); ++peer) {
      cells += held[peer].size();
      if (overlap(held[rank], wanted[peer]) || overlap(held[peer], wanted[rank]) || peer == rank)
        all.push_back({peer, held[peer], wanted[peer]});
    }
    // Boxes that overlap without being equal have found no team, and an empty axis leaves no boxes at all.
    add_exchange(all, cells != job.output_shape.product());
    for (auto spread = spreads.rbegin(); spread != spreads.rend(); ++spread) {
      Team team = *spread;
      for (Holder& holder : team) std::swap(holder.before, holder.after);
      add_exchange(team, false);
    }

    const Layout& layout = schedule.output;
    const Placement output{widened(layout.box()), nothing().lower, widened(layout.strides(), 0)};
    next_.destinations = arrays(schedule.output_buffer(0), output, output.box);
    for (Piece& piece : next_.destinations) piece.offset = layout.offset(layout.box().lower);
    program_.stages.push_back(std::move(next_));
    schedule.program(Operation::forward) = std::move(program_);
    return std::move(schedule);
  }

 private:
  Box nothing() const { return Box::whole(Index::filled(job.axes(), 0)); }

  Box projected(Box box) const {
    if (box.empty()) return nothing();
    for (int axis = 0; axis < job.axes(); ++axis) {
      if (job.summed_axes[axis]) std::tie(box.lower[axis], box.upper[axis]) = std::pair(0, 1);
    }
    return box;
  }

  /// A list of the output's, with `filler` for the axes that it lacks.
  Index widened(const Index& list, std::int64_t filler) const {
    Index result;
    for (int axis = 0, kept = 0; axis < job.axes(); ++axis)
      result.push_back(job.summed_axes[axis] ? filler : list[kept++]);
    return result;
  }
  Box widened(const Box& box) const {
    return box.empty() ? nothing() : Box{widened(box.lower, 0), widened(box.upper, 1)};
  }

  /// What each of `members` ranks gets of a box. The last may get nothing.
  Box share_of(const Box& box, std::int64_t member, std::int64_t members) const {
    const std::int64_t bytes = box.size() * job.fields * job.input_element.bytes;
    const std::int64_t parts = std::clamp<std::int64_t>(bytes / least_share_bytes, 1, members);
    // The slowest axis that is long enough, or else the longest.
    const auto* axis = std::max_element(order_.begin(), order_.end(), [&](auto a, auto b) {
      return std::min(box.extent(a), parts) < std::min(box.extent(b), parts);
    });
    return member < std::min(parts, box.extent(*axis)) ? slice(box, *axis, member, parts) : nothing();
  }

  /// Lets teams of ranks with equal boxes divide them, round after round, until at most `copies` ranks have
  /// the same. Gives this rank's team in each round.
  std::vector<Team> share_out(std::vector<Box>& boxes, std::int64_t copies) const {
    const auto precedes = [&](int a, int b) {
      const bool by_lower = boxes[a].lower != boxes[b].lower;
      return std::ranges::lexicographical_compare(by_lower ? boxes[a].lower : boxes[a].upper,
                                                  by_lower ? boxes[b].lower : boxes[b].upper);
    };
    std::vector<Team> rounds;
    for (;;) {
      std::vector<int> ranks(boxes.size());
      std::iota(ranks.begin(), ranks.end(), 0);
      std::erase_if(ranks, [&](int one) { return boxes[one].empty(); });
      std::ranges::stable_sort(ranks, precedes);
      Team own{{rank, boxes[rank], boxes[rank]}};
      bool divided = false;
      for (auto first = ranks.begin(); first != ranks.end();) {
        const auto last = std::upper_bound(first, ranks.end(), *first, precedes);
        if (last - first > copies) {
          divide({first, last}, boxes, own);
          divided = true;
        }
        first = last;
      }
      if (!divided) return rounds;
      rounds.push_back(std::move(own));
    }
  }

  /// Neighbouring ranks, which tend to share a node, form a team. All teams cut the box alike.
  void divide(std::span<const int> equals, std::vector<Box>& boxes, Team& own) const {
    const Box box = boxes[equals[0]];
    const std::int64_t count = std::ssize(equals);
    const std::int64_t teams = divide_up(count, largest_team);
    for (std::int64_t number = 0; number < teams; ++number) {
      Team team;
      for (std::int64_t i = count * number / teams; i < count * (number + 1) / teams; ++i) {
        boxes[equals[i]] = share_of(box, std::ssize(team), count / teams);
        team.push_back({equals[i], box, boxes[equals[i]]});
      }
      if (std::ranges::count(team, rank, &Holder::rank) > 0) own = std::move(team);
    }
  }

  Stage stage_on(const Box& box, std::vector<Piece> sources) const {
    return {.box = with_fields(box),
            .order = order_with_fields(order_),
            .element_in = job.input_element,
            .element_out = job.input_element,
            .sources = std::move(sources),
            .chunks = {with_fields(box)},
            .step = program_.stages.size()};
  }

  /// Ends the stage at hand with an exchange, and begins the one that copies or `adds` what arrives.
  void add_exchange(const Team& team, bool adds) {
    Exchange exchange{.config = schedule.choice.config(false, program_.stages.size()),
                      .order = next_.order,
                      .element_bytes = job.input_element.bytes};
    exchange.config.chunks = 1;
    exchange.config.side.reset();
    const Holder& own = *std::ranges::find(team, rank, &Holder::rank);
    const auto add_message = [&](std::vector<Message>& messages, int peer, const Box& box) {
      if (box.empty()) return;
      messages.push_back(
          message(peer, exchange.config, {{with_fields(box)}}, exchange.order, exchange.element_bytes));
    };
    for (const Holder& peer : team) {
      add_message(exchange.sends, peer.rank, intersection(own.before, peer.after));
      add_message(exchange.receives, peer.rank, intersection(peer.before, own.after));
    }
    const Exchange& added = add(std::move(exchange), program_);
    next_.destinations = pieces_of(added.sends);
    for (Piece& piece : next_.destinations) {
      for (int axis = 0; axis < job.axes(); ++axis) {
        if (!job.summed_axes[axis]) continue;
        piece.box.upper[axis] = next_.box.upper[axis];
        piece.strides[axis] = 0;
      }
    }
    program_.stages.push_back(std::move(next_));
    next_ = stage_on(own.after, pieces_of(added.receives));
    next_.add = next_.clears = adds;
  }

  Index order_;
  Stage next_;  // It still lacks its destinations.
  Program program_;
};

}  // namespace

Schedule build_sum(const Job& job, const Choice& choice, int rank) {
  return SumBuilder(job, choice, rank).build();
}

}  // namespace repencil::core
