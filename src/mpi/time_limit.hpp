// Ends a wait for ranks that do not arrive, and finds out which they are.
#pragma once

#include <mpi.h>

#include <chrono>
#include <cstdint>

namespace repencil::core {

/// A rank whose time is up calls the roll: it sends a note to all others. So does each rank that gets a note
/// while it waits, and those that stay silent are the late ones. Until then nothing is sent.
class TimeLimit {
 public:
  TimeLimit(MPI_Comm comm, double seconds) : comm_(comm), seconds_(seconds) {}

  /// One turn of the wait that has this number; another number starts the clock anew. Throws `timed_out`,
  /// after which `comm` must be neither used nor freed.
  void poll(std::int64_t wait);

 private:
  using Clock = std::chrono::steady_clock;

  [[noreturn]] void call_the_roll() const;

  MPI_Comm comm_;
  double seconds_;
  std::int64_t wait_ = INT64_MIN;
  double waited_ = 0;
  Clock::time_point polled_;
};

}  // namespace repencil::core
