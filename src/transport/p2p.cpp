// Sends each chunk with MPI as soon as it is stored, while the stage computes the next.
//
// If the buffers lie in the node's shared memory, other ranks of the node use them too. The node's clock then
// tells when all have stored a chunk, sent it, and received theirs.
#include "mpi/mpi.hpp"
#include "transport/buffered.hpp"
#include "transport/handles.hpp"
#include "transport/local_block.hpp"
#include "transport/node_clock.hpp"
#include "transport/packet.hpp"
#include "transport/registry.hpp"

namespace repencil::core {
namespace {

class PointToPoint final : public Buffered {
 public:
  explicit PointToPoint(const Setup& setup) : Buffered(setup), setup_(setup), block_(setup, Executor::Use::mpi) {
    workspace_bytes_ = block_.bytes();
    for (const Exchange& exchange : setup.schedule.exchanges) {
      const Packets& packets =
          packets_.emplace_back(Packets{packets_of(setup.schedule, setup.name, exchange.sends, setup.comm.rank()),
                                        packets_of(setup.schedule, setup.name, exchange.receives, setup.comm.rank())});
      receives_.resize(std::max(receives_.size(), packets.in.size()), MPI_REQUEST_NULL);
    }
    sends_.fill(MPI_REQUEST_NULL);
  }

  void bind() override { block_.bind(); }

  bool can_store(const ExchangeCall& call) override {
    const int depth = setup_.schedule.exchanges[call.exchange].ring.depth;
    if (depth == 0 || call.chunk < depth) return true;
    arrived(call);
    return on_node(NodeClock::sent, call, is_aggregated()) > call.chunk - depth;
  }

 private:
  struct Packets {
    std::vector<Packet> out;
    std::vector<Packet> in;
  };
  /// How far the exchange at hand has come on this rank.
  struct State {
    std::array<int, 3> counts{};  // By the clock's counter.
    bool listening = false;
    std::size_t started = 0;   // Packets that were sent off.
    std::size_t received = 0;  // The first that may not have arrived.
  };

  bool is_aggregated() const { return setup_.schedule.is_aggregated(); }

  /// The clock's value for a count of 0. That of the stored chunks also says that the exchange is open.
  static std::int64_t zero_of(const ExchangeCall& call) { return (call.tick + 1) << 11; }

  void count(NodeClock::Counter counter, const ExchangeCall& call, int value) {
    state_.counts[counter] = value;
    if (setup_.clock != nullptr) setup_.clock->publish(counter, zero_of(call) + value);
  }

  /// The least count on the node, or only this rank's. It is negative until all have opened the exchange.
  std::int64_t on_node(NodeClock::Counter counter, const ExchangeCall& call, bool all = true) const {
    return all && setup_.clock != nullptr ? setup_.clock->least(counter) - zero_of(call) : state_.counts[counter];
  }

  void listen(const ExchangeCall& call) override {
    state_ = {};
    count(NodeClock::stored, call, 0);
  }

  void post(const ExchangeCall& call, int chunk) override { count(NodeClock::stored, call, chunk + 1); }

  bool test(const ExchangeCall& call) override {
    const Exchange& exchange = setup_.schedule.exchanges[call.exchange];
    const int chunks = exchange.config.chunks;
    if (state_.counts[NodeClock::sent] <= chunks) {
      if (!state_.listening && on_node(NodeClock::stored, call) >= (exchange.receives_late ? chunks : 0))
        start_receives(call);
      const auto ready = std::clamp<std::int64_t>(on_node(NodeClock::stored, call, is_aggregated()), 0, chunks);
      const int sent = advance_sends(call, static_cast<int>(ready));
      count(NodeClock::sent, call, has_received(call) && sent == chunks ? chunks + 1 : sent);
    }
    return on_node(NodeClock::sent, call) > chunks;
  }

  void start_receives(const ExchangeCall& call) {
    MPI_Request* request = receives_.data();
    for (const Packet& packet : packets_[call.exchange].in) {
      check_mpi(MPI_Irecv(packet.data(setup_.addresses), packet.bytes, MPI_BYTE, packet.lane.peer,
                          tag_of(call.exchange), setup_.comm, request++),
                "MPI_Irecv");
    }
    state_.listening = true;
  }

  bool has_received(const ExchangeCall& call) {
    if (!state_.listening) return false;
    const std::size_t all = packets_[call.exchange].in.size();
    while (state_.received < all && is_complete(receives_[state_.received])) ++state_.received;
    return state_.received == all;
  }

  /// Sends packets of the first `ready` chunks as places in flight come free. Gives how many chunks are sent.
  int advance_sends(const ExchangeCall& call, int ready) {
    const std::vector<Packet>& packets = packets_[call.exchange].out;
    const auto is_due = [&] { return state_.started < packets.size() && packets[state_.started].chunk < ready; };
    const int places = static_cast<int>(std::min(packets.size(), sends_.size()));
    for (int completed = places; completed > 0;) {
      for (int place = 0; place < places && is_due(); ++place) {
        if (sends_[place] != MPI_REQUEST_NULL) continue;
        const Packet& packet = packets[state_.started++];
        chunks_[place] = packet.chunk;
        check_mpi(MPI_Isend(packet.data(setup_.addresses), setup_.sized ? packet.used_bytes(setup_.addresses) : packet.bytes,
                            MPI_BYTE, packet.lane.peer, tag_of(call.exchange), setup_.comm, &sends_[place]),
                  "MPI_Isend");
      }
      std::array<int, most_in_flight> which;
      check_mpi(MPI_Testsome(places, sends_.data(), &completed, which.data(), MPI_STATUSES_IGNORE), "MPI_Testsome");
      if (completed == MPI_UNDEFINED) break;
    }
    int sent = is_due() ? packets[state_.started].chunk : ready;
    for (int place = 0; place < places; ++place) {
      if (sends_[place] != MPI_REQUEST_NULL) sent = std::min(sent, chunks_[place]);
    }
    return sent;
  }

  Setup setup_;
  LocalBlock block_;
  std::vector<Packets> packets_;  // By exchange.
  State state_;
  std::vector<MPI_Request> receives_;
  std::array<MPI_Request, most_in_flight> sends_;
  std::array<int, most_in_flight> chunks_{};  // Of those sends.
};

}  // namespace

std::unique_ptr<Transport> make_p2p_transport(const Setup& setup) {
  return std::make_unique<PointToPoint>(setup);
}

}  // namespace repencil::core
