// Carries the votes of ranks that all share memory, without MPI.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

namespace repencil::core {

/// Each rank posts its numbers in slots of its own, and reads those of all others.
class Board {
 public:
  static constexpr std::size_t most_numbers = 15;
  /// A rank must have read a vote before it posts the third after it. No vote ends before all ranks have
  /// posted it, so no slot is then written again before all have read it.
  static constexpr std::size_t slots = 4;
  /// The numbers, at first zeros, that it needs for each rank.
  static constexpr std::size_t size = slots * (most_numbers + 1);

  struct Ticket {
    std::int64_t vote = 0;
    std::size_t heard = 0;  ///< Ranks.
  };

  Board(std::vector<std::int64_t*> ranks, int own) : ranks_(std::move(ranks)), own_(own) {}

  Ticket post(std::span<const std::int64_t> numbers) {
    std::int64_t* const slot = slot_of(own_, ++votes_);
    std::ranges::copy(numbers, slot + 1);
    std::atomic_ref(*slot).store(votes_, std::memory_order_release);
    return {votes_};
  }

  /// Lowers `least` to what further ranks have posted. True once all have.
  bool read(Ticket& ticket, std::span<std::int64_t> least) const {
    for (; ticket.heard < ranks_.size(); ++ticket.heard) {
      std::int64_t* const slot = slot_of(ticket.heard, ticket.vote);
      if (std::atomic_ref(*slot).load(std::memory_order_acquire) != ticket.vote) return false;
      std::transform(least.begin(), least.end(), slot + 1, least.begin(), std::ranges::min);
    }
    return true;
  }

 private:
  /// It starts with the number of its vote.
  std::int64_t* slot_of(std::size_t rank, std::int64_t vote) const {
    return ranks_[rank] + vote % slots * (most_numbers + 1);
  }

  std::vector<std::int64_t*> ranks_;
  std::size_t own_;
  std::int64_t votes_ = 0;
};

}  // namespace repencil::core
