#include "transport/packet.hpp"

#include <algorithm>
#include <cstring>

#include "transport/arena.hpp"
#include "transport/handles.hpp"

namespace repencil::core {

int Packet::used_bytes() const {
  const std::int64_t before = offset - message->cuts[chunk];
  std::int64_t length = 0;
  std::memcpy(&length, data - before, sizeof length);
  return static_cast<int>(std::clamp<std::int64_t>(length - before, 0, bytes));
}

std::vector<Packet> packets_of(const Setup& setup, const std::vector<Message>& messages) {
  std::vector<Packet> packets;
  for (const Message* message : served_by(setup.name, messages)) {
    for (int chunk = 0; chunk + 1 < std::ssize(message->cuts); ++chunk) {
      const std::int64_t end = message->cuts[chunk + 1];
      for (std::int64_t at = message->cuts[chunk]; at < end; at += most_count) {
        packets.push_back({message, chunk, at, setup.addresses[message->buffer] + at,
                           static_cast<int>(std::min(most_count, end - at))});
      }
    }
  }
  const int rank = setup.comm.rank();
  std::stable_sort(packets.begin(), packets.end(), [&](const Packet& a, const Packet& b) {
    return std::pair(a.chunk, a.message->peer < rank) < std::pair(b.chunk, b.message->peer < rank);
  });
  return packets;
}

}  // namespace repencil::core
