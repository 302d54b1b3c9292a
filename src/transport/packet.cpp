#include "transport/packet.hpp"

#include <algorithm>
#include <cstring>

#include "transport/arena.hpp"
#include "transport/handles.hpp"

namespace repencil::core {

int Packet::used_bytes(std::span<std::byte* const> addresses, FieldShare share, bool sized) const {
  const std::int64_t before = offset - message->start_of(chunk);
  std::int64_t length = message->chunk_bytes(chunk, share);
  if (sized) std::memcpy(&length, data(addresses) - before, sizeof length);
  return static_cast<int>(std::clamp<std::int64_t>(length - before, 0, bytes));
}

std::vector<Packet> packets_of(const Message& message, int rank) {
  const std::vector<Lane> lanes =
      message.lanes.empty() ? std::vector{Lane{rank, message.peer}} : message.lanes;
  std::vector<Packet> packets;
  for (int chunk = 0; chunk + 1 < std::ssize(message.cuts); ++chunk) {
    const std::int64_t bytes = message.chunk_bytes(chunk);
    const std::int64_t each = round_up(divide_up(bytes, std::ssize(lanes)), 64);
    for (std::int64_t lane = 0; lane < std::ssize(lanes); ++lane) {
      const std::int64_t end = std::min((lane + 1) * each, bytes);
      for (std::int64_t at = lane * each; at < end; at += most_count) {
        packets.push_back({&message, chunk, message.start_of(chunk) + at,
                           static_cast<int>(std::min(most_count, end - at)), lanes[lane]});
      }
    }
  }
  return packets;
}

std::vector<Packet> packets_of(const Schedule& schedule, const std::string& name,
                               const std::vector<Message>& messages, int rank) {
  std::vector<Packet> packets;
  for (const Message* message : served_by(name, messages)) {
    std::ranges::copy_if(packets_of(*message, rank), std::back_inserter(packets),
                         [&](const Packet& packet) { return packet.lane.own == rank; });
  }
  const NodeMap& nodes = *schedule.nodes;
  const auto turn = [&](const Packet& packet) {
    const int peer = packet.lane.peer;
    const int node_distance = (nodes.node_of(peer) - nodes.node_of(rank) + nodes.count()) % nodes.count();
    return std::tuple(packet.chunk, node_distance, nodes.place_of(peer) < nodes.place_of(rank));
  };
  std::ranges::stable_sort(packets, {}, turn);
  return packets;
}

}  // namespace repencil::core
