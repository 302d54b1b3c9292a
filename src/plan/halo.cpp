// Plans halo exchanges: the same stages, with wanted boxes grown by the ghosts and shifted by the period.
#include <algorithm>

#include "plan/assembler.hpp"
#include "plan/build.hpp"

namespace repencil::core {
namespace {

/// Ghost cells, and the cells that they mirror.
struct Mirror {
  Box ghosts;
  Box owned;
};

/// Along one axis: [lower, upper) of the ghosted box mirrors the same range less `shift`.
struct Overlap {
  std::int64_t lower, upper, shift;
  bool outside;
};

/// Whether the ghosts of an axis wrap round the array more than once. The mirrors of all periods would
/// multiply over the axes, so only one period of such ghosts is exchanged on each side, and then repeated.
bool is_deep(const Job& job, const Placement& holder, int axis) {
  return job.corners && job.periodic[axis] && !holder.box.empty() &&
         holder.ghosts[axis] > job.input_shape[axis];
}

bool has_deep_axis(const Job& job, const Placement& holder) {
  const Index axes = natural_order(job.axes());
  return std::any_of(axes.begin(), axes.end(), [&](auto axis) { return is_deep(job, holder, axis); });
}

std::int64_t exchanged_ghosts(const Job& job, const Placement& holder, int axis) {
  return is_deep(job, holder, axis) ? job.input_shape[axis] : holder.ghosts[axis];
}

std::vector<Overlap> overlaps(const Job& job, const Placement& holder, const Box& owner, int axis) {
  const std::int64_t ghosts = exchanged_ghosts(job, holder, axis);
  const std::int64_t period = job.input_shape[axis];
  const std::int64_t images = job.periodic[axis] ? divide_up(ghosts, period) : 0;
  const std::int64_t lower = holder.box.lower[axis];
  const std::int64_t upper = holder.box.upper[axis];
  const std::array edges{lower - ghosts, lower, upper, upper + ghosts};
  std::vector<Overlap> result;
  for (int zone = 0; zone < 3; ++zone) {
    for (std::int64_t shift = -images * period; shift <= images * period; shift += period) {
      const Overlap overlap{std::max(edges[zone], owner.lower[axis] + shift),
                            std::min(edges[zone + 1], owner.upper[axis] + shift), shift, zone != 1};
      if (overlap.lower < overlap.upper) result.push_back(overlap);
    }
  }
  return result;
}

/// A quick test that rules out most ranks of a large job.
bool may_be_neighbours(const Job& job, const Box& a, const Box& b) {
  for (int axis = 0; axis < job.axes(); ++axis) {
    const std::int64_t gap = std::max(a.lower[axis], b.lower[axis]) - std::min(a.upper[axis], b.upper[axis]);
    const std::int64_t span = std::max(a.upper[axis], b.upper[axis]) - std::min(a.lower[axis], b.lower[axis]);
    const std::int64_t distance = job.periodic[axis] ? std::min(gap, job.input_shape[axis] - span) : gap;
    if (distance >= job.inputs.most_ghosts()[axis]) return false;
  }
  return true;
}

/// The ghosts of rank `holder` that mirror cells of rank `owner`, in an order that both agree on.
std::vector<Mirror> mirrors(const Job& job, int holder, int owner) {
  const Placement held = job.inputs[holder];
  const Box owned = job.inputs[owner].box;
  if (held.box.empty() || owned.empty()) return {};
  std::vector<std::vector<Overlap>> by_axis;
  Shape counts;
  for (int axis = 0; axis < job.axes(); ++axis) {
    by_axis.push_back(overlaps(job, held, owned, axis));
    if (by_axis.back().empty()) return {};
    counts.push_back(std::ssize(by_axis.back()));
  }
  std::vector<Mirror> result;
  const Box picks = Box::whole(counts);
  Index pick = picks.lower;
  do {
    Mirror mirror{picks, picks};
    int outside = 0;
    for (int axis = 0; axis < job.axes(); ++axis) {
      const Overlap& overlap = by_axis[axis][pick[axis]];
      mirror.ghosts.lower[axis] = overlap.lower;
      mirror.ghosts.upper[axis] = overlap.upper;
      mirror.owned.lower[axis] = overlap.lower - overlap.shift;
      mirror.owned.upper[axis] = overlap.upper - overlap.shift;
      outside += overlap.outside ? 1 : 0;
    }
    if (outside == 1 || (outside > 1 && job.corners)) result.push_back(mirror);
  } while (detail::next_cell(pick, picks, natural_order(job.axes()), job.axes()));
  return result;
}

/// The ghosts on one side of a deep axis. They repeat ghosts that the exchange or an earlier slab has served.
struct Slab {
  Box box;
  std::vector<Mirror> periods;
};

/// The first is the part that is exchanged, and has no periods.
std::vector<Slab> slabs_of(const Job& job, const Placement& holder) {
  Box served = holder.box;
  for (int axis = 0; axis < job.axes() && !holder.box.empty(); ++axis) {
    served.lower[axis] -= exchanged_ghosts(job, holder, axis);
    served.upper[axis] += exchanged_ghosts(job, holder, axis);
    if (job.periodic[axis]) continue;
    served.lower[axis] = std::max<std::int64_t>(served.lower[axis], 0);
    served.upper[axis] = std::min(served.upper[axis], job.input_shape[axis]);
  }
  std::vector<Slab> slabs{{served}};
  for (int axis = 0; axis < job.axes(); ++axis) {
    if (!is_deep(job, holder, axis)) continue;
    const std::int64_t period = job.input_shape[axis];
    const Box inner = served;
    served.lower[axis] = holder.box.lower[axis] - holder.ghosts[axis];
    served.upper[axis] = holder.box.upper[axis] + holder.ghosts[axis];
    for (const bool above : {false, true}) {
      Slab& slab = slabs.emplace_back(Slab{served});
      (above ? slab.box.lower : slab.box.upper)[axis] = (above ? inner.upper : inner.lower)[axis];
      const std::int64_t model = above ? inner.upper[axis] - period : inner.lower[axis];
      for (std::int64_t first = slab.box.lower[axis]; first < slab.box.upper[axis];) {
        Mirror& mirror = slab.periods.emplace_back(Mirror{inner, inner});
        const std::int64_t phase = ((first - model) % period + period) % period;
        const std::int64_t count = std::min(period - phase, slab.box.upper[axis] - first);
        mirror.ghosts.lower[axis] = first;
        mirror.ghosts.upper[axis] = first += count;
        mirror.owned.lower[axis] = model + phase;
        mirror.owned.upper[axis] = mirror.owned.lower[axis] + count;
      }
    }
  }
  return slabs;
}

/// One rank's program for filling the ghosts or, in `reverse`, for adding them into their owners.
class HaloBuilder {
 public:
  HaloBuilder(Assembler& parts, bool reverse)
      : parts_(parts),
        job_(parts.job),
        mine_(job_.inputs[parts.rank]),
        reverse_(reverse),
        held_(parts.schedule.input.ghosted_box()),
        slabs_(slabs_of(job_, mine_)),
        source_(parts.arrays(parts.schedule.input_buffer(0), mine_, held_)) {}

