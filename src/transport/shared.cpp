// Stages store straight into the shared memory of ranks on the same node.
#include <algorithm>

#include "transport/mapped.hpp"
#include "transport/registry.hpp"

namespace repencil::core {
namespace {

class Shared final : public Mapped {
 public:
  /// A block that no other plan uses comes with the clock, which saves a round of collective calls.
  Shared(const Setup& setup, const Arena& arena)
      : Mapped(setup, arena, setup.workspace.is_shared() ? 0 : arena.bytes()) {
    workspace_bytes_ = arena.share();
    setup.workspace.provide(
        setup.comm, block_name(setup.schedule, setup.name), arena.bytes(),
        [&](std::int64_t bytes) {
          const SharedMemory::Request request{.bytes = bytes, .joined = setup.schedule.is_aggregated()};
          const auto memory =
              setup.workspace.is_shared() ? std::make_shared<SharedMemory>(setup, request) : memory_;
          return [memory](int rank) { return memory->block(rank); };
        },
        setup.schedule.is_aggregated());
  }

  std::optional<Memory> allocate(std::int64_t bytes) override {
    // Even an empty rank needs an address, by which to name the allocation.
    const auto memory =
        std::make_shared<SharedMemory>(setup_, SharedMemory::Request{std::max<std::int64_t>(bytes, 1)});
    std::erase_if(arrays_, [](const auto& array) { return array.second.expired(); });
    arrays_.emplace_back(++allocations_, memory);
    return Memory(memory, memory->block(setup_.comm.rank()));
  }

  std::int64_t expose(const void* output, std::span<std::byte*> addresses) override {
    for (const auto& [number, array] : arrays_) {
      const std::shared_ptr<SharedMemory> memory = array.lock();
      if (!memory || memory->block(setup_.comm.rank()) != output) continue;
      for (const auto& [peer, buffer] : setup_.schedule.peer_outputs) addresses[buffer] = memory->block(peer);
      return number;
    }
    return 0;
  }

 private:
  std::vector<std::pair<std::int64_t, std::weak_ptr<SharedMemory>>> arrays_;
  std::int64_t allocations_ = 0;
};

}  // namespace

std::unique_ptr<Transport> make_shared_transport(const Setup& setup) {
  return std::make_unique<Shared>(setup, Arena(setup.schedule, setup.name));
}

}  // namespace repencil::core
