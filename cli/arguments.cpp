// Turns the options that several commands share into the library's types.
#include "commands.hpp"
#include "workload/parse.hpp"

namespace repencil::cli {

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
  Scenario result = Scenario::parse(shape, kinds.value_or("fft"), precision);
  result.op = static_cast<Op>(parse_choice("--op", op, op_names));
  result.transform.grid = parsed_grid(result.shape.size());
  result.options = options();
  return result;
}

}  // namespace repencil::cli
