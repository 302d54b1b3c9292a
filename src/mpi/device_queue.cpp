#include "mpi/device_queue.hpp"

#include <mutex>
#include <utility>

namespace repencil::core {
namespace {

std::mutex mutex;
DeviceQueuePlace* latest = nullptr;

}  // namespace

void DeviceQueuePlace::join(bool ordered) {
  const std::lock_guard lock(mutex);
  joined_ = true;
  ordered_ = ordered;
  earlier_ = std::exchange(latest, this);
}

bool DeviceQueuePlace::is_held_back() const {
  const std::lock_guard lock(mutex);
  for (const DeviceQueuePlace* other = earlier_; other != nullptr; other = other->earlier_) {
    if (ordered_ || other->ordered_) return true;
  }
  return false;
}

void DeviceQueuePlace::unlink() noexcept {
  const std::lock_guard lock(mutex);
  DeviceQueuePlace** link = &latest;
  while (*link != this) link = &(*link)->earlier_;
  *link = earlier_;
  joined_ = false;
}

}  // namespace repencil::core
