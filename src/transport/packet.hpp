// Cuts messages into the parts that one MPI call can carry.
#pragma once

#include <vector>

#include "transport/transport.hpp"

namespace repencil::core {

struct Packet {
  const Message* message;
  int chunk;
  std::int64_t offset;  ///< In the message.
  std::byte* data;
  int bytes;

  /// What is worth sending of a chunk that starts with its length; see `Setup::sized`.
  int used_bytes() const;
};

/// Of the messages that a transport serves: in order of chunk, and within one starting past this rank, so
/// that not all ranks serve the same peer first.
std::vector<Packet> packets_of(const Setup& setup, const std::vector<Message>& messages);

}  // namespace repencil::core