  Program build() {
    const Placement widest{job_.inputs.boxes().box(job_.inputs.boxes().balance.fullest),
                           job_.inputs.most_ghosts()};
    if (reverse_ && has_deep_axis(job_, widest)) fold_deep_ghosts();  // All ranks have the stages.

    Exchange exchange = new_exchange();
    for (int peer = 0; peer < job_.ranks(); ++peer) {
      if (peer == parts_.rank || !may_be_neighbours(job_, mine_.box, job_.inputs.boxes().box(peer))) continue;
      add_message(exchange, exchange.sends, peer, between(parts_.rank, peer), from());
      add_message(exchange, exchange.receives, peer, between(peer, parts_.rank), to());
    }
    add_stage(source_, pieces_of(exchange.sends), false);
    Stage& unpack = add_stage(pieces_of(exchange.receives),
                              parts_.arrays(parts_.schedule.output_buffer(0), mine_, held_), reverse_);
    parts_.add(std::move(exchange), program_);
    add_moves(unpack, between(parts_.rank, parts_.rank));
    if (reverse_ || slabs_.size() == 1) return std::move(program_);
    unpack.chunks.clear();  // They run one after another, so a slab may read the earlier ones.
    for (const Slab& slab : slabs_) {
      unpack.chunks.push_back(parts_.with_fields(slab.box));
      add_moves(unpack, slab.periods);
    }
    return std::move(program_);
  }

