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

Job Arguments::job() const {
  const Shape extents = parse_shape(shape);
  return {.op = static_cast<Op>(parse_choice("--op", op, op_names)),
          .shape = extents,
          .transform = {.kinds = parse_kinds(kinds.value_or("fft")), .grid = parsed_grid(extents.size())},
          .single = parse_choice("--precision", precision, {"double", "single"}) == 1,
          .options = options()};
}

}  // namespace repencil::cli
