// A vote in which a rank hears only its neighbours, so that its cost does not grow with the job.
#pragma once

#include <mpi.h>

#include <array>
#include <optional>
#include <vector>

#include "mpi/call.hpp"

namespace repencil::core {

class NeighbourVote {
 public:
  /// `neighbours` ascend, and each of them must name this rank in turn.
  NeighbourVote(MPI_Comm comm, int tag, std::vector<int> neighbours);

  void start(CallName call, const std::optional<Error>& failure);
  /// Throws `misuse` if a neighbour is in another call.
  bool test();
  /// Once `test` has returned true: this rank's error, or else that of its lowest neighbour with one.
  const std::optional<Error>& failure() const { return failure_; }

 private:
  /// Only its used part is sent.
  struct Note {
    std::array<char, 31> call;
    char code;
    std::array<char, 480> error;
  };

  MPI_Comm comm_;
  int tag_;
  std::vector<int> neighbours_;
  Note own_{};
  std::vector<Note> notes_;
  std::vector<MPI_Request> requests_;
  std::optional<Error> failure_;
};

}  // namespace repencil::core
