// Places the buffers that lie in one transport's memory in a single block.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "geometry/box.hpp"
#include "transport/transport.hpp"

namespace repencil::core {

/// An exchange has up to three areas, in each of which its messages follow one another in order of rank: what
/// stages on the node store for this rank, what it sends, and what it receives. Areas that are never in use
/// at once share memory. They are stacked from the two ends of the block, so that a stage reads at one end
/// and writes at the other.
class Arena {
 public:
  static constexpr std::int64_t usual_alignment = 256;
  static constexpr std::size_t least_with_gap = 3;

  /// Where an area has at least `least_with_gap` messages, `gap_rank` gets the room of one too, as
  /// MPI_Alltoall needs.
  Arena(const Schedule& schedule, const std::string& name, std::optional<int> gap_rank = std::nullopt);

  std::int64_t bytes() const { return bytes_; }
  /// This rank's part of those. With aggregated messages, the ranks of a node have one arena.
  std::int64_t share() const { return divide_up(bytes_, sharers_); }
  std::int64_t offset(const Message& message) const { return offsets_[message.buffer]; }

  /// Fills in the addresses of the buffers, for an arena that starts at `base`.
  void bind(std::byte* base, std::span<std::byte*> addresses) const;

  /// Collective: for the buffer of each message that this rank sends, its offset in the receiver's arena.
  std::map<int, std::int64_t> remote_offsets(const Setup& setup) const;

 private:
  static constexpr std::int64_t absent = -1;

  std::vector<std::int64_t> offsets_;  // By buffer.
  std::int64_t bytes_ = 0;
  int sharers_;
};

/// The messages that a transport serves.
std::vector<const Message*> served_by(const std::string& name, const std::vector<Message>& messages);

/// What the workspace calls the block of a transport's arena.
std::string block_name(const Schedule& schedule, const std::string& transport);

/// This rank's share of all the arenas of a schedule, but for those that `held` has room for already.
std::int64_t buffer_bytes(const Schedule& schedule, const Workspace& held = {});

}  // namespace repencil::core
