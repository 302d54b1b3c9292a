// Plans halo exchanges: the same stages, with wanted boxes grown by the ghosts and shifted by the period.
#include <algorithm>

#include "plan/assembler.hpp"
#include "plan/build.hpp"

namespace repencil::core {
namespace {

/// Ghost cells, and the owned cells that they mirror.
struct Mirror {
  Box ghosts;
  Box owned;
};

/// Along one axis: [lower, upper) of the ghosted box mirrors the same range less `shift`.
struct Overlap {
  std::int64_t lower, upper, shift;
  bool outside;
};

std::vector<Overlap> overlaps(const Job& job, const Placement& holder, const Box& owner, int axis) {
  const std::int64_t ghosts = holder.ghosts[axis];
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

/// The ghosts of rank `holder` that mirror cells of rank `owner`, in an order that both agree on.
std::vector<Mirror> mirrors(const Job& job, int holder, int owner) {
  if (job.inputs[holder].box.empty() || job.inputs[owner].box.empty()) return {};
  std::vector<std::vector<Overlap>> by_axis;
  Shape counts;
  for (int axis = 0; axis < job.axes(); ++axis) {
    by_axis.push_back(overlaps(job, job.inputs[holder], job.inputs[owner].box, axis));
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

Program halo_program(Assembler& parts, bool reverse) {
  const Job& job = parts.job;
  const Placement& mine = job.inputs[parts.rank];
  const Box held = parts.schedule.input.ghosted_box();
  const Box Mirror::*source = reverse ? &Mirror::ghosts : &Mirror::owned;
  const Box Mirror::*target = reverse ? &Mirror::owned : &Mirror::ghosts;
  const auto between = [&](int sender, int receiver) {
    return reverse ? mirrors(job, sender, receiver) : mirrors(job, receiver, sender);
  };

  Stage pack{parts.with_fields(held), parts.order_with_fields(common_order(job.inputs, job.axes())),
             job.input_element, job.input_element};
  pack.chunks = {pack.box};
  Stage unpack = pack;
  unpack.add = reverse;
  Exchange exchange;
  exchange.config = parts.schedule.choice.config(reverse, 0);
  exchange.config.chunks = 1;
  exchange.order = pack.order;
  exchange.element_bytes = job.input_element.bytes;
  const auto list = [&](std::vector<Message>& messages, int peer, const std::vector<Mirror>& found,
                        auto side) {
    std::vector<Box> boxes;
    boxes.reserve(found.size());
    for (const Mirror& mirror : found) boxes.push_back(parts.with_fields(mirror.*side));
    if (boxes.empty()) return;
    messages.push_back(parts.message(peer, exchange.config, {boxes}, pack.order, job.input_element.bytes));
  };
  for (int peer = 0; peer < job.ranks(); ++peer) {
    if (peer == parts.rank) continue;
    list(exchange.sends, peer, between(parts.rank, peer), source);
    list(exchange.receives, peer, between(peer, parts.rank), target);
  }

  pack.sources = parts.arrays(parts.schedule.input_buffer(0), mine, held);
  pack.destinations = pieces_of(exchange.sends);
  unpack.sources = pieces_of(exchange.receives);
  unpack.destinations = parts.arrays(parts.schedule.output_buffer(0), mine, held);
  for (const Mirror& mirror : between(parts.rank, parts.rank)) {
    for (Piece piece : parts.arrays(parts.schedule.input_buffer(0), mine, mirror.*source)) {
      std::copy_n((mirror.*target).lower.begin(), job.axes(), piece.box.lower.begin());
      std::copy_n((mirror.*target).upper.begin(), job.axes(), piece.box.upper.begin());
      unpack.sources.push_back(piece);
    }
  }
  return {{pack, unpack}, {parts.add(std::move(exchange))}};
}

}  // namespace

Schedule build_halo(const Job& job, const Choice& choice, int rank) {
  Assembler parts(job, choice, rank);
  Schedule& schedule = parts.schedule;
  schedule.input = schedule.output = schedule.operator_layout = *job.input;
  schedule.program(Operation::forward) = halo_program(parts, false);
  if (job.input_element.scalar != Scalar::opaque)
    schedule.program(Operation::backward) = halo_program(parts, true);
  return std::move(schedule);
}

}  // namespace repencil::core