 private:
  using End = Box Mirror::*;

  End from() const { return reverse_ ? &Mirror::ghosts : &Mirror::owned; }
  End to() const { return reverse_ ? &Mirror::owned : &Mirror::ghosts; }
  std::vector<Mirror> between(int sender, int receiver) const {
    return reverse_ ? mirrors(job_, sender, receiver) : mirrors(job_, receiver, sender);
  }

  Exchange new_exchange() const {
    Exchange exchange;
    exchange.config = parts_.schedule.choice.config(reverse_, 0);
    exchange.config.chunks = 1;
    exchange.order = parts_.order_with_fields(job_.inputs.order_or(natural_order(job_.axes())));
    exchange.element_bytes = job_.input_element.bytes;
    return exchange;
  }

  void add_message(const Exchange& exchange, std::vector<Message>& messages, int peer,
                   const std::vector<Mirror>& found, End end) {
    std::vector<Box> boxes;
    boxes.reserve(found.size());
    for (const Mirror& mirror : found) boxes.push_back(parts_.with_fields(mirror.*end));
    if (boxes.empty()) return;
    messages.push_back(
        parts_.message(peer, exchange.config, {boxes}, exchange.order, exchange.element_bytes));
  }

  Stage& add_stage(std::vector<Piece> sources, std::vector<Piece> destinations, bool add) {
    const Box box = parts_.with_fields(held_);
    return program_.stages.emplace_back(Stage{.box = box,
                                              .order = new_exchange().order,
                                              .element_in = job_.input_element,
                                              .element_out = job_.input_element,
                                              .sources = std::move(sources),
                                              .destinations = std::move(destinations),
                                              .add = add,
                                              .chunks = {box},
                                              .step = program_.stages.size()});
  }

  /// Lets a stage take one end of each mirror from this rank's own cells, and put it at the other.
  void add_moves(Stage& stage, const std::vector<Mirror>& found) const {
    for (const Mirror& mirror : found) {
      for (const Piece& all : source_) {
        Piece piece = all.within(intersection(all.box, parts_.with_fields(mirror.*from())));
        std::copy_n((mirror.*to()).lower.begin(), job_.axes(), piece.box.lower.begin());
        std::copy_n((mirror.*to()).upper.begin(), job_.axes(), piece.box.upper.begin());
        stage.sources.push_back(piece);
      }
    }
  }

  /// Adds the slabs into the part that is exchanged, last slab first. The caller's ghosts must stay as they
  /// are, so this is done in a copy, which is the rank's message to itself and is the source from here on.
  void fold_deep_ghosts() {
    Exchange copy = new_exchange();
    if (slabs_.size() > 1) add_message(copy, copy.receives, parts_.rank, {{held_, held_}}, from());
    copy.sends = copy.receives;
    const std::vector<Piece> scratch = pieces_of(copy.receives);
    add_stage(source_, scratch, false);
    parts_.add(std::move(copy), program_).readers = 3;
    if (!scratch.empty()) source_ = scratch;
    Stage& fold = add_stage({}, scratch, true);
    for (auto slab = slabs_.rbegin(); slab != slabs_.rend(); ++slab) add_moves(fold, slab->periods);
    parts_.add(new_exchange(), program_);
  }

  Assembler& parts_;
  const Job& job_;
  Placement mine_;
  bool reverse_;
  Box held_;
  std::vector<Slab> slabs_;
  std::vector<Piece> source_;  // Where this rank's cells and ghosts are read.
  Program program_;
};

}  // namespace

Schedule build_halo(const Job& job, const Choice& choice, int rank) {
  Assembler parts(job, choice, rank);
  Schedule& schedule = parts.schedule;
  schedule.choice.aggregate.reset();
  schedule.choice.rounds = 0;
  schedule.input = schedule.output = schedule.operator_layout = *job.input;
  schedule.program(Operation::forward) = HaloBuilder(parts, false).build();
  if (can_be_added(job.input_element))
    schedule.program(Operation::backward) = HaloBuilder(parts, true).build();
  return std::move(schedule);
}

}  // namespace repencil::core
