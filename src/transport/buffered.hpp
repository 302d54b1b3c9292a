// What the MPI transports share: buffers that MPI may touch, each part as soon as the device is done with it.
#pragma once

#include "transport/arena.hpp"

namespace repencil::core {

class Buffered : public Transport {
 public:
  void open(const ExchangeCall& call) final;
  void send(const ExchangeCall& call, int chunk) final;
  bool arrived(const ExchangeCall& call) final;

 protected:
  /// For buffers that lie in the workspace.
  explicit Buffered(const Setup& setup);
  /// With memory of its own. Collective.
  Buffered(const Setup& setup, const Arena& arena, Executor::Use use = Executor::Use::mpi);

  /// The receive buffers are free.
  virtual void listen(const ExchangeCall& /*call*/) {}
  /// The send buffers hold that chunk. Called for each in order.
  virtual void post(const ExchangeCall& call, int chunk) = 0;
  /// Makes progress, and tells whether all that was posted is complete.
  virtual bool test(const ExchangeCall& call) = 0;

  Memory memory_;

 private:
  static constexpr int unopened = -2;

  void post_up_to(const ExchangeCall& call, int chunk);

  std::vector<bool> involved_;  // By exchange: whether this rank has any message, or its node waits for it.
  /// On a GPU, the end of each `send` on the stream, and the chunk that it reported.
  std::vector<std::pair<std::unique_ptr<Marker>, int>> markers_;
  std::size_t markers_set_ = 0;
  std::size_t markers_passed_ = 0;
  int posted_ = unopened;
};

}  // namespace repencil::core
