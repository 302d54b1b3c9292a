#include "shared_plan.hpp"

#include <fmt/format.h>

#include <map>
#include <numeric>
#include <utility>
#include <vector>

namespace repencil::fftw_mpi {
namespace {

/// The ranks of `comm` in MPI_COMM_WORLD.
std::vector<int> members_of(MPI_Comm comm) {
  std::vector<int> ranks(Place(comm).ranks);
  std::iota(ranks.begin(), ranks.end(), 0);
  std::vector<int> members(ranks.size());
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Comm_group(comm, &group);
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_translate_ranks(group, static_cast<int>(ranks.size()), ranks.data(), world, members.data());
  MPI_Group_free(&group);
  MPI_Group_free(&world);
  return members;
}

/// Only the newest plan of a pass is listed, so ranks that find a plan find the same one.
struct Newest {
  std::mutex mutex;
  std::map<std::pair<std::vector<int>, Pass>, std::weak_ptr<SharedPlan>> plans;
};

}  // namespace

bool on_all_ranks(MPI_Comm comm, bool condition) {
  MPI_Allreduce(MPI_IN_PLACE, &condition, 1, MPI_C_BOOL, MPI_LAND, comm);
  return condition;
}

std::shared_ptr<SharedPlan> SharedPlan::find_or_make(MPI_Comm comm, const Pass& pass,
                                                     const Options& options) {
  static Newest& newest = *new Newest;  // Never destroyed: a program may plan while it exits.
  const std::pair key{members_of(comm), pass};
  std::unique_lock lock(newest.mutex);
  std::erase_if(newest.plans, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<SharedPlan> found = newest.plans[key].lock();
  lock.unlock();
  const bool serves =
      found && found->options_.threads == options.threads && found->options_.effort >= options.effort;
  if (on_all_ranks(comm, serves)) return found;
  found = std::make_shared<SharedPlan>(comm, pass, options);
  lock.lock();
  newest.plans[key] = found;
  return found;
}

SharedPlan::SharedPlan(MPI_Comm comm, const Pass& pass, const Options& options)
    : options_(options), plan_(comm, pass.problem(Place(comm)), options) {
  const Report report = plan_.report();
  summary_ = fmt::format("{} workspace={}", report.choice, report.workspace_bytes);
}

void SharedPlan::run(Direction direction, void* in, void* out, MPI_Comm turns) {
  std::unique_lock lock(mutex_, std::defer_lock);
  if (turns == MPI_COMM_NULL) {
    lock.lock();
  } else {
    // Rank 0 gives a run its turn only once all ranks have come to it, so no run waits behind one that is
    // stuck.
    MPI_Barrier(turns);
    std::int64_t turn = issued_++;
    MPI_Bcast(&turn, 1, MPI_INT64_T, 0, turns);
    lock.lock();
    finished_one_.wait(lock, [&] { return finished_ == turn; });
  }
  const Buffer from{in};
  const Buffer to{out};
  plan_.start(direction, {&from, 1}, {&to, 1}).wait();
  ++finished_;
  finished_one_.notify_all();
}

}  // namespace repencil::fftw_mpi
