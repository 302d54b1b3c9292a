#include "transport/mapped.hpp"

#include <algorithm>

namespace repencil::core {

void Mapped::bind(const Setup& setup, const Arena& arena, const std::function<std::byte*(int)>& start_of) {
  workspace_bytes_ = arena.bytes();
  arena.bind(start_of(setup.comm.rank()), setup.addresses);
  const std::map<int, std::int64_t> offsets = arena.remote_offsets(setup);
  for (const Exchange& exchange : setup.schedule.exchanges) {
    for (const Message* message : served_by(setup.name, exchange.sends)) {
      if (message->borrowed) continue;
      setup.addresses[message->buffer] = start_of(message->peer) + offsets.at(message->buffer);
    }
    receives_.push_back(served_by(setup.name, exchange.receives));
  }
}

// Any rank of the node may still be reading the slot, not only its owner: see Message::borrowed.
bool Mapped::can_store(const ExchangeCall& call) {
  const std::vector<int>& ranks = clock_.ranks();
  return std::all_of(ranks.begin(), ranks.end(), [&](int rank) { return follows(rank, call.tick); });
}

bool Mapped::arrived(const ExchangeCall& call) {
  const std::vector<const Message*>& receives = receives_[call.exchange];
  return std::all_of(receives.begin(), receives.end(),
                     [&](const Message* message) { return follows(message->peer, call.tick + 1); });
}

}  // namespace repencil::core
