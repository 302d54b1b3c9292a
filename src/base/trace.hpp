// Ranges that mark what the library is doing. They feed the per-stage timers, a profiler, and the trace file
// that REPENCIL_TRACE names.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace repencil::core {

/// Lasts until it is destroyed.
class TraceRange {
 public:
  struct Style {
    std::uint32_t colour;  ///< 0xRRGGBB.
    bool nested = true;    ///< If not, it may overlap other ranges and end on another thread.
  };
  static constexpr Style exchange{0xe15759, false};

  /// The first word of `name` sets the colour. Adds its duration to `seconds`, if given.
  explicit TraceRange(const char* name, double* seconds = nullptr);
  TraceRange(const char* name, Style style, double* seconds = nullptr);
  TraceRange(const TraceRange&) = delete;
  ~TraceRange();

 private:
  Style style_;
  double* seconds_;
  std::string name_;  // Only for the trace file.
  std::uint64_t handle_ = 0;
  std::chrono::steady_clock::time_point start_;
};

/// Throws, on this rank alone, if a trace file is asked for and cannot be written.
void check_trace_file();

/// Where ranges go besides. src/cuda sets these for NVTX from the initialiser of a static variable.
inline std::uint64_t (*open_profiler_range)(const char* name, TraceRange::Style style) = nullptr;
inline void (*close_profiler_range)(std::uint64_t handle, TraceRange::Style style) = nullptr;

}  // namespace repencil::core
