#include "cpu/caches.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <bit>
#include <fstream>
#include <string>

namespace repencil::core {
namespace {

/// Empty if the file is missing.
std::string word_in(const std::string& path) {
  std::string word;
  std::ifstream(path) >> word;
  return word;
}

/// The CPUs in a mask such as "00ff,0000ffff"; at least 1.
int count_of(const std::string& mask) {
  int count = 0;
  for (const char digit : mask) {
    if (digit != ',') count += std::popcount(std::stoul(std::string(1, digit), nullptr, 16));
  }
  return std::max(count, 1);
}

/// Linux tells which CPUs share each cache, so the shares also hold with several sockets or chiplets.
Caches read_caches() {
  Caches result;
  const std::string cpu = fmt::format("/sys/devices/system/cpu/cpu{}/", std::max(sched_getcpu(), 0));
  const int threads_per_core = count_of(word_in(cpu + "topology/thread_siblings"));
  for (int index = 0;; ++index) {
    const std::string cache = fmt::format("{}cache/index{}/", cpu, index);
    const std::string level = word_in(cache + "level");
    if (level.empty()) return result;
    std::int64_t kibibytes = 0;
    std::ifstream(cache + "size") >> kibibytes;
    const int cores = std::max(count_of(word_in(cache + "shared_cpu_map")) / threads_per_core, 1);
    if (kibibytes > 0 && level == "2") result.level2 = 1024 * kibibytes / cores;
    if (kibibytes > 0 && level == "3") result.level3 = 1024 * kibibytes / cores;
  }
}

}  // namespace

const Caches& caches() {
  static const Caches found = read_caches();
  return found;
}

}  // namespace repencil::core
