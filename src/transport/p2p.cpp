// Sends each chunk with MPI as soon as it is stored, while the stage computes the next.
#include "mpi/agree.hpp"
#include "mpi/mpi.hpp"
#include "transport/buffered.hpp"
#include "transport/handles.hpp"
#include "transport/packet.hpp"
#include "transport/registry.hpp"

namespace repencil::core {
namespace {

class PointToPoint final : public Buffered {
 public:
  explicit PointToPoint(const Setup& setup)
      : Buffered(setup, Arena(setup.schedule, setup.name, true)), comm_(setup.comm), sized_(setup.sized) {
    agree(setup.comm, [&] {
      for (const Exchange& exchange : setup.schedule.exchanges) {
        const int tag = tag_of(static_cast<int>(traffic_.size()));
        Traffic& traffic = traffic_.emplace_back(Traffic{packets_of(setup, exchange.sends)});
        for (const Packet& packet : packets_of(setup, exchange.receives)) {
          traffic.receives.add_receive(packet.data, packet.bytes, packet.message->peer, tag, comm_);
        }
        for (const Packet& packet : traffic.packets) {
          if (!sized_) traffic.sends.add_send(packet.data, packet.bytes, packet.message->peer, tag, comm_);
        }
        varying_.reserve(traffic.packets.size());
      }
    });
  }

 private:
  struct Traffic {
    std::vector<Packet> packets;  // Those to send.
    Requests sends;
    Requests receives;
  };

  void listen(const ExchangeCall& call) override {
    traffic_[call.exchange].receives.start_all();
    varying_.clear();
    sent_ = 0;
  }

  void post(const ExchangeCall& call, int chunk) override {
    Traffic& traffic = traffic_[call.exchange];
    for (; sent_ < traffic.packets.size() && traffic.packets[sent_].chunk == chunk; ++sent_) {
      const Packet& packet = traffic.packets[sent_];
      if (sized_) {
        check_mpi(MPI_Isend(packet.data, packet.used_bytes(), MPI_BYTE, packet.message->peer,
                            tag_of(call.exchange), comm_, &varying_.emplace_back()),
                  "MPI_Isend");
      } else {
        traffic.sends.start(sent_);
      }
    }
  }

  bool test(const ExchangeCall& call) override {
    Traffic& traffic = traffic_[call.exchange];
    return traffic.receives.test() && traffic.sends.test() && test_all(varying_);
  }

  MPI_Comm comm_;
  bool sized_;
  std::vector<Traffic> traffic_;      // By exchange.
  std::vector<MPI_Request> varying_;  // Sends whose length differs from call to call cannot persist.
  std::size_t sent_ = 0;
};

}  // namespace

std::unique_ptr<Transport> make_p2p_transport(const Setup& setup) {
  return std::make_unique<PointToPoint>(setup);
}

}  // namespace repencil::core
