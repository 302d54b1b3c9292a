#include "cpu/engine.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cpu/bluestein.hpp"
#include "device/host_memory.hpp"
#include "geometry/box.hpp"

namespace repencil::core {
namespace {

struct Entry {
  std::string_view name;
  std::string_view description;
  LineFft (*make)(const LineRequest&);
};

const std::array entries{
    Entry{"builtin", "repencil's own vector kernels", nullptr},
    Entry{"fftw", "FFTW", make_fftw_line},
    Entry{"mkl", "Intel MKL", make_mkl_line},
};

}  // namespace

std::vector<Feature> cpu_engines() {
  std::vector<Feature> features;
  for (const Entry& entry : entries) {
    const bool found = features.empty() || entry.make != nullptr;
    features.push_back(
        {std::string(entry.name), found, std::string(found ? entry.description : "not in this build")});
  }
  return features;
}

bool Engine::serves(std::int64_t length) const {
  if (make_ == nullptr) return false;
  // On Intel processors, MKL has up to 17 times the error that we promise if a prime factor is above 13.
  for (const int prime : {2, 3, 5, 7, 11, 13}) {
    while (length % prime == 0) length /= prime;
  }
  return length == 1 || make_ != make_mkl_line;
}

/// What both directions and all scales of one length share.
struct Engine::WholeLine {
  std::int64_t length;
  bool single_precision;
  std::int64_t pitch;  // Bytes from one line to the next.
  std::int64_t lanes;  // Lines that are gathered at once. A buffer holds as many again for the results.
  Memory buffers;      // One for each thread, which takes whichever is free.
  std::vector<std::atomic_flag> taken;
  LineFft fft;

  template <class T>
  void run(const Pass& pass, std::byte* in, double scale) const {
    constexpr std::int64_t element = 2 * sizeof(T);
    std::byte* const out = in + lanes * pitch;
    const auto factor = static_cast<T>(scale);
    const std::int64_t n = length;
    const std::int64_t step = pitch;
    for (std::int64_t first = 0; first < pass.bytes / element; first += lanes) {
      const std::int64_t count = std::min(lanes, pass.bytes / element - first);
      for (std::int64_t i = 0; i < n; ++i) {
        const std::byte* const row = pass.in[i] + first * element;
        for (std::int64_t lane = 0; lane < count; ++lane) {
          std::memcpy(in + lane * step + i * element, row + lane * element, element);
        }
      }
      for (std::int64_t lane = 0; lane < count; ++lane) fft(in + lane * step, out + lane * step);
      for (std::int64_t i = 0; i < n; ++i) {
        T* const row = reinterpret_cast<T*>(pass.out[i]) + 2 * first;
        for (std::int64_t lane = 0; lane < count; ++lane) {
          const T* const value = reinterpret_cast<const T*>(out + lane * step) + 2 * i;
          const std::array scaled{value[0] * factor, value[1] * factor};
          std::memcpy(row + 2 * lane, scaled.data(), element);
        }
        pass.ahead->fetch(2);
      }
    }
  }
};

Engine::Engine(const Options& options) : options_(options) {
  const std::vector<Feature> features = cpu_engines();
  if (options.engine) make_ = entries.at(find_feature("engine", *options.engine, features)).make;
}

Engine::~Engine() = default;

Engine::WholeLine& Engine::whole_line(std::int64_t length, bool single_precision) {
  for (const auto& line : lines_) {
    if (line->length == length && line->single_precision == single_precision) return *line;
  }
  const int threads = options_.threads.value_or(1);
  const std::int64_t element = single_precision ? 8 : 16;
  const std::int64_t pitch = round_up(length * element, cache_line) + cache_line;
  const std::int64_t lanes = std::clamp<std::int64_t>((1 << 20) / pitch, 1, cache_line / element);
  const std::int64_t bytes = 2 * lanes * pitch * threads;
  const Memory memory = allocate_host(bytes);
  bytes_ += bytes;
  const LineRequest request{length, single_precision, options_.effort > Effort::estimate, memory.get(),
                            bytes_of(memory) + lanes * pitch};
  LineFft fft = serves(length) ? make_(request) : make_long_bluestein(request, options_, bytes_);
  return *lines_.emplace_back(
      std::make_unique<WholeLine>(WholeLine{length, single_precision, pitch, lanes, memory,
                                            std::vector<std::atomic_flag>(threads), std::move(fft)}));
}

std::vector<std::byte> Engine::prepare(std::int64_t length, double scale, bool single_precision) {
  const Constants constants{&whole_line(length, single_precision), scale};
  const auto bytes = std::as_bytes(std::span(&constants, 1));
  return {bytes.begin(), bytes.end()};
}

void Engine::pass(const Pass& pass) {
  const auto [line, scale] = *static_cast<const Constants*>(pass.constants);
  std::int64_t mine = 0;
  while (line->taken[mine].test_and_set(std::memory_order_acquire))
    mine = (mine + 1) % std::ssize(line->taken);
  std::byte* const buffer = bytes_of(line->buffers) + mine * 2 * line->lanes * line->pitch;
  line->single_precision ? line->run<float>(pass, buffer, scale) : line->run<double>(pass, buffer, scale);
  line->taken[mine].clear(std::memory_order_release);
}

}  // namespace repencil::core
