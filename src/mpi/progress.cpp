#include "mpi/progress.hpp"

#include <thread>

#include "mpi/mpi.hpp"

namespace repencil::core {
namespace {

std::mutex list_mutex;
Task* first_task = nullptr;

}  // namespace

void Task::enlist() {
  const std::lock_guard lock(list_mutex);
  next_ = first_task;
  first_task = this;
}

void Task::withdraw() noexcept {
  const std::lock_guard lock(list_mutex);
  for (Task** link = &first_task; *link != nullptr; link = &(*link)->next_) {
    if (*link == this) {
      *link = next_;
      return;
    }
  }
}

void advance_tasks() {
  const std::unique_lock list(list_mutex, std::try_to_lock);
  if (!list) return;
  for (Task* task = first_task; task != nullptr; task = task->next_) {
    if (const std::unique_lock lock{task->mutex_, std::try_to_lock}) task->advance();
  }
}

/// A probe that finds nothing advances all of MPI, but in MPICH not if it is on MPI_COMM_SELF.
void advance_mpi() {
  constexpr int unlikely_tag = 32749;
  int found = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, unlikely_tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

void idle(long polls) {
  advance_tasks();
  constexpr long eager_polls = 128;
  if (polls < eager_polls) return;
  advance_mpi();
  std::this_thread::yield();
}

void wait_for(MPI_Request& request) {
  wait_until([&] { return is_complete(request); });
}

}  // namespace repencil::core
