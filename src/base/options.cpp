#include "base/options.hpp"

#include <algorithm>
#include <array>
#include <variant>

#include "base/error.hpp"
#include "base/text.hpp"

namespace repencil {
namespace core {
namespace {

template <class T>
using Member = std::optional<T> Options::*;

struct Setting {
  std::string_view name;
  std::variant<Member<std::string>, Member<bool>, Member<int>, Member<std::int64_t>> member;
  bool shared = true;     // Whether all ranks must pass the same.
  std::int64_t most = 0;  // Numbers lie between 1 and this.
};

constexpr std::array settings{
    Setting{"transport", &Options::transport},
    Setting{"threads", &Options::threads, false, 1024},
    Setting{"check", &Options::check},
    Setting{"chunks", &Options::chunks, true, 1024},
    Setting{"tile_bytes", &Options::tile_bytes, true, std::int64_t{1} << 60},
    Setting{"simd", &Options::simd, false},
    Setting{"ranks_per_node", &Options::ranks_per_node, true, 1 << 30},
};

constexpr std::array<std::string_view, 2> device_names{"cpu", "cuda"};

void assign(Options& options, const Setting& setting, std::string_view what, std::string_view text) {
  std::visit(
      [&]<class T>(Member<T> member) {
        if constexpr (std::is_same_v<T, std::string>) {
          options.*member = normalized(text);
        } else if constexpr (std::is_same_v<T, bool>) {
          options.*member = parse_switch(what, text);
        } else {
          const std::int64_t value = parse_integer(what, text);
          require(value >= 1 && value <= setting.most, "{} must lie between 1 and {}, not {}", what,
                  setting.most, value);
          options.*member = static_cast<T>(value);
        }
      },
      setting.member);
}

std::optional<std::string> text_of(const Options& options, const Setting& setting) {
  return std::visit(
      [&](auto member) -> std::optional<std::string> {
        if (!(options.*member)) return std::nullopt;
        return fmt::format("{}", *(options.*member));
      },
      setting.member);
}

}  // namespace

Options with_variables(Options options) {
  require(options.device == Device::cpu || options.device == Device::cuda, "the device is unknown");
  for (const Setting& setting : settings) {
    if (const auto given = text_of(options, setting)) {
      assign(options, setting, setting.name, *given);
    } else if (const auto text = variable(setting.name)) {
      assign(options, setting, variable_name(setting.name), *text);
    }
  }
  options.transport = options.transport.value_or("auto");
  options.threads = options.threads.value_or(1);
  options.check = options.check.value_or(true);
  return options;
}

std::vector<std::pair<std::string, std::string>> options_text(const Options& options, bool shared_only) {
  std::vector<std::pair<std::string, std::string>> texts;
  texts.emplace_back("device", device_names[static_cast<int>(options.device)]);
  for (const Setting& setting : settings) {
    if (setting.shared || !shared_only)
      texts.emplace_back(setting.name, text_of(options, setting).value_or("auto"));
  }
  return texts;
}

}  // namespace core

void Options::set(std::string_view name, std::string_view value) {
  std::array<std::string_view, core::settings.size() + 1> names;
  std::transform(core::settings.begin(), core::settings.end(), names.begin(),
                 [](auto& entry) { return entry.name; });
  names.back() = "device";
  const std::size_t found = core::parse_name("an option", name, names);
  if (found < core::settings.size()) return core::assign(*this, core::settings[found], names[found], value);
  device = static_cast<Device>(core::parse_name("device", value, core::device_names));
}

}  // namespace repencil
