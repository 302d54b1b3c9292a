#include "transport/node_clock.hpp"

#include <algorithm>
#include <atomic>

namespace repencil::core {

static_assert(std::atomic_ref<std::int64_t>::is_always_lock_free, "a lock would not reach across processes");

NodeClock::NodeClock(std::vector<std::int64_t*> headers, int own)
    : board_(headers, own), counters_(std::move(headers)), own_(counters_[own] + Board::size) {
  for (std::int64_t*& counters : counters_) counters += Board::size;
}

void NodeClock::publish(Counter counter, std::int64_t value) {
  const std::atomic_ref own(own_[counter]);
  // A store would take the cache line from every rank that polls it.
  if (own.load(std::memory_order_relaxed) != value) own.store(value, std::memory_order_release);
}

bool NodeClock::has_reached(int place, std::int64_t tick) const {
  return std::atomic_ref(counters_[place][stages]).load(std::memory_order_acquire) >= tick;
}

std::int64_t NodeClock::least(Counter counter) const {
  std::int64_t result = INT64_MAX;
  for (std::int64_t* counters : counters_)
    result = std::min(result, std::atomic_ref(counters[counter]).load(std::memory_order_acquire));
  return result;
}

}  // namespace repencil::core
