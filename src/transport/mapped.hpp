// What the transports share whose stages store straight into the arenas of ranks on the node.
#pragma once

#include <functional>

#include "transport/arena.hpp"
#include "transport/shared_memory.hpp"

namespace repencil::core {

class Mapped : public Transport {
 public:
  bool can_store(const ExchangeCall& call) override;
  bool arrived(const ExchangeCall& call) override;
  void reached(std::int64_t tick) override { clock_.publish(tick); }

 protected:
  explicit Mapped(const Setup& setup) : clock_(setup.comm, setup.node) {}

  /// Collective. `start_of` gives the address, in this process, of a rank's arena.
  void bind(const Setup& setup, const Arena& arena, const std::function<std::byte*(int rank)>& start_of);

  /// Whether what this rank does next comes after that rank's stages below `tick`.
  virtual bool follows(int rank, std::int64_t tick) { return clock_.has_reached(rank, tick); }

 private:
  NodeClock clock_;
  std::vector<std::vector<const Message*>> receives_;  // By exchange.
};

}  // namespace repencil::core
