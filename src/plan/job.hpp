// A caller's problem, checked and completed, with the layouts of all ranks.
#pragma once

#include <repencil/problem.hpp>

#include <string>
#include <utility>
#include <vector>

#include "base/element.hpp"
#include "geometry/partition.hpp"

namespace repencil::core {

/// One rank's layout as plain data, so that it can be gathered.
struct Placement {
  Box box;
  Index ghosts;
  Index strides;
  Index order;

  static Placement of(const Layout& layout) {
    return {layout.box(), layout.ghosts(), layout.strides(), layout.order()};
  }
};

struct Job {
  enum class Type { redistribution, fft, halo };

  Type type = Type::redistribution;
  Datatype input_element;
  Datatype output_element;
  Shape input_shape;
  Shape output_shape;
  int fields = 1;

  /// This rank's layouts, where the caller gave them.
  std::optional<Layout> input;
  std::optional<Layout> output;
  /// Those of all ranks, and the node of each rank. Whoever knows the other ranks fills these in.
  std::vector<Placement> inputs;
  std::vector<Placement> outputs;
  std::vector<int> nodes;

  std::vector<Kind> kinds;  ///< For each axis; all `none` unless this is a transform.
  Norm norm = Norm::backward;
  Shape modes;
  Index grid;  ///< As the caller gave it, with zeros where the library chooses.
  int line_axis = -1;

  AxisSet periodic;
  bool corners = true;

  int axes() const { return input_shape.size(); }
  int ranks() const { return static_cast<int>(nodes.size()); }
};

/// Throws if this rank's arguments are faulty.
Job make_job(const Problem& problem);

/// What must be the same on all ranks, as names and values.
std::vector<std::pair<std::string, std::string>> arguments_of(const Job& job);

/// The memory order of the first rank that owns cells. The workspace follows it on all ranks.
Index common_order(const std::vector<Placement>& placements, int axes);

Partition partition_of(const Shape& shape, const std::vector<Placement>& placements);

}  // namespace repencil::core
