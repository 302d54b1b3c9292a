#include "drawing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <sstream>

#include "workload/parse.hpp"

namespace repencil::cli {
namespace {

constexpr int panel_width = 300;
constexpr double edge = 170;  // Of the block's front, in pixels.
constexpr double depth = 60;

using Point = std::array<double, 3>;  // Each axis runs from 0 to 1.

std::string label(double x, double y, std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    safe += letter == '<' || letter == '&' ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return fmt::format("<text x='{}' y='{}'>{}</text>\n", x, y, safe);
}

/// The first axis runs down, the second to the right, and the third away from the viewer.
std::string project(const Point& point) {
  return fmt::format("{:.1f},{:.1f} ", 30 + edge * point[1] + depth * point[2],
                     140 + edge * point[0] - depth * point[2]);
}

/// Up to three axes. To get there, it leaves out first those that no box cuts, and then the last.
Index drawn_axes(const Decomposition& boxes, const Shape& shape) {
  Index axes;
  int spare = shape.size() - 3;
  for (int axis = 0; axis < shape.size() && axes.size() < 3; ++axis) {
    const auto cuts = [&](const Box& box) { return !box.empty() && box.lower[axis] > 0; };
    if (spare > 0 && std::ranges::none_of(boxes, cuts)) {
      --spare;
    } else {
      axes.push_back(axis);
    }
  }
  return axes;
}

/// The faces of a rank's box that lie on the top, the right side and the front of the block. With several
/// nodes, the colour is that of the node.
std::string faces(const Box& box, const Shape& shape, const Index& axes, std::size_t rank,
                  std::optional<int> node, double stroke) {
  Point ends[2] = {{0, 0, 0}, {1, 1, shape.size() > 2 ? 1.0 : 0.0}};
  for (int axis = 0; axis < shape.size(); ++axis) {
    const auto place = std::ranges::find(axes, axis) - axes.begin();
    if (place == axes.size() && box.lower[axis] > 0) return "";
    if (place == axes.size()) continue;
    ends[0][place] = static_cast<double>(box.lower[axis]) / static_cast<double>(shape[axis]);
    ends[1][place] = static_cast<double>(box.upper[axis]) / static_cast<double>(shape[axis]);
  }
  std::string text;
  for (int normal = shape.size() > 2 ? 0 : 2; normal < 3; ++normal) {
    const int side = normal == 1 ? 1 : 0;
    if (ends[side][normal] != side) continue;
    std::string corners;
    for (const int corner : {0, 1, 3, 2}) {
      Point point = ends[side];
      point[(normal + 1) % 3] = ends[corner % 2][(normal + 1) % 3];
      point[(normal + 2) % 3] = ends[corner / 2][(normal + 2) % 3];
      corners += project(point);
    }
    constexpr int lightness[] = {78, 55, 67};
    text += fmt::format(
        "<polygon points='{}' fill='hsl({},60%,{}%)' stroke='#222' stroke-width='{}'><title>rank "
        "{}{}</title></polygon>\n",
        corners, (210 + 137 * (node ? static_cast<std::size_t>(*node) : rank)) % 360, lightness[normal],
        stroke, rank, node ? fmt::format(", node {}", *node) : "");
  }
  return text;
}

std::string panel(const Decomposition& boxes, const Preview& plan) {
  Shape shape;
  for (const Box& box : boxes) {
    if (box.empty()) continue;
    if (shape.empty()) shape = box.upper;
    for (int axis = 0; axis < box.axes(); ++axis) shape[axis] = std::max(shape[axis], box.upper[axis]);
  }
  const Index axes = drawn_axes(boxes, shape);
  std::string text;
  for (std::size_t rank = 0; rank < boxes.size(); ++rank) {
    const std::optional<int> node = plan.report.nodes > 1 ? std::optional(plan.nodes[rank]) : std::nullopt;
    if (!boxes[rank].empty())
      text += faces(boxes[rank], shape, axes, rank, node, boxes.size() > 256 ? 0 : 0.6);
  }
  const Point places[] = {{0.5, -0.1, 0}, {1.1, 0.5, 0}, {1.1, 1.02, 0.5}};
  for (int place = 0; place < axes.size(); ++place) {
    text += fmt::format("<g transform='translate({})'>{}</g>", project(places[place]),
                        label(0, 0, std::to_string(axes[place])));
  }
  return text + label(30, 350, "shape " + shape_text(shape));
}

}  // namespace

std::string drawing(const std::string& title, const Preview& plan) {
  const std::size_t stages = plan.decompositions.size();
  std::string text = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='450' font-family='sans-serif' "
      "font-size='13'>\n"
      "<rect width='100%' height='100%' fill='white'/>\n{}",
      panel_width * std::max<std::size_t>(stages, 3), label(30, 24, title));
  for (std::size_t i = 0; i < stages; ++i) {
    text += fmt::format("<g transform='translate({},0)'>\n{}{}</g>\n", panel_width * i,
                        label(30, 60, fmt::format("stage {}: {}", i + 1, plan.report.stages[i].work)),
                        panel(plan.decompositions[i], plan));
  }
  text += label(
      30, 380,
      plan.report.nodes > 1 ? fmt::format("{} nodes, each in its own colour", plan.report.nodes) : "1 node");
  double y = 380;
  std::istringstream clauses(plan.report.route);
  for (std::string clause; std::getline(clauses, clause, ';');) text += label(30, y += 20, clause);
  return text + "</svg>\n";
}

}  // namespace repencil::cli
