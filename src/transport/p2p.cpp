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
  explicit PointToPoint(const Setup& setup)
      : Buffered(setup), setup_(setup), block_(setup, Executor::Use::mpi) {
    workspace_bytes_ = block_.bytes();
    for (const Exchange& exchange : setup.schedule.exchanges) {
      packets_.emplace_back(
          Packets{packets_of(setup.schedule, setup.name, exchange.sends, setup.comm.rank()),
                  packets_of(setup.schedule, setup.name, exchange.receives, setup.comm.rank())});
    }
    sends_.fill(MPI_REQUEST_NULL);
  }

  void bind() override { block_.bind(); }

  void connect() override {
    for (int exchange = 0; exchange < std::ssize(packets_); ++exchange) {
      Packets& packets = packets_[exchange];
      packets.sends.clear();
      packets.receives.clear();
      for (const Packet& packet : packets.in)
        packets.receives.add_receive(packet.data(setup_.addresses), packet.bytes, packet.lane.peer,
                                     tag_of(exchange), setup_.comm);
      for (const Packet& packet : packets.out) {
        if (setup_.sized) break;
        packets.sends.add_send(packet.data(setup_.addresses), packet.bytes, packet.lane.peer,
                               tag_of(exchange), setup_.comm);
      }
    }
  }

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
    Requests sends;
    Requests receives;
  };
  /// How far the exchange at hand has come on this rank.
  struct State {
    std::array<int, 3> counts{};  // By the clock's counter.
    bool listening = false;
    std::size_t started = 0;  // Packets that were sent off.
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
    return all && setup_.clock != nullptr ? setup_.clock->least(counter) - zero_of(call)
                                          : state_.counts[counter];
  }

  void listen(const ExchangeCall& call) override {
    state_ = {};
    count(NodeClock::stored, call, 0);
  }

  void post(const ExchangeCall& call, int chunk) override { count(NodeClock::stored, call, chunk + 1); }

  bool test(const ExchangeCall& call) override {
    const Exchange& exchange = setup_.schedule.exchanges[call.exchange];
    const int chunks = exchange.config.chunks;
    Requests& receives = packets_[call.exchange].receives;
    if (state_.counts[NodeClock::sent] <= chunks) {
      if (!state_.listening && on_node(NodeClock::stored, call) >= (exchange.receives_late ? chunks : 0)) {
        receives.start_all();
        state_.listening = true;
      }
      const auto ready =
          std::clamp<std::int64_t>(on_node(NodeClock::stored, call, is_aggregated()), 0, chunks);
      const int sent = advance_sends(call, static_cast<int>(ready));
      count(NodeClock::sent, call, state_.listening && receives.test() && sent == chunks ? chunks + 1 : sent);
    }
    return on_node(NodeClock::sent, call) > chunks;
  }

  MPI_Request start_send(const ExchangeCall& call, std::size_t index) {
    Packets& packets = packets_[call.exchange];
    if (!setup_.sized && call.share.is_all()) return packets.sends.start(index);
    const Packet& packet = packets.out[index];  // Its length differs from call to call, so it cannot persist.
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(MPI_Isend(packet.data(setup_.addresses),
                        packet.used_bytes(setup_.addresses, call.share, setup_.sized), MPI_BYTE,
                        packet.lane.peer, tag_of(call.exchange), setup_.comm, &request),
              "MPI_Isend");
    return request;
  }

  /// Sends packets of the first `ready` chunks as places in flight come free. Gives how many chunks are sent.
  int advance_sends(const ExchangeCall& call, int ready) {
    const std::vector<Packet>& packets = packets_[call.exchange].out;
    const auto is_due = [&] {
      return state_.started < packets.size() && packets[state_.started].chunk < ready;
    };
    const int places = static_cast<int>(std::min(packets.size(), sends_.size()));
    for (int completed = places; completed > 0;) {
      for (int place = 0; place < places && is_due(); ++place) {
        if (sends_[place] != MPI_REQUEST_NULL) continue;
        chunks_[place] = packets[state_.started].chunk;
        sends_[place] = start_send(call, state_.started++);
      }
      std::array<int, most_in_flight> which;
      check_mpi(MPI_Testsome(places, sends_.data(), &completed, which.data(), MPI_STATUSES_IGNORE),
                "MPI_Testsome");
      if (completed == MPI_UNDEFINED) break;
      for (int i = 0; i < completed; ++i) sends_[which[i]] = MPI_REQUEST_NULL;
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
  std::array<MPI_Request, most_in_flight> sends_;  // Those in flight.
  std::array<int, most_in_flight> chunks_{};       // Of those sends.
};

}  // namespace

std::unique_ptr<Transport> make_p2p_transport(const Setup& setup) {
  return std::make_unique<PointToPoint>(setup);
}

}  // namespace repencil::core
