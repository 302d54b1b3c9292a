// What the ranks of a plan agree on in each of its calls, and how long they wait for each other.
#pragma once

#include <cstdint>
#include <optional>

#include "mpi/agreement.hpp"
#include "mpi/neighbour_vote.hpp"
#include "mpi/time_limit.hpp"

namespace repencil::core {

/// What a rank says of its call. The outcome of a vote has the same form.
struct CallVote {
  std::optional<Error> failure;  ///< Of any rank.
  std::int64_t mapped_output =
      0;                 ///< See Transport::expose; 0 in the outcome unless all ranks have the same.
  bool awaited = false;  ///< On all ranks.
  bool operator_can_throw = false;  ///< On any.
  std::int64_t signature = 0;       ///< Of the call's fields and operators, which must be the same on all.
};

/// After it has thrown, it and its communicator must be neither used nor freed.
class CallAgreement {
 public:
  CallAgreement(MPI_Comm comm, std::optional<double> timeout) : comm_(comm), limit_(comm, timeout) {}

  /// From now on only these ranks are heard, and an outcome has nothing but the failure.
  void limit_to(std::vector<int> neighbours, int tag) {
    neighbours_.emplace(comm_, tag, std::move(neighbours));
  }

  /// As Agreement's.
  void use(Board* board) { agreement_.use(board); }

  void start(CallName call, const CallVote& own);
  bool is_pending() const { return pending_; }
  /// Gives the outcome of the pending vote, once. Throws `misuse` if the ranks are in different calls.
  std::optional<CallVote> test();

  /// One poll of a wait, for a vote or for data; another number starts the clock anew. Throws `timed_out`.
  void poll_deadline(std::int64_t wait) { limit_.poll(wait); }

 private:
  MPI_Comm comm_;
  TimeLimit limit_;
  Agreement agreement_;
  std::optional<NeighbourVote> neighbours_;
  bool pending_ = false;
};

}  // namespace repencil::core
