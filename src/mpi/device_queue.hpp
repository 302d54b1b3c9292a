// Keeps the GPU calls of this process in one order, whichever of their votes ends first.
//
// NCCL and NVSHMEM hold a stream until their peers run the same call. If two ranks put such a call on
// different sides of another that waits for a peer, each stream waits for the other for ever.
#pragma once

namespace repencil::core {

/// A call's place in the process's one queue, from its start until it has enqueued all its work.
class DeviceQueuePlace {
 public:
  DeviceQueuePlace() = default;
  DeviceQueuePlace(const DeviceQueuePlace&) = delete;
  ~DeviceQueuePlace() { leave(); }

  /// An `ordered` call is one that can use NCCL or NVSHMEM. It passes no other call, and none passes it.
  void join(bool ordered);
  bool may_enqueue() const { return !joined_ || !is_held_back(); }
  /// Harmless outside the queue.
  void leave() noexcept {
    if (joined_) unlink();
  }

 private:
  bool is_held_back() const;
  void unlink() noexcept;

  bool joined_ = false;
  bool ordered_ = false;
  DeviceQueuePlace* earlier_ = nullptr;
};

}  // namespace repencil::core
