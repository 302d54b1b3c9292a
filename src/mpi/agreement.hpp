// One vote of all ranks, which does not block: on errors, and on which call they are in.
#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "mpi/board.hpp"
#include "mpi/call.hpp"
#include "mpi/relay.hpp"

namespace repencil::core {

/// Set for good once NCCL has failed. Every vote passes it on to the other ranks, whose streams would
/// otherwise wait for this one for ever: see cuda/nccl.hpp.
inline std::atomic<bool> nccl_has_failed = false;

/// The least and the greatest of a number over the ranks.
struct Extremes {
  std::int64_t least = 0;
  std::int64_t greatest = 0;

  bool are_equal() const { return least == greatest; }
};

/// What one rank brings to a vote.
struct Ballot {
  /// The depth of a vote that ends no `agree`.
  static constexpr int innermost = 1 << 30;

  CallName call;
  std::optional<Error> failure;
  std::array<std::int64_t, 4> numbers{};  ///< Whose extremes are found on the way; not INT64_MIN.
  int depth = innermost;                  ///< Or how many calls of `agree` this rank is in.
  bool is_disputed = false;  ///< Whether this rank has taken part in the vote's relay, which failed.
};

/// A small reduction, and a second one for the text if something is wrong. Every vote has the same form, so
/// ranks that are in different calls still meet in it. No rank learns the outcome before all have voted.
///
/// The reduction is MPI's own, unless there is a board. It is left out if the communicator has a relay, and
/// that finds all ballots alike.
class Agreement {
 public:
  /// All votes on the communicator that could meet this one must use that board too.
  void use(Board* board) { board_ = board; }

  void start(MPI_Comm comm, Ballot ballot);
  bool test();
  /// Whether MPI may still write to this object.
  bool is_in_flight() const { return request_ != MPI_REQUEST_NULL || relay_.is_in_flight(); }

  // The rest holds once `test` has returned true.

  /// The lowest failed rank's error, which names that rank unless all failed; or that the calls differ.
  const std::optional<Error>& failure() const { return ballot_.failure; }
  bool calls_differ() const;
  /// If they do: two ranks, with their calls.
  std::string two_calls() const;
  Extremes number(std::size_t i) const { return {least_.numbers[2 * i], -least_.numbers[2 * i + 1]}; }
  std::int64_t greatest_depth() const { return -least_.negated_depth; }

 private:
  enum class Phase { done, reading, relaying, voting, telling };
  /// Each member is reduced to its minimum.
  struct Tally {
    std::int64_t failed_rank;
    std::int64_t has_failed;
    std::array<std::int64_t, 2> calls;  // The hash of the call's family, and its complement, above the rank.
    std::int64_t negated_depth;
    std::int64_t nccl_works;
    std::array<std::int64_t, 8> numbers;  // Each, and its negative.

    std::span<std::int64_t> all() {
      return {reinterpret_cast<std::int64_t*>(this), sizeof *this / sizeof(std::int64_t)};
    }
  };

  void count();
  bool has_arrived();
  std::array<int, 2> ranks_with_different_calls() const;
  void tell();

  MPI_Comm comm_ = MPI_COMM_NULL;
  MPI_Request request_ = MPI_REQUEST_NULL;
  Phase phase_ = Phase::done;
  Ballot ballot_;
  Tally least_{};
  std::array<char, 2048> message_;  // An error's code and text; or a call's name in each half.
  Board* board_ = nullptr;
  Board::Ticket ticket_;
  Relay relay_;
};

}  // namespace repencil::core
