// What the MPI transports share: buffers that MPI may touch, and only while the device is idle.
#pragma once

#include "transport/arena.hpp"

namespace repencil::core {

class Buffered : public Transport {
 public:
  void open(const Turn& turn) final;
  void send(const Turn& turn, int chunk) final;
  bool arrived(const Turn& turn) final;

 protected:
  /// Collective.
  Buffered(const Setup& setup, const Arena& arena, Executor::Use use = Executor::Use::mpi);

  /// The receive buffers are free.
  virtual void listen(const Turn& /*turn*/) {}
  /// The send buffers hold that chunk. Called for each in order.
  virtual void post(const Turn& turn, int chunk) = 0;
  /// Makes progress, and tells whether all that was posted is complete.
  virtual bool test(const Turn& turn) = 0;

  Memory memory_;

 private:
  static constexpr int unopened = -2;

  Executor& executor_;
  std::vector<bool> involved_;  // By exchange: whether this rank has any message.
  int stored_ = -1;
  int posted_ = unopened;
};

}  // namespace repencil::core
