// Cuts messages into the parts that one MPI call can carry.
#pragma once

#include <vector>

#include "transport/transport.hpp"

namespace repencil::core {

/// The sends that one rank has under way at once. More would only queue in the network.
inline constexpr int most_in_flight = 16;

struct Packet {
  const Message* message;
  int chunk;
  std::int64_t offset;  ///< In the message's buffer.
  int bytes;
  Lane lane;

  std::byte* data(std::span<std::byte* const> addresses) const { return addresses[message->buffer] + offset; }
  /// What is worth sending in a call; for `sized`, see `Setup::sized`.
  int used_bytes(std::span<std::byte* const> addresses, FieldShare share, bool sized) const;
};

/// Those of all lanes, in order of chunk.
std::vector<Packet> packets_of(const Message& message, int rank);

/// Those that `rank` carries of the messages that a transport serves: in order of chunk, and within one
/// starting past its own node, so that no two nodes serve the same peer first.
std::vector<Packet> packets_of(const Schedule& schedule, const std::string& name,
                               const std::vector<Message>& messages, int rank);

}  // namespace repencil::core
