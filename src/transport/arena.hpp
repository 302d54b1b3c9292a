// Places the buffers of one transport's messages in a single block of memory.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "transport/transport.hpp"

namespace repencil::core {

/// The two receive slots, then the send buffers, which all exchanges share. Within each, an exchange's
/// messages follow one another in order of rank.
class Arena {
 public:
  static constexpr std::int64_t usual_alignment = 256;
  static constexpr std::size_t least_with_gap = 3;

  /// A mapped transport has no send buffers: it stores into its peers' arenas. Where an exchange has at least
  /// `least_with_gap` messages, `gap_rank` gets the room of one too, as MPI_Alltoall needs.
  Arena(const Schedule& schedule, const std::string& name, bool with_sends,
        std::int64_t alignment = usual_alignment, std::optional<int> gap_rank = std::nullopt);

  std::int64_t bytes() const { return bytes_; }
  std::int64_t offset(const Message& message) const { return offsets_.at(message.buffer); }

  /// Fills in the addresses of the buffers, for an arena that starts at `base`.
  void bind(std::byte* base, std::span<std::byte*> addresses) const;

  /// Collective: for the buffer of each message that this rank sends, its offset in the receiver's arena.
  std::map<int, std::int64_t> remote_offsets(const Setup& setup) const;

 private:
  std::map<int, std::int64_t> offsets_;
  std::int64_t bytes_ = 0;
};

/// The messages that a transport serves.
std::vector<const Message*> served_by(const std::string& name, const std::vector<Message>& messages);

}  // namespace repencil::core
