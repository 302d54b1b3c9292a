#include "stand_in/cuda/rules.hpp"

#include <array>
#include <cstdlib>
#include <random>
#include <thread>

namespace stand_in {

std::int64_t variable(const char* name, std::int64_t otherwise) {
  const char* text = std::getenv(fmt::format("STAND_IN_{}", name).c_str());
  return text == nullptr ? otherwise : std::stoll(text);
}

Settings& settings() {
  static Settings instance;
  return instance;
}

Holdings holdings() {
  const Entry entry;
  return held;
}

void breach(Rule rule, std::string_view fault) {
  constexpr std::array names{"streams",  "device memory", "freed memory", "events",  "IPC",     "devices",
                             "launches", "cuFFT",         "NCCL",         "NVSHMEM", "progress"};
  const int number = static_cast<int>(rule);
  fmt::print(stderr, "CUDA stand-in: rule {} ({}) is broken: {}\n", number, names.at(number - 1), fault);
  std::abort();
}

std::mutex& mutex() {
  static std::mutex instance;
  return instance;
}

std::int64_t roll(std::int64_t count) {
  // Each rank draws its own numbers from the one seed.
  const auto rank = [](const char* name) { return std::getenv(name) ? std::stoi(std::getenv(name)) : 0; };
  static std::mt19937_64 dice(1000 * settings().seed + rank("OMPI_COMM_WORLD_RANK") + rank("PMI_RANK"));
  return static_cast<std::int64_t>(dice() % count);
}

Entry::Entry() : lock_(mutex()) {
  if (roll(64) != 0) return;
  const std::chrono::microseconds delay(roll(settings().host_delay + 1));
  lock_.unlock();
  std::this_thread::sleep_for(delay);
  lock_.lock();
}

}  // namespace stand_in
