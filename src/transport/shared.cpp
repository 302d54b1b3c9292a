// Stages store straight into the shared memory of ranks on the same node.
#include <algorithm>

#include "transport/arena.hpp"
#include "transport/registry.hpp"
#include "transport/shared_memory.hpp"

namespace repencil::core {
namespace {

class Shared final : public Transport {
 public:
  Shared(const Setup& setup, const Arena& arena)
      : setup_(setup), clock_(setup.comm, setup.node), memory_(setup.comm, setup.node, arena.bytes()) {
    workspace_bytes_ = arena.bytes();
    arena.bind(memory_.block(setup.comm.rank()), setup.addresses);
    const std::map<int, std::int64_t> offsets = arena.remote_offsets(setup);
    for (const Exchange& exchange : setup.schedule.exchanges) {
      for (const Message* message : served_by(setup.name, exchange.sends)) {
        if (message->borrowed) continue;
        setup.addresses[message->buffer] = memory_.block(message->peer) + offsets.at(message->buffer);
      }
      receives_.push_back(served_by(setup.name, exchange.receives));
    }
  }

  // Any rank of the node may still be reading the slot, not only its owner: see Message::borrowed.
  bool can_store(const Turn& turn) override { return clock_.all_reached(turn.tick); }

  bool arrived(const Turn& turn) override {
    const std::vector<const Message*>& receives = receives_[turn.exchange];
    return std::all_of(receives.begin(), receives.end(), [&](const Message* message) {
      return clock_.has_reached(message->peer, turn.tick + 1);
    });
  }

  void reached(std::int64_t tick) override { clock_.publish(tick); }

  std::optional<Memory> allocate(std::int64_t bytes) override {
    // Even an empty rank needs an address, by which to name the allocation.
    const auto memory =
        std::make_shared<SharedMemory>(setup_.comm, setup_.node, std::max<std::int64_t>(bytes, 1));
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
  Setup setup_;
  NodeClock clock_;
  SharedMemory memory_;
  std::vector<std::vector<const Message*>> receives_;  // By exchange.
  std::vector<std::pair<std::int64_t, std::weak_ptr<SharedMemory>>> arrays_;
  std::int64_t allocations_ = 0;
};

}  // namespace

std::unique_ptr<Transport> make_shared_transport(const Setup& setup) {
  return std::make_unique<Shared>(setup, Arena(setup.schedule, setup.name, false));
}

}  // namespace repencil::core
