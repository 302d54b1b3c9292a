// Which ranks share a node.
#pragma once

#include <span>
#include <vector>

namespace repencil::core {

/// Nodes are numbered in the order of their lowest ranks. The usual map, runs of equal length, holds no list.
class NodeMap {
 public:
  /// Each node has the next `per_node` ranks, or those that are left.
  NodeMap(int ranks, int per_node);
  /// Ranks with the same label, from 0 to ranks - 1, share a node.
  explicit NodeMap(std::span<const int> labels);

  /// Each node cut into nodes of `per_node` ranks.
  NodeMap divided(int per_node) const;

  int ranks() const { return ranks_; }
  int count() const { return count_; }
  int largest() const { return largest_; }

  int node_of(int rank) const { return nodes_.empty() ? rank / largest_ : nodes_[rank]; }
  /// How many ranks the nodes before this one have. `node` may be `count()`.
  int ranks_before(int node) const {
    if (!starts_.empty()) return starts_[node];
    return node == count_ ? ranks_ : node * largest_;
  }
  int size(int node) const { return ranks_before(node + 1) - ranks_before(node); }
  /// A node's ranks ascend with their places.
  int member(int node, int place) const {
    return members_.empty() ? ranks_before(node) + place : members_[starts_[node] + place];
  }
  int place_of(int rank) const;

 private:
  int ranks_;
  int count_ = 0;
  int largest_ = 0;
  std::vector<int> nodes_;    // By rank.
  std::vector<int> members_;  // Node after node.
  std::vector<int> starts_;
};

}  // namespace repencil::core
