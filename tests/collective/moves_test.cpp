#include <algorithm>

#include "collective/ways.hpp"

namespace repencil::test {
namespace {

using Bytes = std::vector<unsigned char>;
constexpr unsigned char untouched = 0xEE;

/// What each rank sends to each other, and where those parts lie in a buffer.
struct Model {
  Verb verb;
  int root;
  std::int64_t scale;
  bool gaps;
  std::int64_t unit;

  bool is(Verb plain) const { return inner::plain(verb) == plain; }
  bool divides_input() const { return is(Verb::scatter) || is(Verb::alltoall); }
  bool divides_output() const { return !is(Verb::scatter) && !is(Verb::broadcast); }
  bool sends(int rank) const { return divides_output() || rank == root; }
  bool receives(int rank) const { return !is(Verb::gather) || rank == root; }

  Bytes message(int from, int to) const {
    const int label = 5 * from + (divides_input() ? 37 * to : 0) + 1;
    Bytes bytes(scale * (inner::is_v_form(verb) ? label % 3 : 1) * unit);
    for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = (label + 11 * i) % 199;
    return bytes;
  }

  /// With gaps, the parts lie in reverse order with a spare element after each.
  Bytes buffer(int rank, bool input, Parts& parts) const {
    if (!(input ? sends(rank) : receives(rank))) return {};
    if (!(input ? divides_input() : divides_output()))
      return input ? message(rank, root) : message(root, rank);
    const int ranks = world_size();
    Bytes whole;
    parts = {Counts(ranks), Counts(gaps ? ranks : 0)};
    for (int i = 0; i < ranks; ++i) {
      const int peer = gaps ? ranks - 1 - i : i;
      const Bytes part = input ? message(rank, peer) : message(peer, rank);
      parts.counts[peer] = std::ssize(part) / unit;
      if (gaps) parts.offsets[peer] = std::ssize(whole) / unit;
      whole.insert(whole.end(), part.begin(), part.end());
      whole.resize(whole.size() + (gaps ? unit : 0), untouched);
    }
    return whole;
  }
};

enum class Variant { given, counts_left_out, allocated, overlapping, own_piece };

void check_move(const Way& way, const Datatype& datatype, const Model& model, Variant variant) {
  SCOPED_TRACE(testing::Message() << "verb " << static_cast<int>(model.verb) << ", root " << model.root
                                  << ", scale " << model.scale << ", gaps " << model.gaps << ", variant "
                                  << static_cast<int>(variant));
  const int rank = world_rank();
  const std::int64_t unit = model.unit;
  Parts in_parts;
  Parts out_parts;
  Bytes in = model.buffer(rank, true, in_parts);
  const Bytes original = in;
  Bytes expected = model.buffer(rank, false, out_parts);
  Bytes out(expected.size(), untouched);
  if (model.verb == Verb::broadcast && rank == model.root) out = in;
  Collective call{model.verb,
                  model.root,
                  datatype,
                  {},
                  {in.data(), std::ssize(in) / unit},
                  {out.data(), std::ssize(out) / unit},
                  &in_parts,
                  &out_parts};
  const Counts counts = out_parts.counts;
  Counts found;
  out_parts.found = &found;

  if (variant == Variant::own_piece && !in.empty() && !out.empty()) {
    // One buffer is the whole, and holds this rank's part where it belongs.
    if (model.is(Verb::scatter)) {
      expected = out = in;
    } else {
      const std::int64_t before = std::accumulate(counts.begin(), counts.begin() + rank, std::int64_t{0});
      std::copy(in.begin(), in.end(), out.begin() + (model.gaps ? out_parts.offsets[rank] : before) * unit);
    }
    call.in = {out.data(), std::ssize(out) / unit};
    call.out = {out.data(), std::ssize(out) / unit};
  } else if (variant == Variant::overlapping) {
    out.insert(out.begin(), unit, untouched);
    out.resize(std::max(out.size(), in.size()));
    std::copy(in.begin(), in.end(), out.begin());
    call.in.data = out.data();
    call.out.data = out.data() + unit;
  } else if (variant == Variant::counts_left_out) {
    (model.verb == Verb::scatterv ? in_parts : out_parts).counts.clear();
  } else if (variant == Variant::allocated) {
    out_parts.counts.clear();
    out = {};
    call.out = {.context = &out};
    call.out.allocate = [](std::int64_t bytes, void* context) -> void* {
      return (*static_cast<Bytes*>(context) = Bytes(bytes, untouched)).data();
    };
  }
  way(call);

  if (variant == Variant::overlapping)
    out = Bytes(out.begin() + unit, out.begin() + unit + std::ssize(expected));
  EXPECT_EQ(out, expected);
  EXPECT_EQ(in, original);
  EXPECT_EQ(found, inner::is_v_form(model.verb) ? counts : Counts{});
}

}  // namespace

void check_moves(const Way& way, const Datatype& datatype) {
  for (int number = static_cast<int>(Verb::broadcast); number <= static_cast<int>(Verb::alltoallv);
       ++number) {
    const auto verb = static_cast<Verb>(number);
    const int root = (number + 1) % 2 * (world_size() - 1) + number % 2 * (world_size() / 2);
    const Model dense{verb, root, 19, false, datatype.bytes};
    const Model gappy{verb, root, 19, true, datatype.bytes};
    check_move(way, datatype, dense, Variant::given);
    check_move(way, datatype, {verb, 0, 1, false, datatype.bytes}, Variant::given);
    check_move(way, datatype, {verb, root, 0, false, datatype.bytes}, Variant::given);
    if (verb == Verb::broadcast) continue;
    check_move(way, datatype, dense, Variant::allocated);
    check_move(way, datatype, dense, Variant::overlapping);
    if (!dense.is(Verb::alltoall)) check_move(way, datatype, dense, Variant::own_piece);
    if (!inner::is_v_form(verb)) continue;
    check_move(way, datatype, gappy, Variant::given);
    check_move(way, datatype, gappy, Variant::counts_left_out);
    if (!dense.is(Verb::alltoall)) check_move(way, datatype, gappy, Variant::own_piece);
  }
}

// Moves see only an element's size; forms.cpp takes each type through the typed calls.
TEST(Moves, MatchASerialModel) {
  each_way([](const Way& way) { check_moves(way, Datatype::of<std::array<char, 7>>()); });
}

}  // namespace repencil::test
