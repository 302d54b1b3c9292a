// The public collective call that a thread is in: its name, which every vote compares, and its time limit.
#pragma once

#include <mpi.h>

#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"

namespace repencil::core {

struct CallName {
  const char* name = nullptr;
  /// Calls of one family vote alike, and go on to compare their names with their other arguments.
  const char* family = name;
};

/// Those that the C interface starts under the same name.
inline constexpr const char* plan_creation = "plan creation";
inline constexpr const char* reproducible_call = "reproducible_sum, _dot or _norm";

struct CallState {
  CallName call;
  std::optional<double> timeout;
  std::optional<Error> fault;  ///< Found as the call began; it goes into the first vote.
  int depth = 0;               ///< How many calls of `agree` are open.
  /// Set once the ranks can no longer vote, because they are in different calls or one is missing.
  std::optional<Error> aborted;
};

CallState& call_state();

/// The call that this thread is in, or else `own`.
inline CallName current_call(CallName own) {
  return call_state().call.name != nullptr ? call_state().call : own;
}

/// The extent of a public collective call. One that the library makes within another counts as part of that.
class CallScope {
 public:
  /// Throws, on this rank alone, unless `comm` is usable. Without a `timeout`, that of `comm` holds.
  CallScope(MPI_Comm comm, const char* name, std::optional<double> timeout = std::nullopt);
  CallScope(const CallScope&) = delete;
  ~CallScope();

 private:
  bool outermost_;
};

/// The extent of a function of the caller's, whose own collective calls are no part of the library's.
class CallbackScope {
 public:
  CallbackScope();
  CallbackScope(const CallbackScope&) = delete;
  ~CallbackScope();

 private:
  CallState outer_;
  NumberingScope numbering_{Numbering::c};
};

}  // namespace repencil::core
