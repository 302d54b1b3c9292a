#include "mpi/time_limit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "mpi/mpi.hpp"

namespace repencil::core {
namespace {

using namespace std::chrono_literals;

constexpr int note_tag = 32767;  // The largest that every MPI has.

/// The sender of a note that has come and is not yet received.
std::optional<int> find_note(MPI_Comm comm) {
  int found = 0;
  MPI_Status status;
  check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, note_tag, comm, &found, &status), "MPI_Iprobe");
  return found != 0 ? std::optional(status.MPI_SOURCE) : std::nullopt;
}

std::string verdict(const std::set<int>& silent) {
  if (silent.empty()) return "before all ranks were waiting";
  constexpr std::size_t most = 8;
  const auto end = std::next(silent.begin(), static_cast<int>(std::min(silent.size(), most)));
  return fmt::format("waiting for rank{} {}{}", silent.size() > 1 ? "s" : "",
                     fmt::join(silent.begin(), end, ", "),
                     silent.size() > most ? fmt::format(" and {} more", silent.size() - most) : "");
}

}  // namespace

void TimeLimit::poll(std::int64_t wait) {
  const Clock::time_point now = Clock::now();
  const double gap = std::chrono::duration<double>(now - std::exchange(polled_, now)).count();
  // A long gap was spent on the caller's own work, or with the job suspended.
  waited_ = std::exchange(wait_, wait) == wait ? waited_ + std::min(gap, seconds_ / 10) : 0;
  constexpr double brief = 1e-3;
  if (waited_ > seconds_ || (waited_ > brief && find_note(comm_))) call_the_roll();
}

void TimeLimit::call_the_roll() const {
  std::set<int> silent;
  const int size = size_of(comm_);
  for (int step = 1, own = rank_in(comm_); step < size; ++step) {
    const int rank = *silent.insert((own + step) % size).first;
    MPI_Request request = MPI_REQUEST_NULL;
    if (MPI_Isend(nullptr, 0, MPI_BYTE, rank, note_tag, comm_, &request) == MPI_SUCCESS)
      MPI_Request_free(&request);
  }
  for (Clock::time_point heard = Clock::now(); !silent.empty() && Clock::now() < heard + 1s;) {
    if (const std::optional<int> rank = find_note(comm_)) {
      check_mpi(MPI_Recv(nullptr, 0, MPI_BYTE, *rank, note_tag, comm_, MPI_STATUS_IGNORE), "MPI_Recv");
      silent.erase(*rank);
      heard = Clock::now();
    } else {
      std::this_thread::sleep_for(100us);
    }
  }
  fail(ErrorCode::timed_out, "the timeout of {} s passed {}; the plan is closed", seconds_, verdict(silent));
}

}  // namespace repencil::core
