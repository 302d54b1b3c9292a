// Reads any text as "CHOICE;NAME=VALUE;...", and plans a transform with that pinned choice and those options.
#include <repencil/report.hpp>

#include "base/text.hpp"
#include "fuzz.hpp"

namespace repencil::test {

void fuzz(std::string_view input) {
  Options options{.ranks_per_node = 2, .tune_grid = true};
  for (const std::string_view part : core::split(input, ";")) {
    const std::size_t sign = options.choice ? part.find('=') : part.npos;
    sign == part.npos ? options.set("choice", part)
                      : options.set(part.substr(0, sign), part.substr(sign + 1));
  }
  const FftProblem problem{Element::of<double>(), Element::of<std::complex<double>>(), Shape{6, 5, 4}};
  const auto choose = [&] { return preview(problem, 4, options).report.choice; };
  options.choice = choose();
  check(without_refusal(choose) == options.choice, "a choice that is printed pins the same plan");
}

}  // namespace repencil::test
