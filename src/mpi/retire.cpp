#include "mpi/retire.hpp"

#include <repencil/communicator.hpp>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <list>
#include <mutex>
#include <vector>

#include "mpi/mpi.hpp"

namespace repencil::core {
namespace {

struct Entry {
  std::vector<int> members;  // Ranks in MPI_COMM_WORLD.
  std::int64_t number;       // Counted by the first member.
  std::function<void()> free;
  bool part_of_mpi;
  bool retired = false;
};

struct Registry {
  std::mutex mutex;
  std::list<Entry> entries;  // The newest first.
  std::atomic<std::int64_t> count = 0;
};

Registry& registry() {
  static auto* instance = new Registry;  // Never destroyed: plans with static lifetime may outlive it.
  return *instance;
}

/// This rank's newest retired entry among `members` whose number is at most `limit`.
std::list<Entry>::iterator newest(const std::vector<int>& members, std::int64_t limit) {
  return std::find_if(registry().entries.begin(), registry().entries.end(), [&](const Entry& entry) {
    return entry.retired && entry.number <= limit && entry.members == members;
  });
}

/// MPICH can abort if it is finalized with a window open. Entries were made in collective calls, so their
/// order is one in which all ranks can free them.
int free_at_finalize(MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*state*/) {
  for (Entry& entry : registry().entries) {
    if (entry.part_of_mpi) entry.free();
  }
  return MPI_SUCCESS;
}

void watch_for_finalize() {
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_at_finalize, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  MPI_Comm_free_keyval(&key);
}

}  // namespace

std::shared_ptr<void> free_jointly(MPI_Comm comm, std::function<void()> free, bool part_of_mpi) {
  static std::once_flag watching;
  if (part_of_mpi) std::call_once(watching, watch_for_finalize);
  // All that can fail comes before the broadcast's vote, so that every rank gets the entry or none does.
  std::list<Entry> fresh;
  Entry& entry =
      fresh.emplace_back(Entry{members_of(comm), ++registry().count, std::move(free), part_of_mpi});
  std::shared_ptr<void> handle(&entry, [](Entry* dropped) {
    const std::lock_guard guard(registry().mutex);
    dropped->retired = true;
  });
  Communicator::wrap(comm).broadcast(entry.number, 0);
  const std::lock_guard lock(registry().mutex);
  registry().entries.splice(registry().entries.begin(), fresh);
  return handle;
}

void free_retired(MPI_Comm comm) {
  const Communicator all = Communicator::wrap(comm);
  const std::vector<int> members = members_of(comm);
  // The ranks lower a limit until all name the same entry, or one has none left.
  for (std::int64_t limit = INT64_MAX; limit > 0;) {
    std::unique_lock lock(registry().mutex);
    const auto entry = newest(members, limit);
    const std::int64_t mine = entry == registry().entries.end() ? 0 : entry->number;
    lock.unlock();
    const std::int64_t least = all.allreduce(mine, min);
    if (least != limit) {
      limit = least;
      continue;
    }
    const std::function<void()> free = std::move(entry->free);
    lock.lock();
    registry().entries.erase(entry);
    lock.unlock();
    free();
  }
}

}  // namespace repencil::core
