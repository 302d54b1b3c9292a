// Sends each chunk with MPI as soon as it is stored, while the stage computes the next.
#include <algorithm>

#include "comm/agree.hpp"
#include "comm/mpi.hpp"
#include "transport/arena.hpp"
#include "transport/registry.hpp"

namespace repencil::core {
namespace {

/// One MPI message.
struct Packet {
  int chunk;
  int peer;
  std::byte* data;
  int bytes;
};

class PointToPoint final : public Transport {
 public:
  explicit PointToPoint(const Setup& setup) : comm_(setup.comm), executor_(setup.executor) {
    agree(setup.comm, [&] {
      const Arena arena(setup.schedule, setup.name, true);
      workspace_bytes_ = arena.bytes();
      memory_ = executor_.allocate(arena.bytes(), Executor::Use::mpi);
      arena.bind(bytes_of(memory_), setup.addresses);
      for (const Exchange& exchange : setup.schedule.exchanges) {
        sends_.push_back(packets(setup, exchange.sends));
        receives_.push_back(packets(setup, exchange.receives));
        requests_.reserve(sends_.back().size() + receives_.back().size());
      }
    });
  }

  void open(const Turn& /*turn*/) override {
    requests_.clear();
    listening_ = false;
    sent_ = 0;
    stored_ = -1;
  }

  void send(const Turn& turn, int chunk) override {
    stored_ = chunk;
    arrived(turn);
  }

  bool arrived(const Turn& turn) override {
    const std::vector<Packet>& sends = sends_[turn.exchange];
    const bool behind = sent_ < sends.size() || (!listening_ && !receives_[turn.exchange].empty());
    if (behind && !executor_.is_idle()) return false;
    if (behind) post(turn.exchange);
    int done = 0;
    check_mpi(MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE),
              "MPI_Testall");
    return done != 0;
  }

 private:
  /// In order of chunk, and within one starting past this rank, so that not all ranks serve the same peer
  /// first.
  static std::vector<Packet> packets(const Setup& setup, const std::vector<Message>& messages) {
    constexpr std::int64_t most_bytes = 1 << 30;  // MPI 3 counts in int.
    std::vector<Packet> result;
    for (const Message* message : served_by(setup.name, messages)) {
      for (int chunk = 0; chunk + 1 < std::ssize(message->cuts); ++chunk) {
        const std::int64_t end = message->cuts[chunk + 1];
        for (std::int64_t at = message->cuts[chunk]; at < end; at += most_bytes) {
          result.push_back({chunk, message->peer, setup.addresses[message->buffer] + at,
                            static_cast<int>(std::min(most_bytes, end - at))});
        }
      }
    }
    const int rank = setup.comm.rank();
    std::stable_sort(result.begin(), result.end(), [&](const Packet& a, const Packet& b) {
      return std::pair(a.chunk, a.peer < rank) < std::pair(b.chunk, b.peer < rank);
    });
    return result;
  }

  void post(int exchange) {
    const int tag = 1 + exchange;
    for (const Packet& packet : receives_[exchange]) {
      if (listening_) break;
      check_mpi(
          MPI_Irecv(packet.data, packet.bytes, MPI_BYTE, packet.peer, tag, comm_, &requests_.emplace_back()),
          "MPI_Irecv");
    }
    listening_ = true;
    for (; sent_ < sends_[exchange].size() && sends_[exchange][sent_].chunk <= stored_; ++sent_) {
      const Packet& packet = sends_[exchange][sent_];
      check_mpi(
          MPI_Isend(packet.data, packet.bytes, MPI_BYTE, packet.peer, tag, comm_, &requests_.emplace_back()),
          "MPI_Isend");
    }
  }

  MPI_Comm comm_;
  Executor& executor_;
  Memory memory_;
  std::vector<std::vector<Packet>> sends_;  // By exchange.
  std::vector<std::vector<Packet>> receives_;
  std::vector<MPI_Request> requests_;
  bool listening_ = false;
  std::size_t sent_ = 0;
  int stored_ = -1;
};

}  // namespace

std::unique_ptr<Transport> make_p2p_transport(const Setup& setup) {
  return std::make_unique<PointToPoint>(setup);
}

}  // namespace repencil::core
