// One NCCL operation: messages that hold their stream until the peers' matching operations run.
#pragma once

#include <nccl.h>

#include <array>

#include "stand_in/cuda/memory.hpp"
#include "stand_in/cuda/streams.hpp"

namespace stand_in {

/// What the ranks of a communicator share.
struct Network {
  static constexpr int most_ranks = 64;

  /// From one rank to another. The sender offers a message only while its operation runs, and the receiver
  /// reads it from the sender's own buffer, so nothing is buffered.
  struct Channel {
    std::atomic<bool> is_offered;
    std::atomic<bool> is_asked_for;
    Location data;
    std::int64_t bytes;
    int signature;
  };

  std::atomic<int> joined;
  std::array<std::size_t, most_ranks> gpus;  ///< A hash of each rank's host and device.
  std::array<std::array<Channel, most_ranks>, most_ranks> channels;
};

struct Communicator {
  int device;
  int rank;
  int size;
  Shared<Network> network;
  bool has_failed = false;
  bool is_aborted = false;
};

struct Message {
  int peer;
  std::int64_t bytes;
  int signature;     ///< The call, type, reduction and root, which both ends must share.
  Location source;   ///< Of a send.
  char* target;      ///< Of a receive; null to leave it to `combine`.
  std::string data;  ///< Once it is received.
};

struct Messages {
  std::vector<Message> sends;
  std::vector<Message> receives;
  /// Runs at the end, when no peer reads this rank's buffers any more.
  std::function<void(std::vector<Message>& receives)> combine;
};

void enqueue(const std::shared_ptr<Communicator>& comm, Stream& stream, const char* name, Messages messages);

/// The end of this process's last operation, on any communicator.
Mark& last_nccl_operation();

}  // namespace stand_in
