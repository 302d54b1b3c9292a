// Finds out by recursive doubling whether all ranks have the same token, and reduces a little data on the
// way. Unlike in a collective of MPI, the messages may differ in length, so ranks in different calls still
// meet.
#pragma once

#include <mpi.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace repencil::core {

/// Collective: gives `comm` a duplicate for relays, which no receive of the caller's can match. It is freed
/// with `comm`.
void open_relay(MPI_Comm comm);
/// That duplicate, or MPI_COMM_NULL.
MPI_Comm relay_of(MPI_Comm comm);

/// Data that travels with a token. Ranks with equal tokens must have the same kind of it.
struct Cargo {
  static constexpr std::size_t most_bytes = 2048;

  std::array<std::span<const std::byte>, 2> parts;  ///< Which are joined.
  /// Merges the data of lower ranks into that of higher ones. Without it, only one rank has data.
  void (*combine)(const void* lower, void* higher, const void* context) = nullptr;
  const void* context = nullptr;
};

class Relay {
 public:
  /// A token that agrees with none.
  static constexpr std::uint64_t dissent = 0;

  /// One at a time on each communicator.
  void start(MPI_Comm relay, std::uint64_t token, const Cargo& cargo);
  bool test();
  bool is_in_flight() const { return round_ <= last_round_; }

  // These hold once `test` has returned true, and are the same on all ranks.
  bool is_unanimous() const { return messages_[own_].token != dissent; }
  const std::byte* cargo() const { return messages_[own_].data.data(); }

 private:
  struct Message {
    int bytes;  ///< That are sent, from the token on.
    std::uint64_t token;
    alignas(std::max_align_t) std::array<std::byte, Cargo::most_bytes> data;
  };

  void post_round();
  void merge(const Message& lower, Message& higher) const;

  std::array<Message, 2> messages_;
  int own_ = 0;
  MPI_Comm comm_ = MPI_COMM_NULL;
  Cargo cargo_;
  int rank_ = 0;
  int ranks_ = 0;
  int round_ = 1;
  int last_round_ = 0;
  int peer_ = 0;
  bool receives_ = false;
  std::array<MPI_Request, 2> requests_{};  // To receive, and to send.
};

}  // namespace repencil::core
