// What each way of cutting an array among ranks must answer. Partition is the face of them all.
#pragma once

#include <memory>
#include <vector>

#include "geometry/box.hpp"
#include "geometry/nodes.hpp"

namespace repencil::core {

struct Balance {
  int fullest = 0;    ///< A rank with the largest box.
  bool idle = false;  ///< Whether some rank owns nothing.
};

class Cuts {
 public:
  virtual ~Cuts() = default;

  virtual Box box(int rank) const = 0;
  /// What a rank owns of that box, if it is not all of it.
  virtual std::vector<Box> parts(int rank) const { return {box(rank)}; }
  /// Adds the ranks whose boxes meet `region`, in any order.
  virtual void find(const Box& region, std::vector<int>& ranks) const = 0;
  /// Partition::regrouped, if there is a formula for it. `extents` are those that the array has now.
  virtual std::shared_ptr<const Cuts> regrouped(const Shape& /*extents*/, int /*joined*/, int /*cut*/) const {
    return nullptr;
  }

  /// The nodes that each own one box, if the cuts were made for such a map.
  virtual const NodeMap* nodes() const { return nullptr; }
  virtual Box node_box(int /*node*/) const { return {}; }
  virtual void find_nodes(const Box& /*region*/, std::vector<int>& /*nodes*/) const {}

  Shape shape;
  int ranks = 0;
  AxisSet whole;  ///< Axes that no box cuts.
  Balance balance;
};

}  // namespace repencil::core
