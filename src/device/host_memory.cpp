#include "device/host_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

#include "base/error.hpp"
#include "base/text.hpp"
#include "geometry/box.hpp"
#include "mpi/agree.hpp"
#include "mpi/mpi.hpp"

namespace repencil::core {
namespace {

/// A container or a batch system may allow less than the host has: the least limit of this process's control
/// group and those around it.
double limit_of_the_job() {
  std::ifstream groups("/proc/self/cgroup");
  std::string line;
  while (std::getline(groups, line) && !line.starts_with("0::")) {
  }
  double least = std::numeric_limits<double>::infinity();
  for (std::string group = line.starts_with("0::/") ? line.substr(3) : "";; group.erase(group.rfind('/'))) {
    if (double limit = 0; std::ifstream("/sys/fs/cgroup" + group + "/memory.max") >> limit)
      least = std::min(least, limit);
    if (group.empty()) return least;
  }
}

}  // namespace

Memory allocate_host(std::int64_t bytes) {
  if (bytes == 0) return nullptr;
  constexpr std::int64_t huge_page = 2 << 20;
  const bool huge = bytes >= huge_page / 4;
  if (bytes >= 32 * huge_page) require_host_memory("an array", static_cast<double>(bytes));
  const std::int64_t mapped = huge ? round_up(bytes, huge_page) + huge_page : bytes;
  void* base = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED) {
    fail(ErrorCode::out_of_memory, "out of memory: cannot allocate {}",
         bytes_text(static_cast<double>(bytes)));
  }
  if (huge) madvise(base, mapped, MADV_HUGEPAGE);
  const auto address = reinterpret_cast<std::int64_t>(base);
  return {reinterpret_cast<void*>(huge ? round_up(address, huge_page) : address),
          [base, mapped](void*) { munmap(base, mapped); }};
}

void require_host_memory(const char* what, double bytes) {
  std::ifstream info("/proc/meminfo");
  double available = 0;
  for (std::string word; info >> word;) {
    double kibibytes = 0;
    if ((word == "MemAvailable:" || word == "SwapFree:") && info >> kibibytes) available += 1024 * kibibytes;
  }
  available = std::min(available, limit_of_the_job());
  if (available == 0 || bytes <= available) return;
  fail(ErrorCode::out_of_memory, "too large for memory: {} needs {}, but this host has {} available", what,
       bytes_text(bytes), bytes_text(available));
}

void require_host_memory(MPI_Comm comm, MPI_Comm host, const char* what, double bytes) {
  agree(comm);
  agree(comm, [&] {
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_DOUBLE, MPI_SUM, host), "MPI_Allreduce");
    require_host_memory(what, bytes);
  });
}

}  // namespace repencil::core
