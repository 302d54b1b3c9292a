// The counters in shared memory by which the ranks of a node order their stores.
#pragma once

#include <cstdint>
#include <vector>

#include "mpi/board.hpp"

namespace repencil::core {

/// Counters only grow. A rank that has run stage t has stored that stage's results and is done with its
/// sources, so `stages` says both when a mapped buffer is ready and when it is free.
class NodeClock {
 public:
  enum Counter {
    stages,
    stored,  ///< Chunks that the rank has stored for sending.
    sent,    ///< Chunks that it has sent, and one more once it has received all.
  };
  /// The numbers that the board, and then the counters, take at the start of each rank's header.
  static constexpr std::size_t header_size = Board::size + 16;

  /// `headers` has those of the node's ranks, by place; `own` is this rank's place.
  NodeClock(std::vector<std::int64_t*> headers, int own);

  /// For votes among the ranks of the node.
  Board& board() { return board_; }

  /// Releases this rank's earlier stores.
  void publish(Counter counter, std::int64_t value);
  /// Whether the rank at that place has published at least `tick` stages. If so, acquires its stores.
  bool has_reached(int place, std::int64_t tick) const;
  /// The least on the node. It acquires the stores of all ranks.
  std::int64_t least(Counter counter) const;

 private:
  Board board_;
  std::vector<std::int64_t*> counters_;
  std::int64_t* own_;
};

}  // namespace repencil::core
