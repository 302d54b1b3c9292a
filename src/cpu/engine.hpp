// FFTs of whole lines, such as other libraries', as one step of a line program that takes the place of the
// butterflies.
#pragma once

#include <repencil/report.hpp>

#include <functional>
#include <memory>
#include <vector>

#include "cpu/kernels.hpp"

namespace repencil::core {

/// An unscaled forward FFT of one contiguous complex line into another. Both start on a cache line, and the
/// first may be overwritten. Several threads may call it at once.
using LineFft = std::function<void(void* in, void* out)>;

struct LineRequest {
  std::int64_t length;
  bool single_precision;
  bool may_time;  ///< Whether the library may time its own algorithms.
  void* in;       ///< Lines that it may overwrite while it plans.
  void* out;
};

/// A weak symbol is null unless CMake has added the engine's file.
[[gnu::weak]] LineFft make_fftw_line(const LineRequest& request);
[[gnu::weak]] LineFft make_mkl_line(const LineRequest& request);

/// The default comes first.
std::vector<Feature> cpu_engines();

/// The engine of one plan, with the lines that it has prepared.
class Engine {
 public:
  /// Throws for an engine that is unknown, or not in this build.
  explicit Engine(const Options& options);
  ~Engine();

  /// Whether another library, rather than the butterflies, transforms lines of that length.
  bool serves(std::int64_t length) const;

  /// The constants with which `pass` transforms `length` rows and multiplies them by `scale`. A length that
  /// no other library serves goes to cpu/bluestein.hpp.
  std::vector<std::byte> prepare(std::int64_t length, double scale, bool single_precision);
  static void pass(const Pass& pass);
  /// Taken so far, but for what other libraries take.
  std::int64_t bytes() const { return bytes_; }

 private:
  struct WholeLine;
  struct Constants {
    WholeLine* line;
    double scale;
  };

  WholeLine& whole_line(std::int64_t length, bool single_precision);

  LineFft (*make_)(const LineRequest&) = nullptr;
  Options options_;
  std::int64_t bytes_ = 0;
  std::vector<std::unique_ptr<WholeLine>> lines_;
};

}  // namespace repencil::core
