#include "tune/candidates.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "geometry/grid.hpp"
#include "plan/route.hpp"
#include "run/devices.hpp"
#include "transport/registry.hpp"

namespace repencil::core {
namespace {

bool has_open_grid(const Job& job) { return job.type == Job::Type::fft && job.inputs.empty(); }

void check_layouts(const Choice& choice, const Job& job, const Options& options) {
  bool changes = choice.pencils;
  if (!choice.grid.empty()) {
    const Index order = natural_order(job.axes());
    // Where the usual field is cut by nodes or along a split line, the grid that it replaces is still
    // accepted.
    const PartialRoute usual(job, order);
    complete_grid(job.input_shape, choice.grid, job.ranks(), order);
    for (int axis = 0; axis < job.grid.size(); ++axis) {
      require(job.grid[axis] == 0 || job.grid[axis] == choice.grid[axis], "the program asks for grid {}",
              shape_text(job.grid));
    }
    for (int axis = 0; axis < job.axes(); ++axis)
      require(!job.whole_axes[axis] || choice.grid[axis] == 1, "it cuts one of the program's whole_axes");
    changes = changes || (choice.grid != usual.field_grid() && choice.grid != usual.grid_of_whole_lines());
  }
  if (choice.by_nodes) {
    require(job.grid.empty(), "the program asks for grid {}", shape_text(job.grid));
    changes = changes || !find_route(job, estimated_choice(options)).choice.by_nodes;
  }
  require(!changes || *options.tune_grid,
          "it changes the plan's layouts, which only a program that sets tune_grid allows");
}

std::vector<const TransportEntry*> allowed_transports(const Options& options) {
  std::vector<const TransportEntry*> allowed;
  const std::string names = options.tune_transports.value_or("auto");
  if (names == "auto") {
    for (const TransportEntry& entry : transports()) {
      if (!entry.binds_process && !attempt([&] { find_transport(entry.name, options.device); }))
        allowed.push_back(&entry);
    }
    return allowed;
  }
  for (const std::string_view name : split(names, ", "))
    allowed.push_back(&find_transport(name, options.device));
  require(!allowed.empty(), "tune_transports names no transport");
  return allowed;
}

/// Never empty.
std::vector<ExchangeConfig> configs_of(const Options& options) {
  std::vector<const TransportEntry*> allowed = allowed_transports(options);
  if (options.transport != "auto") allowed = {&find_transport(*options.transport, options.device)};
  std::vector<ExchangeConfig> configs;
  configs.reserve(allowed.size() + 1);
  for (const TransportEntry* entry : allowed) configs.push_back(config_for(entry->name, options.device));
  for (std::size_t i = 0; i < allowed.size(); ++i) {
    if (configs[i].side) configs.emplace_back(ExchangeConfig(configs[i])).side = Side::receiver;
  }
  // Each mapped transport beside each that carries messages; beside p2p only if no other is allowed.
  const bool has_carrier =
      std::any_of(allowed.begin(), allowed.end(), [](auto* entry) { return !entry->mapped; });
  std::vector<ExchangeConfig> all;
  for (const ExchangeConfig& near : configs) {
    if (near.mapped.empty() || !has_carrier) all.push_back(near);
    for (ExchangeConfig far : configs) {
      if (near.mapped.empty() || !far.mapped.empty()) continue;
      far.mapped = near.mapped;
      all.push_back(far);
    }
  }
  std::optional<Error> refusal;
  for (ExchangeConfig& config : all) config.chunks = config.takes_chunks ? options.chunks.value_or(0) : 0;
  std::erase_if(all, [&](const ExchangeConfig& config) {
    return (refusal = attempt([&] { check_config(config, options); })).has_value();
  });
  if (all.empty()) throw Error(*refusal);
  return all;
}

/// Slabs and pencils over the axes whose count the program leaves open.
std::vector<Index> grids_of(const Job& job, Effort effort) {
  Index fixed = job.grid.empty() ? Index::filled(job.axes(), 0) : job.grid;
  std::vector<int> open;
  std::int64_t ranks = job.ranks();
  for (int axis = 0; axis < std::min(job.axes(), fixed.size()); ++axis) {
    if (fixed[axis] < 1 && !job.whole_axes[axis]) open.push_back(axis);
    fixed[axis] = std::max<std::int64_t>(fixed[axis], 1);
    ranks /= fixed[axis];
  }
  if (open.size() > 2 && effort < Effort::exhaustive)
    open.pop_back();  // Cutting the fastest axis rarely pays.
  std::vector<Index> grids;
  for (const int few : open) {
    for (const int many : open) {
      std::vector<Index> found;  // From a slab to the squarest pencils.
      for (std::int64_t count = 1; few != many && count * count <= ranks; ++count) {
        Index grid = fixed;
        grid[few] = count;
        grid[many] = ranks / count;
        if (ranks % count == 0 && count <= job.input_shape[few] && grid[many] <= job.input_shape[many])
          found.push_back(grid);
      }
      if (effort == Effort::measure && found.size() > 2) found.erase(found.begin() + 1, found.end() - 1);
      grids.insert(grids.end(), found.begin(), found.end());
    }
  }
  return grids;
}

template <class T, class Set>
Dimension over(std::vector<T> values, Set set) {
  return [values = std::move(values), set](const Choice& choice) {
    std::vector<Choice> variants(values.size(), choice);
    for (std::size_t i = 0; i < values.size(); ++i) set(variants[i], values[i]);
    return variants;
  };
}

/// The names of the features that were found, with the default's left empty.
Dimension over(std::vector<Feature> features, std::string Choice::*member) {
  features.front().name.clear();
  std::erase_if(features, [](const Feature& feature) { return !feature.found; });
  return over(std::move(features),
              [member](Choice& choice, const Feature& feature) { choice.*member = feature.name; });
}

}  // namespace

Choice checked_choice(std::string_view text, const Job& job, const Options& options) {
  Choice choice = estimated_choice(options);
  const auto error = attempt([&] {
    choice = read_choice(text, choice);
    if (!has_open_grid(job)) choice.grid = {};
    choice.by_nodes = choice.by_nodes && has_open_grid(job);
    choice.pencils = choice.pencils && job.type == Job::Type::fft;
    for (const std::vector<ExchangeConfig>& configs : choice.configs) {
      for (const ExchangeConfig& config : configs) check_config(config, options);
    }
    if (!choice.engine.empty()) find_feature("engine", choice.engine, engines_of(options.device));
    if (!choice.kernel.empty()) find_feature("kernel", choice.kernel, kernel_shapes_of(options.device));
    check_layouts(choice, job, options);
  });
  if (error) fail(error->code(), "choice '{}' cannot be used: {}", text, error->what());
  return choice;
}

Choice untimed_choice(const Job& job, const Options& options) {
  if (options.tune_transports) allowed_transports(options);
  return options.choice ? checked_choice(*options.choice, job, options) : estimated_choice(options);
}

Choice first_candidate(const Options& options) {
  Choice choice = estimated_choice(options);
  const std::vector<ExchangeConfig> configs = configs_of(options);
  if (std::find(configs.begin(), configs.end(), choice.configs[0][0]) == configs.end())
    choice.configs = {{{configs[0]}, {configs[0]}}};
  return choice;
}

std::vector<Dimension> dimensions_of(const Job& job, const Options& options) {
  const bool transforms = job.type == Job::Type::fft;
  const bool brief = options.effort == Effort::measure;
  std::vector<Dimension> dimensions;
  if (transforms && *options.tune_grid) {
    std::vector<Index> grids =
        has_open_grid(job) && !job.pencils ? grids_of(job, *options.effort) : std::vector<Index>();
    if (has_open_grid(job) && job.grid.empty() && !job.pencils && job.layout_nodes->count() > 1)
      grids.emplace_back();
    if (!grids.empty()) {
      dimensions.push_back(over(grids, [](Choice& choice, const Index& grid) {
        choice.grid = grid;
        choice.by_nodes = grid.empty();
      }));
    }
    dimensions.push_back(
        over(std::vector{false, true}, [](Choice& choice, bool pencils) { choice.pencils = pencils; }));
  }
  dimensions.push_back(over(configs_of(options), [](Choice& choice, const ExchangeConfig& config) {
    choice.configs = {{{config}, {config}}};
  }));
  if ((transforms || job.type == Job::Type::redistribution) && job.nodes->count() > 1 &&
      job.nodes->largest() > 1)
    dimensions.push_back(
        over(std::vector{true, false}, [](Choice& choice, bool on) { choice.aggregate = on; }));
  if (!options.chunks) {
    dimensions.push_back(over(brief ? std::vector{4, 1, 64} : std::vector{1, 2, 4, 8, 16, 32, 64, 128},
                              [](Choice& choice, int chunks) {
                                for (std::vector<ExchangeConfig>& configs : choice.configs) {
                                  for (ExchangeConfig& config : configs)
                                    config.chunks = config.takes_chunks ? chunks : 0;
                                }
                              }));
  }
  if (!transforms) return dimensions;
  if (!options.tile_bytes) {
    dimensions.push_back(over(std::vector<std::int64_t>{1 << 25, 1 << 23, 1 << 21, 1 << 19, 1 << 17},
                              [](Choice& choice, std::int64_t bytes) { choice.tile_bytes = bytes; }));
  }
  if (!options.engine) dimensions.push_back(over(engines_of(options.device), &Choice::engine));
  dimensions.push_back(over(kernel_shapes_of(options.device), &Choice::kernel));
  return dimensions;
}

Dimension exchange_dimension(const Options& options, std::size_t exchange, std::size_t exchanges) {
  return over(configs_of(options), [=](Choice& choice, const ExchangeConfig& config) {
    for (std::vector<ExchangeConfig>& configs : choice.configs)
      configs.resize(exchanges, ExchangeConfig(configs.back()));
    choice.configs[0][exchange] = choice.configs[1][exchanges - 1 - exchange] = config;
  });
}

}  // namespace repencil::core
