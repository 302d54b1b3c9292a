// Ways of making floating-point messages shorter.
#pragma once

#include <repencil/report.hpp>

#include <array>
#include <memory>
#include <vector>

#include "base/element.hpp"

namespace repencil::core {

/// What the option `compression` asks for.
struct Compression {
  enum class Mode { none, to_float, lossless, rate, accuracy };

  Mode mode = Mode::none;
  double amount = 0;  ///< Bits for each number, or the greatest absolute error.

  /// Throws, on this rank alone, for a mode that is unknown or not in this build.
  static Compression of(const Options& options);

  /// Whether the length of a message depends on its values.
  bool varies() const { return mode == Mode::lossless || mode == Mode::accuracy; }
};

std::vector<Feature> compression_features();

/// Dense numbers of one piece of a message.
struct NumberBlock {
  std::byte* data;
  std::array<std::int64_t, 3> extents;  ///< The fastest first; 1 where unused.
  int parts;                            ///< 2 if complex.
  bool single_precision;

  std::int64_t numbers() const { return extents[0] * extents[1] * extents[2] * parts; }
};

/// All lengths are multiples of 8 bytes.
class Codec {
 public:
  virtual ~Codec() = default;

  /// The most bytes that `encode` writes.
  virtual std::int64_t bound(const NumberBlock& block) = 0;
  /// Called once before coding: no code will lie below this address. Gives the bytes of the scratch that it
  /// takes.
  virtual std::int64_t attach(std::byte* /*lowest*/) { return 0; }
  /// Both give the length of the code.
  virtual std::int64_t encode(const NumberBlock& block, std::byte* code) = 0;
  virtual std::int64_t decode(const NumberBlock& block, const std::byte* code) = 0;
};

/// Null if numbers of this type travel as they are.
std::unique_ptr<Codec> make_codec(const Compression& compression, const Datatype& element);

/// A weak symbol is null unless CMake has added its file.
[[gnu::weak]] std::unique_ptr<Codec> make_zfp_codec(const Compression& compression);

}  // namespace repencil::core
