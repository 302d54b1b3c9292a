// Makes an error on one rank the same error on all.
#pragma once

#include <mpi.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"

namespace repencil::core {

/// One vote that does not block: a small reduction, and a second one for the message if a rank has failed.
/// No rank learns the outcome before all have voted.
class Agreement {
 public:
  /// Numbers whose equality over the ranks is found on the way. They must not be INT64_MIN.
  using Tokens = std::array<std::int64_t, 2>;

  void start(MPI_Comm comm, std::optional<Error> failure, const Tokens& tokens = {});
  bool test();

  /// Once `test` has returned true: the lowest failed rank's error, which names that rank unless all failed.
  const std::optional<Error>& failure() const { return failure_; }
  bool same(std::size_t token) const { return least_[2 + 2 * token] == -least_[3 + 2 * token]; }

 private:
  enum class Phase { done, voting, telling };

  void tell();

  MPI_Comm comm_ = MPI_COMM_NULL;
  MPI_Request request_ = MPI_REQUEST_NULL;
  Phase phase_ = Phase::done;
  std::optional<Error> failure_;
  std::array<std::int64_t, 6>
      least_{};  // First failed rank, whether all failed, then each token and its negative.
  std::array<char, 2048> message_{};  // The code, then the text.
};

/// Collective: throws on all ranks if any has a failure.
void agree_on(MPI_Comm comm, std::optional<Error> failure);

/// Collective: runs `work`, which must not wait for other ranks, and throws on all ranks if it threw on any.
template <class Work>
void agree(MPI_Comm comm, Work&& work) {
  agree_on(comm, attempt(work));
}

/// Arguments by name, with their values as text.
using Arguments = std::vector<std::pair<std::string, std::string>>;

/// Collective: throws on all ranks, naming a rank, the argument and both values, unless all ranks pass the
/// same.
void require_same(MPI_Comm comm, const Arguments& arguments);

}  // namespace repencil::core
