// Shared memory among the ranks of a node.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "transport/transport.hpp"

namespace repencil::core {

/// A zeroed block for each rank of the node, all mapped by all. It has no name once it is built, and the
/// destructor is local.
class SharedMemory {
 public:
  struct Request {
    std::int64_t bytes = 0;
    /// Makes it one block of `bytes` for the whole node, to which each rank gives an equal part.
    bool joined = false;
    std::span<const std::int64_t> header;  ///< Numbers that lie beside the block.
    double unchecked_bytes = 0;            ///< See Setup.
  };

  /// Collective, within an `agree`. A full /dev/shm is `out_of_memory`. Headers may be read at once, and
  /// blocks after the next vote.
  SharedMemory(const Setup& setup, const Request& request);

  /// Those of a rank on this node.
  std::byte* block(int rank) const { return joined_ ? bytes_of(joined_) : part_of(rank).block; }
  std::int64_t* header(int rank) const { return static_cast<std::int64_t*>(part_of(rank).mapping.get()); }
  /// The ranks on this node, ascending.
  const std::vector<int>& ranks() const { return ranks_; }

 private:
  struct Part {
    Memory mapping;
    std::byte* block = nullptr;
  };

  const Part& part_of(int rank) const;

  std::vector<int> ranks_;
  std::vector<Part> parts_;
  Memory joined_;
};

}  // namespace repencil::core
