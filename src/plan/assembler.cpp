#include "plan/assembler.hpp"

namespace repencil::core {

Assembler::Assembler(const Job& job, const Choice& choice, int rank) : job(job), rank(rank) {
  schedule.choice = choice;
  schedule.fields = job.fields;
  schedule.buffers = schedule.multiplier_buffer() + 1;
}

Box Assembler::with_fields(Box box) const {
  if (job.fields == 1) return box;
  box.lower.push_back(0);
  box.upper.push_back(job.fields);
  return box;
}

Index Assembler::order_with_fields(const Index& order) const {
  if (job.fields == 1) return order;
  Index result{job.axes()};
  for (const std::int64_t axis : order) result.push_back(axis);
  return result;
}

std::vector<Piece> Assembler::arrays(int first_buffer, const Placement& placement, const Box& box) const {
  if (box.empty()) return {};
  Piece piece{first_buffer, with_fields(box), 0, placement.strides};
  for (int axis = 0; axis < job.axes(); ++axis) {
    piece.offset +=
        (box.lower[axis] - placement.box.lower[axis] + placement.ghosts[axis]) * piece.strides[axis];
  }
  if (job.fields == 1) return {piece};
  piece.strides.push_back(0);
  std::vector<Piece> pieces(job.fields, piece);
  for (int field = 0; field < job.fields; ++field) {
    pieces[field].buffer += field;
    pieces[field].box = slice(piece.box, job.axes(), field, job.fields);
  }
  return pieces;
}

bool Assembler::is_mapped(int peer, const ExchangeConfig& config) const {
  return peer == rank || (!config.mapped.empty() && job.nodes[peer] == job.nodes[rank]);
}

const std::string& Assembler::transport_to(int peer, const ExchangeConfig& config) const {
  static const std::string self = self_transport;
  if (peer == rank) return self;
  return is_mapped(peer, config) ? config.mapped : config.messages;
}

Message Assembler::message(int peer, const ExchangeConfig& config,
                           const std::vector<std::vector<Box>>& chunks, const Index& order,
                           std::int64_t element_bytes) {
  Message message{peer, schedule.buffers++, transport_to(peer, config), {0}, {}};
  const bool padded = schedule.choice.padded && is_mapped(peer, config);
  std::int64_t elements = 0;
  for (const std::vector<Box>& boxes : chunks) {
    for (const Box& box : boxes) {
      if (box.empty()) continue;
      const Shape shape = box.shape();
      const Index strides =
          padded ? padded_strides(shape, order, element_bytes) : dense_strides(shape, order);
      message.pieces.push_back({message.buffer, box, elements, strides});
      elements += span_of(shape, strides);
    }
    message.cuts.push_back(elements * element_bytes);
  }
  return message;
}

int Assembler::add(Exchange exchange) {
  for (Message& send : exchange.sends) {
    for (const Message& receive : exchange.receives) {
      if (send.peer != rank) break;
      if (receive.peer == rank) send = receive;
    }
  }
  schedule.exchanges.push_back(std::move(exchange));
  return static_cast<int>(schedule.exchanges.size()) - 1;
}

std::vector<Piece> pieces_of(const std::vector<Message>& messages) {
  std::vector<Piece> pieces;
  for (const Message& message : messages)
    pieces.insert(pieces.end(), message.pieces.begin(), message.pieces.end());
  return pieces;
}

}  // namespace repencil::core
