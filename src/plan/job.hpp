// A caller's problem, checked and completed, with the layouts of all ranks.
#pragma once

#include <repencil/problem.hpp>

#include <string>
#include <utility>
#include <vector>

#include "base/element.hpp"
#include "geometry/partition.hpp"
#include "plan/fold.hpp"
#include "plan/kinds.hpp"
#include "plan/placements.hpp"

namespace repencil::core {

inline constexpr int max_fields = 4096;

struct Job {
  enum class Type { redistribution, fft, halo, sum };

  Type type = Type::redistribution;
  Datatype input_element;
  Datatype output_element;
  Shape input_shape;
  Shape output_shape;
  int fields = 1;

  /// This rank's layouts, where the caller gave them.
  std::optional<Layout> input;
  std::optional<Layout> output;

  // Whoever knows the other ranks fills these in.
  Placements inputs;
  Placements outputs;
  std::shared_ptr<const NodeMap> nodes;
  /// The nodes that layouts are chosen for. Pretend nodes that a variable asks for must not change those.
  std::shared_ptr<const NodeMap> layout_nodes;
  int threads = 1;  ///< The most that a rank has.

  std::vector<Kind> kinds;  ///< For each axis; all `none` unless this is a transform.
  Norm norm = Norm::backward;
  Shape lengths;  ///< Of the transform; at least the field's.
  Shape modes;
  Index grid;  ///< As the caller gave it, with zeros where the library chooses.
  int line_axis = -1;
  AxisSet whole_axes;  ///< That no stage may cut.
  bool pencils = false;
  int only_axis = -1;  ///< That is transformed, if there is exactly one.
  bool scrambled_field = false;
  bool scrambled_spectrum = false;

  AxisSet summed_axes;

  AxisSet periodic;
  bool corners = true;

  int axes() const { return input_shape.size(); }
  int ranks() const { return nodes->ranks(); }
  /// The unscaled forward transform.
  AxisTransform transform_along(int axis) const {
    return {axis, kinds[axis], lengths[axis], modes[axis], lengths[axis] - input_shape[axis]};
  }
  /// The order of that end along `only_axis`, unless it is the natural one.
  std::optional<Fold> scrambling(Fold::End end) const;
  void set_nodes(NodeMap map) { nodes = layout_nodes = std::make_shared<NodeMap>(std::move(map)); }
};

/// Throws if this rank's arguments are faulty.
Job make_job(const Problem& problem);

/// Throws unless the output has that axis.
void check_output_axis(const Job& job, int axis);

/// The value of an argument that release 0.1 lacks, if it is left out. Keys of wisdom then lack it too.
inline constexpr const char* left_out = "left out";

/// What must be the same on all ranks, as names and values.
std::vector<std::pair<std::string, std::string>> arguments_of(const Job& job);

}  // namespace repencil::core
