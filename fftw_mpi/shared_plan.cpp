#include "shared_plan.hpp"

#include <algorithm>
#include <deque>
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

constexpr std::size_t most_kept = 4;

bool is_small(const Pass& pass, Place place) { return pass.bytes() / place.ranks <= 0x1p24; }

struct Known {
  std::mutex mutex;
  /// Only the newest plan of a pass is listed, so ranks that find a plan find the same one.
  std::map<std::pair<std::vector<int>, Pass>, std::weak_ptr<SharedPlan>> newest;
  std::deque<std::shared_ptr<SharedPlan>> kept;
};

Known& known() {
  static auto* instance = new Known;  // Never destroyed: a program may clean up while it exits.
  return *instance;
}

}  // namespace

bool on_all_ranks(MPI_Comm comm, bool condition) {
  MPI_Allreduce(MPI_IN_PLACE, &condition, 1, MPI_C_BOOL, MPI_LAND, comm);
  return condition;
}

std::shared_ptr<SharedPlan> SharedPlan::find_or_make(MPI_Comm comm, const Pass& pass, const Options& options,
                                                     bool hurried) {
  const std::pair key{members_of(comm), pass};
  // Groups that reach beyond MPI_COMM_WORLD, as after MPI_Comm_spawn, may look alike, so they share nothing.
  const bool shares = std::ranges::count(key.first, MPI_UNDEFINED) == 0;
  std::unique_lock lock(known().mutex);
  std::erase_if(known().newest, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<SharedPlan> found = known().newest[key].lock();
  lock.unlock();
  const bool serves =
      found && found->options_.threads == options.threads && found->options_.effort >= options.effort;
  if (on_all_ranks(comm, serves)) return found;

  auto made = std::make_shared<SharedPlan>(comm, pass, options);
  // On one rank FFTW executes without MPI, so a thread that may not call MPI might make the first run.
  if (!hurried || Place(comm).ranks == 1) made->plan_.emplace(comm, made->problem_, made->options_);
  if (!shares) return made;
  lock.lock();
  known().newest[key] = made;
  if (is_small(pass, Place(comm))) known().kept.push_back(made);
  if (known().kept.size() > most_kept) known().kept.pop_front();
  return made;
}

void SharedPlan::drop_kept() {
  const std::lock_guard lock(known().mutex);
  known().kept.clear();
}

SharedPlan::SharedPlan(MPI_Comm comm, const Pass& pass, Options options)
    : problem_(pass.problem(Place(comm))), options_(std::move(options)) {
  if (Place(comm).ranks == 1) return;
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  takes_turns_ = !on_all_ranks(comm, level < MPI_THREAD_MULTIPLE);
  // Where MPI allows one call at a time, all plans can share buffers. But a kept plan must not hold large
  // ones.
  if (!takes_turns_) options_.shared_workspace = is_small(pass, Place(comm)) ? "fftw_mpi_small" : "fftw_mpi";
}

/// Threads may come in another order on each rank, so rank 0 numbers the runs. It does that only once all
/// ranks have come to a run, so that none waits behind one that cannot start.
std::unique_lock<std::mutex> SharedPlan::wait_for_turn(MPI_Comm comm) {
  MPI_Barrier(comm);
  std::int64_t turn = issued_++;
  MPI_Bcast(&turn, 1, MPI_INT64_T, 0, comm);
  std::unique_lock lock(mutex_);
  finished_one_.wait(lock, [&] { return finished_ == turn; });
  return lock;
}

void SharedPlan::run(Direction direction, void* in, void* out, MPI_Comm comm) {
  const std::unique_lock lock = takes_turns_ ? wait_for_turn(comm) : std::unique_lock(mutex_);
  if (!plan_) plan_.emplace(comm, problem_, options_);
  const Buffer from{in};
  const Buffer to{out};
  plan_->start(direction, {&from, 1}, {&to, 1}).wait();
  ++finished_;
  finished_one_.notify_all();
}

}  // namespace repencil::fftw_mpi
