#include "collective/transfer.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "collective/datatypes.hpp"

namespace repencil::core::collective {
namespace {

using Counts = std::span<const std::int64_t>;

const Parts& or_none(const Parts* parts) {
  static const Parts none;
  return parts != nullptr ? *parts : none;
}

/// Small enough that the sum of two such sizes cannot overflow.
std::int64_t times(std::int64_t count, std::int64_t factor) {
  std::int64_t result = 0;
  const bool overflow = __builtin_mul_overflow(count, factor, &result);
  require(count >= 0, "a count or an offset is negative: {}", count);
  require(!overflow && result < std::numeric_limits<std::int64_t>::max() / 2, "{} elements are too many",
          count);
  return result;
}

template <class Side>
std::int64_t bytes_in(const Side& side, const Collective& call, const char* what) {
  require(side.count == 0 || side.data != nullptr, "the {} is a null pointer", what);
  require(side.count == 0 || side.device.value_or(call.device) == call.device,
          "the {} is in {} memory, unlike the call", what, side.device == Device::cpu ? "host" : "device");
  return times(side.count, call.datatype.bytes);
}

void require_lists(const Parts& parts, int ranks, const char* what) {
  for (const auto* list : {&parts.counts, &parts.offsets}) {
    require(list->empty() || std::ssize(*list) == ranks, "the {} has {} {}, but there are {} ranks", what,
            list->size(), list == &parts.counts ? "counts" : "offsets", ranks);
  }
}

std::vector<ByteRange> lay_out(const Parts& parts, Counts counts, std::int64_t unit) {
  std::vector<ByteRange> pieces(counts.size());
  std::int64_t next = 0;
  for (std::size_t peer = 0; peer < counts.size(); ++peer) {
    const std::int64_t offset = parts.offsets.empty() ? next : parts.offsets[peer];
    pieces[peer] = {times(offset, unit), times(counts[peer], unit)};
    if (counts[peer] == 0) pieces[peer].offset = 0;
    next = offset + counts[peer];
  }
  if (parts.found != nullptr) *parts.found = std::vector(counts.begin(), counts.end());
  return pieces;
}

std::int64_t end_of(const std::vector<ByteRange>& pieces) {
  std::int64_t end = 0;
  for (const ByteRange& piece : pieces) end = std::max(end, piece.offset + piece.bytes);
  return end;
}

void require_disjoint(std::vector<ByteRange> pieces, std::int64_t unit) {
  std::erase_if(pieces, [](const ByteRange& piece) { return piece.bytes == 0; });
  std::sort(pieces.begin(), pieces.end(),
            [](const ByteRange& a, const ByteRange& b) { return a.offset < b.offset; });
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    require(pieces[i - 1].offset + pieces[i - 1].bytes <= pieces[i].offset,
            "two parts of the output overlap at offset {}", pieces[i].offset / unit);
  }
}

void require_size(std::int64_t bytes, std::int64_t needed, bool spare, std::int64_t unit, const char* what) {
  require(spare ? bytes >= needed : bytes == needed, "the {} has {} elements, but the call needs {}", what,
          bytes / unit, needed / unit);
}

/// Without counts, a part reaches to the next offset; without either, the first parts take the remainder.
void divide_input(const Parts& parts, Counts known, Transfer& transfer) {
  const std::int64_t unit = transfer.datatype.bytes;
  const std::int64_t total = transfer.in_bytes / unit;
  std::vector counts(known.begin(), known.end());
  for (int peer = static_cast<int>(counts.size()); peer < transfer.ranks; ++peer) {
    if (parts.offsets.empty()) {
      counts.push_back(total / transfer.ranks + (peer < total % transfer.ranks ? 1 : 0));
      continue;
    }
    const std::int64_t end = peer + 1 < transfer.ranks ? parts.offsets[peer + 1] : total;
    require(0 <= parts.offsets[peer] && parts.offsets[peer] <= end,
            "offsets without counts must rise from 0 to at most {}, the size of the input", total);
    counts.push_back(end - parts.offsets[peer]);
  }
  transfer.in_pieces = lay_out(parts, counts, unit);
  require_size(transfer.in_bytes, end_of(transfer.in_pieces), !parts.offsets.empty(), unit, "input");
}

/// The counts that the caller gave or the count exchange found, which must agree.
Counts reconcile(const Parts& parts, Counts heard, const char* does) {
  for (std::size_t peer = 0; peer < std::min(parts.counts.size(), heard.size()); ++peer) {
    require(parts.counts[peer] == heard[peer], "the count for rank {} is {}, but that rank {} {}", peer,
            parts.counts[peer], does, heard[peer]);
  }
  return heard.empty() ? Counts(parts.counts) : heard;
}

/// One buffer passed as both stands for the whole, and this rank's own piece of it for the other.
void narrow_to_own_piece(const Collective& call, Transfer& transfer) {
  const Verb verb = plain(call.verb);
  if (verb != Verb::scatter && verb != Verb::gather && verb != Verb::allgather) return;
  const std::int64_t unit = call.datatype.bytes;
  ByteRange own{transfer.in_bytes / transfer.ranks * transfer.rank, transfer.in_bytes / transfer.ranks};
  if (is_v_form(call.verb)) {
    const Parts& parts = or_none(verb == Verb::scatter ? call.in_parts : call.out_parts);
    if (parts.counts.empty()) return;
    const std::vector<ByteRange> pieces = lay_out(parts, parts.counts, unit);
    require_size(transfer.in_bytes, end_of(pieces), true, unit, "buffer");
    own = pieces[transfer.rank];
  } else {
    require(call.in.count % transfer.ranks == 0,
            "the buffer's {} elements cannot be split evenly among {} ranks", call.in.count, transfer.ranks);
  }
  if (verb == Verb::scatter) {
    transfer.out += own.offset;
    transfer.out_bytes = own.bytes;
  } else {
    transfer.in += own.offset;
    transfer.in_bytes = own.bytes;
  }
}

bool is_sent_by_root(Verb verb) { return verb == Verb::broadcast || plain(verb) == Verb::scatter; }
bool is_sent_to_root(Verb verb) { return verb == Verb::reduce || plain(verb) == Verb::gather; }
bool divides_input(Verb verb) { return plain(verb) == Verb::scatter || plain(verb) == Verb::alltoall; }
bool divides_output(Verb verb) { return plain(verb) >= Verb::gather && plain(verb) <= Verb::alltoall; }

}  // namespace

