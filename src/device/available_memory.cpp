#include "device/available_memory.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <optional>

namespace repencil::core {
namespace {

/// The number that follows `key` in a file, or that starts it.
std::optional<double> number_in(const std::string& path, const std::string& key = "") {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;) {
  }
  double number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

/// The names that one version of Linux's control groups has.
struct GroupFiles {
  std::string folder, limit, use, prefix;
};

/// The least over a group and those around it.
double left_in(const GroupFiles& files, std::string group) {
  double least = INFINITY;
  for (;; group.erase(group.rfind('/'))) {
    const std::string path = files.folder + group + "/memory.";
    if (const std::optional<double> limit = number_in(path + files.limit)) {
      double held = number_in(path + files.use).value_or(0);
      for (const char* cache : {"active_file", "inactive_file", "slab_reclaimable"})
        held -= number_in(path + "stat", files.prefix + cache).value_or(0);
      least = std::min(least, std::max(*limit - std::max(held, 0.0), 0.0));
    }
    if (!group.starts_with('/')) return least;
  }
}

}  // namespace

double available_memory(const std::string& root) {
  double least = 1024 * number_in(root + "/proc/meminfo", "MemAvailable:").value_or(INFINITY);
  const std::string folder = root + "/sys/fs/cgroup";
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(std::min(line.find('/'), line.size()));
    if (line.starts_with("0::")) least = std::min(least, left_in({folder, "max", "current", ""}, group));
    if (line.find(":memory:") != std::string::npos)
      least =
          std::min(least, left_in({folder + "/memory", "limit_in_bytes", "usage_in_bytes", "total_"}, group));
  }
  return least;
}

}  // namespace repencil::core
