// Encodes each chunk before another transport carries it, and decodes what arrives.
#include <algorithm>
#include <cstring>

#include "mpi/agree.hpp"
#include "transport/arena.hpp"
#include "transport/codec.hpp"
#include "transport/registry.hpp"

namespace repencil::core {
namespace {

/// Merges axes until at most three are left, and none is so thin that a codec would mostly code padding.
std::array<std::int64_t, 3> extents_of(const Box& box, const Index& order) {
  constexpr std::int64_t thick = 8;
  std::array<std::int64_t, 3> extents{1, 1, 1};
  int last = 0;
  for (int i = order.size() - 1; i >= 0; --i) {
    if (extents[last] >= thick && last < 2) ++last;
    extents[last] *= box.extent(order[i]);
  }
  if (last > 0 && extents[last] < thick) extents[last - 1] *= std::exchange(extents[last], 1);
  return extents;
}

/// The piece, or each of its fields if other pieces of its chunk lie between those.
std::vector<Piece> dense_parts_of(const Piece& piece, int fields) {
  if (fields == 1 || span_of(piece.box.shape(), piece.strides) == piece.box.size()) return {piece};
  std::vector<Piece> parts;
  parts.reserve(fields);
  for (int field = 0; field < fields; ++field)
    parts.push_back(piece.within(slice(piece.box, piece.box.axes() - 1, field, fields)));
  return parts;
}

class Compressed final : public Transport {
 public:
  Compressed(const Setup& setup, const TransportEntry& entry, std::unique_ptr<Codec> codec,
             bool single_precision)
      : codec_(std::move(codec)),
        single_precision_(single_precision),
        sized_(Compression::of(setup.options).varies()) {
    agree(setup.comm, [&] {
      const Arena arena(setup.schedule, setup.name);
      workspace_bytes_ = arena.bytes();
      memory_ = setup.executor.allocate(arena.bytes(), Executor::Use::kernels);
      arena.bind(bytes_of(memory_), setup.addresses);
      coded_.buffers = setup.schedule.buffers;
      coded_.nodes = setup.schedule.nodes;
      coded_.exchanges = setup.schedule.exchanges;
      addresses_.resize(setup.addresses.size());
      for (Exchange& exchange : coded_.exchanges) {
        sends_.push_back(recut(setup, exchange, exchange.sends));
        receives_.push_back(recut(setup, exchange, exchange.receives));
      }
    });
    carrier_ = entry.make({.name = setup.name,
                           .comm = setup.comm,
                           .host = setup.host,
                           .schedule = coded_,
                           .options = setup.options,
                           .executor = setup.executor,
                           .addresses = addresses_,
                           .workspace = workspace_,
                           .sized = sized_});
    carrier_->bind();
    carrier_->connect();
    workspace_bytes_ += carrier_->workspace_bytes();
    std::byte* lowest = nullptr;
    for (std::byte* address : addresses_) {
      if (address != nullptr && (lowest == nullptr || address < lowest)) lowest = address;
    }
    agree(setup.comm, [&] { workspace_bytes_ += codec_->attach(lowest); });
  }

  void open(const ExchangeCall& call) override {
    encoded_ = 0;
    carrier_->open(of_codes(call));
  }

  void send(const ExchangeCall& call, int chunk) override {
    const std::vector<CompressedChunk>& chunks = sends_[call.exchange];
    for (; encoded_ < chunks.size() && chunks[encoded_].chunk <= chunk; ++encoded_) {
      const CompressedChunk& coded = chunks[encoded_];
      std::byte* const code = addresses_[coded.buffer] + coded.offset;
      std::int64_t length = header_bytes();
      // Stale values of fields that the call lacks would cost the others their accuracy.
      std::byte* const values = coded.blocks[0].data;
      const std::int64_t field_bytes = coded.bytes / call.share.fields;
      std::fill(values + call.share.used * field_bytes, values + call.share.fields * field_bytes,
                std::byte{0});
      for (const NumberBlock& block : coded.blocks) length += codec_->encode(block, code + length);
      std::memcpy(code, &length, header_bytes());
    }
    carrier_->send(of_codes(call), chunk);
  }

