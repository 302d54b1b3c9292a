#include "plan/schedule.hpp"

#include "base/text.hpp"
#include "geometry/box.hpp"

namespace repencil::core {

std::vector<Piece> clipped(const std::vector<Piece>& pieces, const Box& box) {
  std::vector<Piece> result;
  for (const Piece& piece : pieces) {
    if (overlap(piece.box, box)) result.push_back(piece.within(intersection(piece.box, box)));
  }
  return result;
}

std::vector<std::pair<Piece, Piece>> moves_of(const Stage& stage, std::size_t chunk) {
  std::vector<std::pair<Piece, Piece>> moves;
  for (const Piece& from : stage.sources) {
    const Box loaded = intersection(from.box, stage.chunks[chunk]);
    if (loaded.empty()) continue;
    for (const Piece& to : stage.destinations) {
      const Box common = intersection(loaded, to.box);
      if (!common.empty()) moves.emplace_back(from.within(common), to.within(common));
    }
  }
  return moves;
}

std::string work_of(const Stage& stage) {
  if (stage.only_moves()) return stage.sums ? "sum" : stage.add ? "add" : "copy";
  std::vector<std::string> steps;
  steps.reserve(stage.transforms.size() + stage.sites.size());
  for (const AxisTransform& transform : stage.transforms) {
    steps.push_back(fmt::format("{}{} {}{}", transform.inverse ? "i" : "", name(transform.kind),
                                transform.axis, transform.twiddles.axis >= 0 ? " with twiddles" : ""));
  }
  for (auto site = stage.sites.rbegin(); site != stage.sites.rend(); ++site)
    steps.emplace(steps.begin() + static_cast<std::ptrdiff_t>(site->after), "operator");
  return fmt::format("{}", fmt::join(steps, ", "));
}

std::map<std::string, bool> transports_of(const Schedule& schedule) {
  std::map<std::string, bool> names{{self_transport, true}};
  for (const Exchange& exchange : schedule.exchanges) {
    if (!exchange.config.mapped.empty()) names[exchange.config.mapped] = true;
    names[exchange.config.messages] = false;
  }
  return names;
}

}  // namespace repencil::core
