#include "plan/route_search.hpp"

#include <algorithm>
#include <cmath>

namespace repencil::core {
namespace {

/// Of the routes that have equally many axes left, only so many of the cheapest are followed further.
constexpr std::size_t most_followed = 24;
constexpr double clearly_cheaper = 0.95;

}  // namespace

RouteSearch::RouteSearch(const Job& job, const Index& order, std::shared_ptr<const NodeMap> nodes)
    : job_(job), order_(order), nodes_(std::move(nodes)), model_(job, order, *nodes_) {}

ScoredRoute RouteSearch::improved(const ScoredRoute& known, bool fixed_spectrum) {
  ScoredRoute start{PartialRoute(job_, order_)};
  start.route.enter(known.route.stages().front().before);
  if (start.route.is_complete()) return known;
  model_.add_stage(start.cost, start.route.stages()[0]);
  const Partition& spectrum = known.route.stages().back().after;
  return cheapest(start, fixed_spectrum ? std::optional(spectrum) : std::nullopt,
                  clearly_cheaper * known.cost.time)
      .value_or(known);
}

std::optional<ScoredRoute> RouteSearch::by_nodes() {
  return cheapest({PartialRoute(job_, order_)}, std::nullopt, INFINITY);
}

std::optional<ScoredRoute> RouteSearch::cheapest(const ScoredRoute& start,
                                                 const std::optional<Partition>& spectrum, double bound) {
  std::optional<ScoredRoute> best;
  std::vector<std::vector<ScoredRoute>> by_axes_left(start.route.axes_left() + 1);
  by_axes_left.back().push_back(start);
  for (std::size_t left = by_axes_left.size(); left-- > 0;) {
    std::vector<ScoredRoute>& paths = by_axes_left[left];
    std::ranges::stable_sort(paths, {}, [](const ScoredRoute& path) { return path.cost.time; });
    for (const ScoredRoute& path : std::span(paths).first(std::min(paths.size(), most_followed))) {
      for (const Step& step : steps_from(path, spectrum)) {
        ScoredRoute next{path.route, path.cost, step.rows};
        next.route.enter(step.partition);
        const bool complete = next.route.is_complete();
        if (complete ? spectrum && !spectrum->shares_cuts(step.partition) : next.route.axes_left() == left)
          continue;
        model_.add_stage(next.cost, next.route.stages().back());
        if (next.cost.time >= bound) continue;
        if (!path.route.stages().empty())
          model_.add_exchange(next.cost, path.route.stages().back(), step.partition);
        if (complete) model_.add_last_move(next.cost, next.route.stages().back());
        if (next.cost.time >= bound) continue;
        if (complete) {
          bound = next.cost.time;
          best = std::move(next);
        } else {
          by_axes_left[next.route.axes_left()].push_back(std::move(next));
        }
      }
    }
  }
  return best;
}

std::vector<RouteSearch::Step> RouteSearch::steps_from(const ScoredRoute& path,
                                                       const std::optional<Partition>& spectrum) {
  const PartialRoute& route = path.route;
  const bool begun = !route.stages().empty();
  std::vector<Step> steps;
  if (begun && (spectrum || !job_.outputs.empty())) {
    if (const auto last = route.as_last(spectrum ? *spectrum : job_.outputs.partition()))
      steps.push_back({*last});
  }
  const std::size_t left = route.axes_left();
  for (std::size_t count = std::min<std::size_t>(left, 1); count <= left; ++count) {
    if (count == left && spectrum) break;
    const AxisSet whole = route.wanted(count);
    if (begun && !path.rows) steps.push_back({route.making_whole(whole)});
    if (static_cast<int>(whole.count()) < job_.axes()) add_node_steps(path, whole, steps);
  }
  return steps;
}

void RouteSearch::add_node_steps(const ScoredRoute& path, AxisSet whole, std::vector<Step>& steps) {
  const Shape& shape = path.route.shape();
  const Key key{{shape.begin(), shape.end()}, whole.to_ulong()};
  const auto [entry, fresh] = rows_.try_emplace(key);
  if (fresh) entry->second = rows_of_nodes(shape, whole, order_, *nodes_);
  std::vector<Rows> candidates = entry->second;
  // As many rows as before keep the exchange within a row, or within a column.
  if (path.rows && path.rows->count < nodes_->count() && !candidates.empty()) {
    Rows alike = candidates.back();
    alike.count = path.rows->count;
    if (std::ranges::find(candidates, alike) == candidates.end()) candidates.push_back(alike);
  }
  for (const Rows& rows : candidates) {
    const auto [known, unseen] = partitions_.try_emplace({key, rows});
    if (unseen) known->second = Partition(node_cuts(shape, whole, order_, nodes_, rows));
    steps.push_back({known->second, rows});
  }
}

}  // namespace repencil::core