  bool arrived(const ExchangeCall& call) override {
    if (!carrier_->arrived(of_codes(call))) return false;
    if (std::exchange(decoded_, call.tick) == call.tick) return true;
    for (const CompressedChunk& coded : receives_[call.exchange]) {
      const std::byte* code = addresses_[coded.buffer] + coded.offset + header_bytes();
      for (const NumberBlock& block : coded.blocks) code += codec_->decode(block, code);
    }
    return true;
  }

  bool is_eager() const override { return carrier_->is_eager(); }

 private:
  /// One chunk of one message, and where its code lies.
  struct CompressedChunk {
    int chunk;
    int buffer;
    std::int64_t offset;
    std::int64_t bytes;  ///< Of its values.
    std::vector<NumberBlock> blocks;
  };

  /// Codes do not lie field by field.
  static ExchangeCall of_codes(ExchangeCall call) {
    call.share = {};
    return call;
  }

  std::int64_t header_bytes() const { return sized_ ? sizeof(std::int64_t) : 0; }

  /// Gives the messages the lengths of their codes, and lists their compressed chunks in order of chunk.
  std::vector<CompressedChunk> recut(const Setup& setup, const Exchange& exchange,
                                     std::vector<Message>& messages) {
    const int parts = static_cast<int>(exchange.element_bytes / (single_precision_ ? 4 : 8));
    std::vector<CompressedChunk> chunks;
    for (Message& message : messages) {
      if (message.transport != setup.name) continue;
      std::vector<std::int64_t> cuts{0};
      auto piece = message.pieces.begin();
      for (int chunk = 0; chunk + 1 < std::ssize(message.cuts); ++chunk) {
        CompressedChunk coded{chunk, message.buffer, cuts.back(), message.chunk_bytes(chunk)};
        std::int64_t end = coded.offset + header_bytes();
        for (; piece != message.pieces.end() &&
               piece->offset * exchange.element_bytes < message.cuts[chunk + 1];
             ++piece) {
          for (const Piece& dense : dense_parts_of(*piece, setup.schedule.fields)) {
            coded.blocks.push_back({setup.addresses[message.buffer] + dense.offset * exchange.element_bytes,
                                    extents_of(dense.box, exchange.order), parts, single_precision_});
            end += codec_->bound(coded.blocks.back());
          }
        }
        cuts.push_back(coded.blocks.empty() ? coded.offset : end);
        if (!coded.blocks.empty()) chunks.push_back(std::move(coded));
      }
      message.cuts = std::move(cuts);
    }
    std::stable_sort(chunks.begin(), chunks.end(), [](auto& a, auto& b) { return a.chunk < b.chunk; });
    return chunks;
  }

  std::unique_ptr<Codec> codec_;
  bool single_precision_;
  bool sized_;
  Memory memory_;                      // The messages as the stages see them.
  Schedule coded_;                     // Only its exchanges, as the carrier sees them.
  std::vector<std::byte*> addresses_;  // Of the codes.
  Workspace workspace_;
  std::unique_ptr<Transport> carrier_;
  std::vector<std::vector<CompressedChunk>> sends_;  // By exchange.
  std::vector<std::vector<CompressedChunk>> receives_;
  std::size_t encoded_ = 0;
  std::int64_t decoded_ = -1;  // The tick of the last exchange that was.
};

}  // namespace

std::unique_ptr<Transport> make_transport(const TransportEntry& entry, const Setup& setup) {
  const Datatype& element = setup.schedule.program(Operation::forward).stages[0].element_in;
  std::unique_ptr<Codec> codec;
  if (!entry.mapped) codec = make_codec(Compression::of(setup.options), element);
  if (!codec) return entry.make(setup);
  return std::make_unique<Compressed>(setup, entry, std::move(codec), is_single(element));
}

}  // namespace repencil::core
