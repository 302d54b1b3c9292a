// What the transports share whose stages store straight into the arenas of ranks on the node.
#pragma once

#include "transport/arena.hpp"
#include "transport/node_clock.hpp"
#include "transport/shared_memory.hpp"

namespace repencil::core {

/// A derived class provides the workspace's block of `block_name`.
class Mapped : public Transport {
 public:
  void bind() override;
  NodeClock* clock() final { return &clock_; }
  bool can_store(const ExchangeCall& call) override;
  bool arrived(const ExchangeCall& call) override;
  void reached(std::int64_t tick) override { clock_.publish(NodeClock::stages, tick); }

 protected:
  /// Collective. `memory_` gets blocks of `bytes`.
  Mapped(const Setup& setup, Arena arena, std::int64_t bytes = 0);

  /// Whether what this rank does next comes after that rank's stages below `tick`.
  virtual bool follows(int rank, std::int64_t tick) {
    return clock_.has_reached(setup_.schedule.nodes->place_of(rank), tick);
  }

  Setup setup_;
  Arena arena_;
  /// Each rank's header has the clock, and then where in its arena each sender of each exchange stores.
  std::shared_ptr<SharedMemory> memory_;

 private:
  std::size_t header_place(std::size_t exchange, int sender) const;
  std::vector<std::int64_t> header() const;

  NodeClock clock_;
  std::vector<std::vector<const Message*>> receives_;  // By exchange.
};

}  // namespace repencil::core
