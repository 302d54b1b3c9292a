// Makes an error on one rank the same error on all.
#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"

namespace repencil::core {

/// Set for good once NCCL has failed. Every vote passes it on to the other ranks, whose streams would
/// otherwise wait for this one for ever: see cuda/nccl.hpp.
inline std::atomic<bool> nccl_has_failed = false;

/// One vote that does not block: a small reduction, and a second one for the message if a rank has failed.
/// No rank learns the outcome before all have voted.
class Agreement {
 public:
  /// Numbers whose equality over the ranks is found on the way. They must not be INT64_MIN.
  using Tokens = std::array<std::int64_t, 2>;

  /// What a vote is for, unless it ends an `agree`. Each is deeper than any `agree`.
  enum Subject : int { plan_call = 1 << 30, collective_call, reproducible_call };

  /// `depth` is a `Subject`, or counts the calls of `agree` that this rank is in.
  void start(MPI_Comm comm, int depth, std::optional<Error> failure, const Tokens& tokens = {});
  bool test();

  /// Once `test` has returned true: the lowest failed rank's error, which names that rank unless all failed.
  const std::optional<Error>& failure() const { return failure_; }
  bool same(std::size_t token) const { return least_[2 + 2 * token] == -least_[3 + 2 * token]; }
  std::int64_t greatest_depth() const { return -least_[7]; }
  /// Whether the ranks voted on different subjects, which is a failure.
  bool parted() const;

 private:
  enum class Phase { done, voting, telling };

  void tell();

  MPI_Comm comm_ = MPI_COMM_NULL;
  MPI_Request request_ = MPI_REQUEST_NULL;
  Phase phase_ = Phase::done;
  std::optional<Error> failure_;
  // First failed rank, whether all failed, each token and the depth with its negative, and whether NCCL
  // works.
  std::array<std::int64_t, 9> least_{};
  std::array<char, 2048> message_{};  // The code, then the text.
};

/// The extent of one `agree`.
class JointScope {
 public:
  JointScope() { ++depth_; }
  JointScope(const JointScope&) = delete;
  ~JointScope() { parted_ = --depth_ > 0 && parted_; }

  /// Collective: the failure of any rank, once all have come to the end of this scope or left it.
  std::optional<Error> end(MPI_Comm comm, std::optional<Error> failure) const;

 private:
  static inline thread_local int depth_ = 0;
  /// Other ranks were in another call and have left it, so the scopes that are open end without a vote.
  static inline thread_local bool parted_ = false;
};

/// Collective: runs `work`, and returns on all ranks what it threw on any.
///
/// `work` may itself wait for other ranks, if each wait begins with a vote on `comm`, as do `agree`, a call
/// of a communicator with checks, and making a communicator. A rank that fails between them comes straight
/// here, and answers each of those votes with its error until the others have followed.
template <class Work>
std::optional<Error> attempt_jointly(MPI_Comm comm, Work&& work) {
  const JointScope scope;
  return scope.end(comm, attempt(work));
}

/// The same, but throws.
template <class Work>
void agree(MPI_Comm comm, Work&& work) {
  if (const std::optional<Error> failure = attempt_jointly(comm, work)) throw Error(*failure);
}

/// Collective: a vote that lets a call without one follow.
inline void agree(MPI_Comm comm) {
  agree(comm, [] {});
}

/// Collective: rank 0's text.
std::string first_text(MPI_Comm comm, std::string text);

/// Arguments by name, with their values as text.
using Arguments = std::vector<std::pair<std::string, std::string>>;

/// Collective: throws on all ranks, naming a rank, the argument and both values, unless all ranks pass the
/// same.
void require_same(MPI_Comm comm, const Arguments& arguments);

}  // namespace repencil::core
