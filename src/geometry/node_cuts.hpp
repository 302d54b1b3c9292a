// Cuts an array in two levels: into a box for each node, and each of those among the node's ranks.
#pragma once

#include "geometry/cuts.hpp"

namespace repencil::core {

/// Deals its owners out to rows, cuts one axis among the rows, and then each row along another. Every part is
/// in proportion to its ranks, so any number of owners balances, also a prime one.
struct Rows {
  int count = 1;
  int first_axis = 0;
  int second_axis = 0;

  auto operator<=>(const Rows&) const = default;
};

/// The ways worth trying to cut `shape` among nodes while the axes in `whole` stay uncut: slabs, and for each
/// doubling of the nodes in a row the best balanced pencils. At least one axis must be left to cut.
std::vector<Rows> rows_of_nodes(const Shape& shape, AxisSet whole, const Index& order, const NodeMap& nodes);

/// Each node's box is cut among its ranks in the way that balances best.
std::shared_ptr<const Cuts> node_cuts(const Shape& shape, AxisSet whole, const Index& order,
                                      std::shared_ptr<const NodeMap> nodes, const Rows& rows);

}  // namespace repencil::core
