#include "transport/codec.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "geometry/box.hpp"

namespace repencil::core {
namespace {

class ToFloat final : public Codec {
 public:
  std::int64_t bound(const NumberBlock& block) override { return round_up(block.numbers() * 4, 8); }

  std::int64_t encode(const NumberBlock& block, std::byte* code) override {
    return convert(block, reinterpret_cast<const double*>(block.data), reinterpret_cast<float*>(code));
  }

  std::int64_t decode(const NumberBlock& block, const std::byte* code) override {
    return convert(block, reinterpret_cast<const float*>(code), reinterpret_cast<double*>(block.data));
  }

 private:
  template <class From, class To>
  std::int64_t convert(const NumberBlock& block, const From* from, To* to) {
    const std::int64_t count = block.numbers();
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i) to[i] = static_cast<To>(from[i]);
    return bound(block);
  }
};

}  // namespace

std::vector<Feature> compression_features() {
  const auto zfp = [](const char* name, const char* detail) {
    return make_zfp_codec == nullptr ? Feature{name, false, "not in this build"}
                                     : Feature{name, true, detail};
  };
  return {{"none", true, "messages travel as they are"},
          {"float", true, "doubles travel as floats"},
          zfp("zfp", "lossless"),
          zfp("zfp-rate", "lossy, with so many bits for each number, as in zfp-rate:16"),
          zfp("zfp-accuracy", "lossy, up to an absolute error, as in zfp-accuracy:1e-9")};
}

Compression Compression::of(const Options& options) {
  const std::string text = options.compression.value_or("none");
  const std::size_t colon = text.find(':');
  Compression result{
      static_cast<Mode>(find_feature("compression", text.substr(0, colon), compression_features()))};
  const bool takes_amount = result.mode == Mode::rate || result.mode == Mode::accuracy;
  require(takes_amount == (colon != std::string::npos), "compression {} takes {}", text.substr(0, colon),
          takes_amount ? "a number, as in zfp-rate:16 or zfp-accuracy:1e-9" : "no number");
  if (takes_amount) result.amount = parse_positive("the number in compression", text.substr(colon + 1));
  require(result.mode != Mode::rate || (result.amount >= 1 && result.amount <= 64),
          "compression zfp-rate takes 1 to 64 bits, not {}", result.amount);
  return result;
}

std::unique_ptr<Codec> make_codec(const Compression& compression, const Datatype& element) {
  using enum Compression::Mode;
  if (compression.mode == none || !is_floating(element)) return nullptr;
  if (compression.mode == to_float) return is_single(element) ? nullptr : std::make_unique<ToFloat>();
  return make_zfp_codec(compression);
}

}  // namespace repencil::core
