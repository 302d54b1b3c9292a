#include "transport/workspace.hpp"

#include <algorithm>
#include <mutex>
#include <tuple>

#include "base/hash.hpp"
#include "mpi/agree.hpp"
#include "mpi/mpi.hpp"

namespace repencil::core {

std::shared_ptr<Workspace> Workspace::shared(MPI_Comm comm, const Options& options) {
  using Key = std::tuple<std::string, std::uint64_t, Device, int>;
  static std::mutex mutex;
  static auto& alive = *new std::map<Key, std::weak_ptr<Workspace>>;  // Plans may outlive static objects.
  const std::vector<int> members = members_of(comm);
  const std::string_view bytes(reinterpret_cast<const char*>(members.data()), members.size() * sizeof(int));
  const std::lock_guard lock(mutex);
  std::erase_if(alive, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Workspace>& known = alive[{options.shared_workspace.value_or(""), stable_hash(bytes),
                                           options.device, options.ranks_per_node.value_or(0)}];
  std::shared_ptr<Workspace> found = known.lock();
  // Spawned ranks have no number in MPI_COMM_WORLD, so two groups that hold some cannot be told apart.
  const bool has_spawned_ranks = std::ranges::find(members, MPI_UNDEFINED) != members.end();
  if (!found || found->spoiled || has_spawned_ranks) {
    known = found = std::make_shared<Workspace>();
    found->shared_ = true;
    found->stream_ = options.stream;
  }
  require(options.device == Device::cpu || found->stream_ == options.stream,
          "the plans of shared_workspace '{}' must have the same stream",
          options.shared_workspace.value_or(""));
  return found;
}

bool Workspace::holds(const std::string& name, std::int64_t bytes) const {
  const auto found = blocks_.find(name);
  return found != blocks_.end() && found->second.block && bytes <= found->second.bytes;
}

void Workspace::provide(MPI_Comm comm, const std::string& name, std::int64_t bytes,
                        const std::function<Block(std::int64_t)>& make, bool joined) {
  if (shared_ && vote(comm, holds(name, bytes) ? 0 : 1).greatest == 0) return;
  Entry& entry = blocks_[name];
  // Ranks that have dropped their earlier plans must still give a joined block the size that the others do.
  Entry larger{std::max(bytes, shared_ && joined ? vote(comm, entry.bytes).greatest : entry.bytes)};
  if (shared_) {
    agree(comm, [&] { larger.block = make(larger.bytes); });  // The other plans need one block on all ranks.
  } else {
    larger.block = make(larger.bytes);
  }
  entry = std::move(larger);
  ++version_;
}

}  // namespace repencil::core
