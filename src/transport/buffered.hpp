// What the MPI transports share: buffers that MPI may touch, each part as soon as the device is done with it.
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

  void post_up_to(const Turn& turn, int chunk);

  std::vector<bool> involved_;  // By exchange: whether this rank has any message.
  /// On a GPU, the end of each `send` on the stream, and the chunk that it reported.
  std::vector<std::pair<std::unique_ptr<Marker>, int>> markers_;
  std::size_t markers_set_ = 0;
  std::size_t markers_passed_ = 0;
  int posted_ = unopened;
};

}  // namespace repencil::core
