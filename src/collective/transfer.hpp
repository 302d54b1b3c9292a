// A collective call as one rank sees it: its arguments checked, and its counts and offsets worked out. No
// MPI.
#pragma once

#include <repencil/collective.hpp>

#include <cstdint>
#include <span>
#include <vector>

namespace repencil::core::collective {

using Verb = Collective::Verb;

constexpr bool is_reduction(Verb verb) { return verb >= Verb::reduce; }
constexpr bool is_v_form(Verb verb) { return verb >= Verb::scatterv && verb <= Verb::alltoallv; }

/// The verb without its v.
constexpr Verb plain(Verb verb) {
  constexpr int distance = static_cast<int>(Verb::scatterv) - static_cast<int>(Verb::scatter);
  return is_v_form(verb) ? static_cast<Verb>(static_cast<int>(verb) - distance) : verb;
}

/// Whether a buffer of a call has that many elements on the host.
template <class Side>
bool holds(const Side& side, std::int64_t count) {
  return side.count == count && side.data != nullptr && side.device != Device::cuda;
}

/// A run of bytes within a buffer.
struct ByteRange {
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
};

struct Transfer {
  Verb verb = Verb::barrier;
  int root = 0;
  int rank = 0;
  int ranks = 1;
  Datatype datatype;
  Reducer operation;
  void* stream = nullptr;

  /// A buffer that this rank does not use has no bytes. The root of a broadcast has only `in`.
  const char* in = nullptr;
  char* out = nullptr;
  std::int64_t in_bytes = 0;
  std::int64_t out_bytes = 0;

  /// The elements that one rank sends to another, or that are reduced. Not for v-forms.
  std::int64_t count = 0;
  /// For each peer, in a buffer that a v-form divides.
  std::vector<ByteRange> in_pieces;
  std::vector<ByteRange> out_pieces;
  bool has_offsets = false;  ///< Whether the caller placed the output's pieces.

  bool sends() const;
  bool receives() const;

  /// For moves: what of `in` goes to a peer, and where in `out` a peer's data goes.
  ByteRange sent(int peer) const;
  ByteRange received(int peer) const;

  /// Whether the result replaces the input of a reduction, or this rank's own piece is where it belongs.
  bool in_place() const;
  /// Whether the buffers share memory in any other way.
  bool overlaps() const;
};

/// What the ranks must tell each other before a call can be sized: `verb` on one count for each pair.
struct CountExchange {
  Verb verb = Verb::barrier;
  std::vector<std::int64_t> told;
  std::vector<std::int64_t> heard;
};

/// Whether a count exchange comes between `describe` and `settle`. Ranks whose calls pass the checks answer
/// alike.
bool needs_count_exchange(const Collective& call, bool checks);

/// Fills in, from `transfer.rank` and `transfer.ranks`, all that this rank knows alone. Throws for bad
/// arguments.
void describe(const Collective& call, Transfer& transfer);
CountExchange prepare_count_exchange(const Collective& call, const Transfer& transfer);
/// Fills in the rest, and allocates the output if the call asks for that. `heard` is empty without a count
/// exchange.
void settle(const Collective& call, std::span<const std::int64_t> heard, Transfer& transfer);

}  // namespace repencil::core::collective
