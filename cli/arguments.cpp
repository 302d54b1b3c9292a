// Turns the options that several commands share into the library's types.
#include "commands.hpp"
#include "workload/loops.hpp"
#include "workload/parse.hpp"

namespace repencil::cli {
namespace {

/// Empty if the option was not given.
Shape parse_like(const Shape& shape, const char* option, const std::optional<std::string>& text) {
  if (!text) return {};
  const Shape result = parse_shape(*text, option);
  if (result.size() != shape.size())
    refuse("{} {} has {} entries, but --shape has {}", option, *text, result.size(), shape.size());
  return result;
}

}  // namespace

Options Arguments::options() const {
  Options result{.device =
                     parse_choice("--device", device, {"cpu", "cuda"}) == 0 ? Device::cpu : Device::cuda};
  for (const auto& [name, value] : settings) result.set(name, value);
  // The command relies on no layout, so a pinned choice may bring its grid.
  if (result.choice) result.tune_grid = result.tune_grid.value_or(true);
  if (result.device == Device::cuda) select_gpu();
  return result;
}

Index Arguments::parsed_grid(int axis_count) const {
  if (!grid) return {};
  const Index result = parse_index("--grid", *grid, 0);
  if (result.size() != axis_count) {
    refuse("--grid {} has {} entries, but the array has {} axes", *grid, result.size(), axis_count);
  }
  return result;
}

Scenario Arguments::scenario() const {
  const auto chosen = static_cast<Op>(parse_choice("--op", op, op_names));
  const auto require = [&](bool allowed, bool given, const char* option) {
    if (given && !allowed) refuse("--op {} takes no {}", op_names[static_cast<int>(chosen)], option);
  };
  require(is_transform(chosen), modes.has_value(), "--modes");
  require(is_transform(chosen), line_axis.has_value(), "--line-axis");
  require(is_transform(chosen), pencils, "--pencils");
  require(chosen == Op::fft, lengths.has_value(), "--lengths");
  require(chosen == Op::fft, scrambled_field, "--scrambled-field");
  require(chosen == Op::fft, scrambled_spectrum, "--scrambled-spectrum");

  const bool real = chosen == Op::product || chosen == Op::convolve;
  Scenario result = Scenario::parse(shape, kinds.value_or(real ? "rfft" : "fft"), precision);
  result.op = chosen;
  Transform& transform = result.transform;
  transform.grid = parsed_grid(result.shape.size());
  transform.modes = parse_like(result.shape, "--modes", modes);
  transform.lengths = parse_like(result.shape, "--lengths", lengths);
  transform.pencils = pencils;
  transform.scrambled_field = scrambled_field;
  transform.scrambled_spectrum = scrambled_spectrum;
  if (line_axis) transform.line_axis = parse_axis("--line-axis", *line_axis, result.shape.size());
  transform.fields = chosen == Op::product ? cross_inputs : 1;
  if (fields) transform.fields = static_cast<int>(parse_count("--fields", *fields, 4096));
  if (chosen == Op::product && transform.fields != cross_inputs)
    refuse("--fields is {}, but --op product takes {}: the components of two vectors", transform.fields,
           cross_inputs);
  result.options = options();
  return result;
}

}  // namespace repencil::cli