bool Transfer::sends() const { return rank == root || !is_sent_by_root(verb); }
bool Transfer::receives() const {
  return verb == Verb::broadcast ? rank != root : rank == root || !is_sent_to_root(verb);
}

ByteRange Transfer::sent(int peer) const {
  if (!sends() || (is_sent_to_root(verb) && peer != root) || (verb == Verb::broadcast && peer == root))
    return {};
  if (!divides_input(verb)) return {0, in_bytes};
  return is_v_form(verb) ? in_pieces[peer] : ByteRange{peer * count * datatype.bytes, count * datatype.bytes};
}

ByteRange Transfer::received(int peer) const {
  if (!receives() || (is_sent_by_root(verb) && peer != root)) return {};
  if (!divides_output(verb)) return {0, out_bytes};
  return is_v_form(verb) ? out_pieces[peer]
                         : ByteRange{peer * count * datatype.bytes, count * datatype.bytes};
}

bool Transfer::in_place() const {
  if (in_bytes == 0 || out_bytes == 0 || plain(verb) == Verb::alltoall) return false;
  return is_reduction(verb) ? in == out : in + sent(rank).offset == out + received(rank).offset;
}

bool Transfer::overlaps() const {
  return in_bytes > 0 && out_bytes > 0 && std::less<>()(in, out + out_bytes) &&
         std::less<>()(out, in + in_bytes) && !in_place();
}

bool needs_count_exchange(const Collective& call, bool checks) {
  if (call.verb == Verb::allgatherv || call.verb == Verb::alltoallv) {
    return checks || or_none(call.out_parts).counts.empty();
  }
  return is_v_form(call.verb) || (call.verb == Verb::scatter && call.out.allocate != nullptr);
}

