// Ranges that mark what the library is doing. They feed the per-stage timers.
#pragma once

#include <chrono>

namespace repencil::core {

/// Lasts until the end of its scope, and adds its duration to `seconds`, if given.
class TraceRange {
 public:
  explicit TraceRange(const char* /*name*/, double* seconds = nullptr) : seconds_(seconds) {}
  TraceRange(const TraceRange&) = delete;
  ~TraceRange() {
    if (seconds_ != nullptr) *seconds_ += std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;

  double* seconds_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace repencil::core
