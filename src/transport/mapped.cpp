#include "transport/mapped.hpp"

#include <algorithm>

namespace repencil::core {
namespace {

std::vector<std::int64_t*> headers_of(const SharedMemory& memory) {
  std::vector<std::int64_t*> headers;
  for (const int rank : memory.ranks()) headers.push_back(memory.header(rank));
  return headers;
}

}  // namespace

Mapped::Mapped(const Setup& setup, Arena arena, std::int64_t bytes)
    : setup_(setup),
      arena_(std::move(arena)),
      memory_(std::make_shared<SharedMemory>(
          setup,
          SharedMemory::Request{bytes, setup.schedule.is_aggregated(), header(), setup.unchecked_bytes})),
      clock_(headers_of(*memory_), setup.schedule.nodes->place_of(setup.comm.rank())) {
  for (const Exchange& exchange : setup.schedule.exchanges)
    receives_.push_back(served_by(setup.name, exchange.receives));
}

std::size_t Mapped::header_place(std::size_t exchange, int sender) const {
  const NodeMap& nodes = *setup_.schedule.nodes;
  return NodeClock::header_size + exchange * nodes.size(nodes.node_of(sender)) + nodes.place_of(sender);
}

std::vector<std::int64_t> Mapped::header() const {
  const std::vector<Exchange>& exchanges = setup_.schedule.exchanges;
  std::vector<std::int64_t> numbers(header_place(exchanges.size(), setup_.comm.rank()));
  for (std::size_t i = 0; i < exchanges.size(); ++i) {
    for (const Message* message : served_by(setup_.name, exchanges[i].receives))
      numbers[header_place(i, message->peer)] = arena_.offset(*message);
  }
  return numbers;
}

void Mapped::bind() {
  const int rank = setup_.comm.rank();
  const Workspace::Block& start_of = setup_.workspace.block(block_name(setup_.schedule, setup_.name));
  arena_.bind(start_of(rank), setup_.addresses);
  const std::vector<Exchange>& exchanges = setup_.schedule.exchanges;
  for (std::size_t i = 0; i < exchanges.size(); ++i) {
    for (const Message& message : exchanges[i].sends) {
      if (message.transport != setup_.name || message.borrowed) continue;
      setup_.addresses[message.buffer] =
          start_of(message.peer) + memory_->header(message.peer)[header_place(i, rank)];
    }
  }
}

// Any rank of the node may still be reading the slot, not only its owner: see Message::borrowed.
bool Mapped::can_store(const ExchangeCall& call) {
  const std::vector<int>& ranks = memory_->ranks();
  return call.chunk > 0 || std::ranges::all_of(ranks, [&](int rank) { return follows(rank, call.tick); });
}

// With aggregated messages, the transport between the nodes waits for all ranks of this one.
bool Mapped::arrived(const ExchangeCall& call) {
  const std::vector<const Message*>& receives = receives_[call.exchange];
  return std::all_of(receives.begin(), receives.end(),
                     [&](const Message* message) { return follows(message->peer, call.tick + 1); });
}

}  // namespace repencil::core