void describe(const Collective& call, Transfer& transfer) {
  const Verb verb = call.verb;
  const std::int64_t unit = call.datatype.bytes;
  raise_fault(call.fault, call.fault_code);
  require(verb >= Verb::barrier && verb <= Verb::exscan, "there is no collective call number {}",
          static_cast<int>(verb));
  if (verb == Verb::barrier) return;
  require(call.root >= 0 && call.root < transfer.ranks, "the root is {}, but the ranks are 0 to {}",
          call.root, transfer.ranks - 1);
  require_valid(call.datatype, is_reduction(verb) ? &call.operation : nullptr);
  transfer.verb = verb;
  transfer.root = call.root;
  transfer.datatype = call.datatype;
  transfer.operation = call.operation;
  transfer.stream = call.stream;

  if (call.out.allocate != nullptr) {
    require(verb != Verb::broadcast, "a broadcast cannot allocate its output");
    require(call.out.device.value_or(call.device) == call.device, "a call on device memory needs an output");
  } else if (transfer.receives()) {
    transfer.out = static_cast<char*>(call.out.data);
    transfer.out_bytes = bytes_in(call.out, call, "output");
  }
  if (transfer.sends()) {
    const bool shared = verb == Verb::broadcast;
    transfer.in = static_cast<const char*>(shared ? call.out.data : call.in.data);
    transfer.in_bytes = shared ? bytes_in(call.out, call, "buffer") : bytes_in(call.in, call, "input");
  }
  if (is_v_form(verb)) {
    if (transfer.sends()) require_lists(or_none(call.in_parts), transfer.ranks, "input");
    if (transfer.receives()) require_lists(or_none(call.out_parts), transfer.ranks, "output");
    transfer.has_offsets = !or_none(call.out_parts).offsets.empty();
  }
  if (transfer.in == transfer.out && transfer.in_bytes == transfer.out_bytes && transfer.in_bytes > 0) {
    narrow_to_own_piece(call, transfer);
  }

  if (verb == Verb::alltoallv ||
      (verb == Verb::scatterv && transfer.sends() && call.out.allocate != nullptr)) {
    divide_input(or_none(call.in_parts), or_none(call.in_parts).counts, transfer);
  }
  if (is_v_form(verb)) return;
  const bool by_output = verb == Verb::scatter ? call.out.allocate == nullptr : !transfer.sends();
  transfer.count = (by_output ? transfer.out_bytes : transfer.in_bytes) / unit;
  if (!divides_input(verb) || !transfer.sends()) return;
  if (by_output) {
    require_size(transfer.in_bytes, times(transfer.out_bytes, transfer.ranks), false, unit, "input");
  } else {
    require(transfer.count % transfer.ranks == 0,
            "the input's {} elements cannot be split evenly among {} ranks", transfer.count, transfer.ranks);
    transfer.count /= transfer.ranks;
  }
}

CountExchange prepare_count_exchange(const Collective& call, const Transfer& transfer) {
  const std::int64_t unit = call.datatype.bytes;
  CountExchange count_exchange{plain(call.verb)};
  if (call.verb == Verb::scatterv && call.out.allocate == nullptr) {
    count_exchange = {Verb::gather, {transfer.out_bytes / unit}};
  } else if (!divides_input(call.verb)) {
    count_exchange.told = {transfer.in_bytes / unit};
  } else if (transfer.sends()) {
    for (int peer = 0; peer < transfer.ranks; ++peer)
      count_exchange.told.push_back(transfer.sent(peer).bytes / unit);
  }
  if (count_exchange.verb != Verb::gather || transfer.rank == call.root) {
    count_exchange.heard.resize(count_exchange.verb == Verb::scatter ? 1 : transfer.ranks);
  }
  return count_exchange;
}

void settle(const Collective& call, Counts heard, Transfer& transfer) {
  if (call.verb == Verb::barrier || !transfer.receives()) return;
  const std::int64_t unit = call.datatype.bytes;
  std::int64_t needed = transfer.count * unit;
  if (plain(call.verb) == Verb::scatter && call.out.allocate != nullptr) {
    transfer.count = heard[0];
    needed = times(heard[0], unit);
  } else if (call.verb == Verb::scatterv) {
    const Parts& parts = or_none(call.in_parts);
    if (transfer.sends()) divide_input(parts, reconcile(parts, heard, "has an output of"), transfer);
    return;
  } else if (is_v_form(call.verb)) {
    const Parts& parts = or_none(call.out_parts);
    transfer.out_pieces = lay_out(parts, reconcile(parts, heard, "sends"), unit);
    if (transfer.has_offsets) require_disjoint(transfer.out_pieces, unit);
    require_size(transfer.sent(transfer.rank).bytes, transfer.received(transfer.rank).bytes, false, unit,
                 "part that this rank keeps");
    needed = end_of(transfer.out_pieces);
  } else if (divides_output(call.verb)) {
    needed = times(needed, transfer.ranks);
  }
  if (call.out.allocate == nullptr) {
    require_size(transfer.out_bytes, needed, transfer.has_offsets, unit, "output");
    return;
  }
  transfer.out = static_cast<char*>(call.out.allocate(needed, call.out.context));
  transfer.out_bytes = needed;
  if (transfer.out == nullptr && needed > 0) fail(ErrorCode::out_of_memory, "no memory for the output");
}

}  // namespace repencil::core::collective
