#include "progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <utility>

#include "workload/ranks.hpp"

namespace repencil::cli {
namespace {

/// Open MPI hands its ranks a pipe, so there the launcher's own standard error decides.
bool errors_reach_a_terminal() {
  if (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr) return isatty(STDERR_FILENO) != 0;
  std::error_code ignored;
  const std::string target = std::filesystem::read_symlink(fmt::format("/proc/{}/fd/2", getppid()), ignored);
  return target.starts_with("/dev/pts/") || target.starts_with("/dev/tty");
}

}  // namespace

ProgressBar::ProgressBar() : visible_(rank_in(MPI_COMM_WORLD) == 0 && errors_reach_a_terminal()) {}

void ProgressBar::operator()(double done) {
  constexpr int width = 40;
  if (!visible_) return;
  drawn_ = true;
  fmt::print(stderr, "\rtuning [{:<{}}] {:3.0f}%", std::string(static_cast<int>(done * width), '#'), width,
             100 * done);
  if (done == 1) clear();
}

void ProgressBar::clear() noexcept {
  if (std::exchange(drawn_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace repencil::cli
