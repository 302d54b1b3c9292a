// Reads any text as the command's "SHAPE;KINDS;GRID;RANKS", and plans that transform.
#include "base/text.hpp"
#include "fuzz.hpp"
#include "workload/parse.hpp"

namespace repencil::test {

void fuzz(std::string_view input) {
  const std::vector<std::string_view> parts = core::split(input, ";");
  const auto part = [&](std::size_t i, std::string_view usual) {
    return i < parts.size() ? parts[i] : usual;
  };
  const Shape shape = cli::parse_shape(part(0, ""));
  check(without_refusal([&] { return cli::parse_shape(cli::shape_text(shape)); }) == shape,
        "a shape reads as it prints");

  Transform transform{.kinds = cli::parse_kinds(part(1, "fft"))};
  if (parts.size() > 2) transform.grid = cli::parse_index("--grid", parts[2], 0);
  const auto ranks = static_cast<int>(cli::parse_count("--ranks", part(3, "6"), 24));
  const Element complex = Element::of<std::complex<double>>();
  const bool real = std::count(transform.kinds.begin(), transform.kinds.end(), Kind::rfft) > 0;
  const Preview plan = preview({real ? Element::of<double>() : complex, complex, shape, transform}, ranks);
  std::int64_t cells = 0;
  for (const Box& box : plan.decompositions.at(0)) cells += box.size();
  check(cells == shape.product(), "the boxes of the first stage add up to the array");
}

}  // namespace repencil::test
