// Shared memory among the ranks of a node, and the counters by which they order their stores.
#pragma once

#include <repencil/communicator.hpp>

#include <cstdint>
#include <vector>

#include "device/executor.hpp"

namespace repencil::core {

/// A zeroed block for each rank of the node, all mapped by all. It has no name once it is built, and the
/// destructor is local.
class SharedMemory {
 public:
  /// Collective over `comm`, of which `node` is part. A full /dev/shm is `out_of_memory` on all ranks.
  SharedMemory(const Communicator& comm, const Communicator& node, std::int64_t bytes);

  /// The block of a rank of `comm` on this node.
  std::byte* block(int rank) const;
  /// The ranks of `comm` on this node, ascending.
  const std::vector<int>& ranks() const { return ranks_; }

 private:
  std::vector<int> ranks_;
  std::vector<Memory> blocks_;
};

/// How far each rank of a node has come. A rank that has run stage t has stored that stage's results and is
/// done with its sources, so this one counter says both when a mapped buffer is ready and when it is free.
class NodeClock {
 public:
  NodeClock(const Communicator& comm, const Communicator& node);

  /// Releases this rank's earlier stores.
  void publish(std::int64_t tick);
  /// Whether that rank has published at least `tick`. If so, acquires its stores.
  bool has_reached(int rank, std::int64_t tick) const;
  const std::vector<int>& ranks() const { return memory_.ranks(); }

 private:
  SharedMemory memory_;
  int rank_;
};

}  // namespace repencil::core
