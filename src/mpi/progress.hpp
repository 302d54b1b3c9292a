// Waiting. Every wait advances all calls in flight, so ranks may wait for them in different orders.
#pragma once

#include <mpi.h>

#include <mutex>

namespace repencil::core {

/// Work that needs this process's attention until it is complete.
class Task {
 public:
  Task() = default;
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;

 protected:
  ~Task() = default;

  /// While enlisted, other waits call `advance`. A task must withdraw before it is destroyed.
  void enlist();
  void withdraw() noexcept;

  /// Does what can be done without waiting. Called with `mutex_` held.
  virtual void advance() noexcept = 0;

  std::mutex mutex_;

 private:
  friend void advance_tasks();
  Task* next_ = nullptr;
};

/// Advances every enlisted task that no other thread is advancing.
void advance_tasks();

/// A peer may be stuck in a send of the application's own until this rank enters MPI.
void advance_mpi();

/// One poll of a wait loop that has made `polls` before: advances tasks and MPI, and soon gives up the core,
/// which a rank that is awaited may need.
void idle(long polls);

template <class Done>
void wait_until(Done&& done) {
  for (long polls = 0; !done(); ++polls) idle(polls);
}

void wait_for(MPI_Request& request);

}  // namespace repencil::core
