#include "workload/ranks.hpp"

#include <repencil/error.hpp>
#include <repencil/plan.hpp>
#include <repencil/trace.hpp>

#include <algorithm>

namespace repencil::cli {
namespace {

double slowest(MPI_Comm comm, double seconds) {
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, comm);
  return seconds;
}

}  // namespace

int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

int size_of(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

void together(MPI_Comm comm, const std::function<void()>& work) {
  std::string message;  // The code, then the text.
  try {
    work();
  } catch (const Error& error) {
    message = static_cast<char>(error.code()) + std::string(error.what());
  } catch (const std::bad_alloc&) {
    message = static_cast<char>(ErrorCode::out_of_memory) + std::string("out of memory");
  }
  int first = message.empty() ? size_of(comm) : rank_in(comm);
  MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm);
  if (first == size_of(comm)) return;
  message.resize(4096);
  MPI_Bcast(message.data(), static_cast<int>(message.size()), MPI_CHAR, first, comm);
  throw Error(static_cast<ErrorCode>(message[0]), &message[1]);
}

void require_memory(MPI_Comm comm, double bytes, const std::string& subject) {
  detail::require_memory(comm, bytes, subject.c_str());
}

std::vector<double> race(MPI_Comm comm, const std::vector<Contender>& contenders, int repeats) {
  std::vector<std::vector<double>> times(contenders.size());
  const double begin = MPI_Wtime();
  const auto goes_on = [&](int turn) {
    return repeats > 0 ? turn < repeats : turn < 5 || (turn < 500 && slowest(comm, MPI_Wtime() - begin) < 1);
  };
  for (int turn = -1; goes_on(turn); ++turn) {  // Turn -1 warms up.
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      contenders[i].prepare();
      MPI_Barrier(comm);
      const Range range(contenders[i].name);
      const double start = MPI_Wtime();
      contenders[i].run();
      const double seconds = slowest(comm, MPI_Wtime() - start);
      if (turn >= 0) times[i].push_back(seconds);
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& list : times) {
    std::sort(list.begin(), list.end());
    medians.push_back(500 * (list[list.size() / 2] + list[(list.size() - 1) / 2]));
  }
  return medians;
}

}  // namespace repencil::cli
