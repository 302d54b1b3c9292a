#include "geometry/nodes.hpp"

#include <algorithm>
#include <numeric>

#include "geometry/box.hpp"

namespace repencil::core {

NodeMap::NodeMap(int ranks, int per_node)
    : ranks_(ranks),
      count_(static_cast<int>(divide_up(ranks, per_node))),
      largest_(std::min(ranks, per_node)) {}

NodeMap::NodeMap(std::span<const int> labels) : ranks_(static_cast<int>(labels.size())), starts_{0} {
  std::vector<int> numbers(ranks_, -1);
  nodes_.reserve(ranks_);
  for (const int label : labels) {
    if (numbers[label] < 0) {
      numbers[label] = count_++;
      starts_.push_back(0);
    }
    nodes_.push_back(numbers[label]);
    largest_ = std::max(largest_, ++starts_[numbers[label] + 1]);
  }
  bool regular = true;
  for (int rank = 0; rank < ranks_ && regular; ++rank) regular = nodes_[rank] == rank / largest_;
  if (regular) {
    *this = NodeMap(ranks_, largest_);
    return;
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::vector<int> next = starts_;
  members_.resize(ranks_);
  for (int rank = 0; rank < ranks_; ++rank) members_[next[nodes_[rank]]++] = rank;
}

NodeMap NodeMap::divided(int per_node) const {
  std::vector<int> labels(ranks_);
  for (int node = 0; node < count_; ++node) {
    for (int place = 0; place < size(node); ++place)
      labels[member(node, place)] = member(node, place - place % per_node);
  }
  return NodeMap(labels);
}

int NodeMap::place_of(int rank) const {
  if (members_.empty()) return rank % largest_;
  const auto first = members_.begin() + starts_[nodes_[rank]];
  return static_cast<int>(std::lower_bound(first, first + size(nodes_[rank]), rank) - first);
}

}  // namespace repencil::core
