// Finds out, while a stage is in use, whether its results should bypass the cache.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace repencil::core {

/// Ordinary stores into a peer's memory are the faster if the two cores share a cache, and can be twice as
/// slow if they do not. A virtual machine hides which is the case, and may move its cores at any time. So
/// each run is timed, and now and then two runs take the slower way. Results are the same either way.
class StoreTrial {
 public:
  /// For the next run.
  bool streams() const {
    if (runs_ < 4) return runs_ < 2;
    // A reader finds streamed results in main memory, which the writer's time does not show.
    const bool is_faster = 1.1 * seconds_of(true) < seconds_of(false);
    return runs_ % period < period - 2 ? is_faster : tries_streaming_;
  }

  /// With the time of that run.
  void record(double seconds) {
    const bool streamed = streams();
    if (runs_ % period < period - 2) tries_streaming_ = !streamed;
    seconds_[streamed] = {seconds, seconds_[streamed][0]};
    ++runs_;
  }

 private:
  static constexpr std::int64_t period = 128;

  /// The first run after a change finds the caches as the other way left them.
  double seconds_of(bool streamed) const { return std::ranges::min(seconds_[streamed]); }

  std::array<std::array<double, 2>, 2> seconds_{};  // The last two runs of each way.
  std::int64_t runs_ = 0;
  bool tries_streaming_ = false;
};

}  // namespace repencil::core
