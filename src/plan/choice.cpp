#include "plan/choice.hpp"

#include "base/text.hpp"

namespace repencil::core {
namespace {

std::string to_text(const std::vector<Way>& ways) {
  std::string text;
  for (const Way& way : ways) {
    if (!text.empty()) text += ',';
    text += way.mapped.empty() ? way.messages : way.mapped + '+' + way.messages;
    if (way.chunks != 0) text += fmt::format("/{}", way.chunks);
  }
  return text;
}

}  // namespace

std::string to_text(const Choice& choice) {
  return fmt::format("{}{}forward={} backward={} tile={}",
                     choice.grid.empty() ? "" : "grid=" + shape_text(choice.grid) + ' ',
                     choice.pencils ? "pencils " : "", to_text(choice.ways[0]), to_text(choice.ways[1]),
                     choice.tile_bytes);
}

}  // namespace repencil::core
