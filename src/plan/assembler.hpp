// The parts from which every kind of program is put together: the caller's arrays, and messages.
#pragma once

#include <vector>

#include "plan/job.hpp"
#include "plan/schedule.hpp"

namespace repencil::core {

/// Adds to one rank's schedule.
class Assembler {
 public:
  Assembler(const Job& job, const Choice& choice, int rank);

  /// The box or order with the fields' axis, if there is one.
  Box with_fields(Box box) const;
  Index order_with_fields(const Index& order) const;

  /// The cells of `box` in the caller's arrays, whose buffers start at `first_buffer`.
  std::vector<Piece> arrays(int first_buffer, const Placement& placement, const Box& box) const;

  /// The transport that serves `peer`, and whether that one is mapped.
  const std::string& transport_to(int peer, const ExchangeConfig& config) const;
  bool is_mapped(int peer, const ExchangeConfig& config) const;

  /// Lays boxes out one after another in a new buffer, a list of them for each chunk.
  Message message(int peer, const ExchangeConfig& config, const std::vector<std::vector<Box>>& chunks,
                  const Index& order, std::int64_t element_bytes);

  /// Adds an exchange, in which a rank's message to itself has one buffer, and gives its number.
  int add(Exchange exchange);

  const Job& job;
  const int rank;
  Schedule schedule;
};

/// The pieces of all messages, in order.
std::vector<Piece> pieces_of(const std::vector<Message>& messages);

}  // namespace repencil::core
