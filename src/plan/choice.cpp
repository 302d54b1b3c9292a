#include "plan/choice.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace repencil::core {
namespace {

constexpr std::array<std::string_view, 2> side_names{"send", "receive"};

std::string to_text(const std::vector<ExchangeConfig>& configs) {
  std::string text;
  for (const ExchangeConfig& config : configs) {
    if (!text.empty()) text += ',';
    text += config.mapped.empty() ? config.messages : config.mapped + '+' + config.messages;
    if (config.side) text += fmt::format(":{}", side_names.at(static_cast<int>(*config.side)));
    if (config.chunks != 0) text += fmt::format("/{}", config.chunks);
  }
  return text;
}

/// Takes the last `mark`, and what follows it, off `text`.
std::optional<std::string_view> take_suffix(std::string_view& text, char mark) {
  const std::size_t at = text.rfind(mark);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view suffix = text.substr(at + 1);
  text = text.substr(0, at);
  return suffix;
}

std::int64_t parse_count(std::string_view what, std::string_view text, std::int64_t most) {
  const std::int64_t value = parse_integer(what, text);
  require(value >= 1 && value <= most, "{} must lie between 1 and {}, not {}", what, most, value);
  return value;
}

ExchangeConfig parse_config(std::string_view text) {
  ExchangeConfig config;
  if (const auto chunks = take_suffix(text, '/'))
    config.chunks = static_cast<int>(parse_count("chunks", *chunks, 1024));
  if (const auto side = take_suffix(text, ':'))
    config.side = static_cast<Side>(parse_name("the side", *side, side_names));
  const auto messages = take_suffix(text, '+');
  config.mapped = messages ? text : "";
  config.messages = messages.value_or(text);
  return config;
}

/// The parts of a choice. Spaces divide them, unless they stand beside a mark or inside a grid.
std::vector<std::string> parts_of(std::string_view text) {
  constexpr std::string_view marks = "=,+/:";
  std::vector<std::string> parts;
  for (const std::string_view word : split(text, " \t\r\n")) {
    const bool continues =
        !parts.empty() &&
        (marks.find(parts.back().back()) != marks.npos || marks.find(word[0]) != marks.npos ||
         (parts.back().starts_with("grid=") && (parts.back().back() == 'x' || word[0] == 'x')));
    (continues ? parts.back() : parts.emplace_back()) += word;
  }
  return parts;
}

}  // namespace

std::string to_text(const Choice& choice) {
  const NumberingScope as_parsed(Numbering::c);
  std::vector<std::string> parts;
  if (choice.by_nodes || !choice.grid.empty())
    parts.push_back("grid=" + (choice.by_nodes ? "nodes" : shape_text(choice.grid)));
  if (choice.pencils) parts.emplace_back("pencils");
  parts.push_back("forward=" + to_text(choice.configs[0]));
  parts.push_back("backward=" + to_text(choice.configs[1]));
  if (choice.aggregate) parts.emplace_back(*choice.aggregate ? "aggregate=on" : "aggregate=off");
  if (choice.rounds > 0) parts.push_back(fmt::format("rounds={}", choice.rounds));
  if (choice.tile_bytes > 0) parts.push_back(fmt::format("tile={}", choice.tile_bytes));
  if (!choice.engine.empty()) parts.push_back("engine=" + choice.engine);
  if (!choice.kernel.empty()) parts.push_back("kernel=" + choice.kernel);
  return fmt::format("{}", fmt::join(parts, " "));
}

Choice parse_choice(std::string_view text, Choice choice) {
  enum Part { forward, backward, grid, pencils, tile, engine, kernel, aggregate, rounds };
  static constexpr std::array<std::string_view, 9> names{
      "forward", "backward", "grid", "pencils", "tile", "engine", "kernel", "aggregate", "rounds"};
  for (const std::string_view word : parts_of(text)) {
    const std::string_view name = word.substr(0, word.find('='));
    const std::string_view value = word.substr(std::min(name.size() + 1, word.size()));
    const auto part = static_cast<Part>(parse_name("a part", name, names));
    if (part == pencils || part == aggregate) {
      const bool on = value.empty() || parse_switch(name, value);
      if (part == pencils) choice.pencils = on;
      if (part == aggregate) choice.aggregate = on;
      continue;
    }
    const std::vector<std::string_view> items = split(value, part == grid ? "x" : ",");
    require(!items.empty(), "{} has no value", name);
    if (part == forward || part == backward) {
      choice.configs[part].resize(items.size());
      std::transform(items.begin(), items.end(), choice.configs[part].begin(), parse_config);
    } else if (part == grid) {
      require(items.size() <= max_axes, "grid has more than {} axes", max_axes);
      choice.grid = {};
      choice.by_nodes = normalized(value) == "nodes";
      if (choice.by_nodes) continue;
      for (const std::string_view item : items) choice.grid.push_back(parse_count(name, item, 1 << 30));
    } else if (part == rounds) {
      choice.rounds = static_cast<int>(parse_count(name, value, most_rounds));
    } else if (part == tile) {
      choice.tile_bytes = parse_count(name, value, std::int64_t{1} << 60);
    } else {
      (part == engine ? choice.engine : choice.kernel) = value;
    }
  }
  return choice;
}

}  // namespace repencil::core
