#include "comm/agree.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "comm/mpi.hpp"
#include "comm/progress.hpp"

namespace repencil::core {
namespace {

constexpr std::int64_t nobody = std::numeric_limits<std::int64_t>::max();

void broadcast(MPI_Comm comm, void* data, std::size_t bytes) {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Ibcast(data, static_cast<int>(bytes), MPI_BYTE, 0, comm, &request), "MPI_Ibcast");
  wait_for(request);
}

}  // namespace

void Agreement::start(MPI_Comm comm, std::optional<Error> failure, const Tokens& tokens) {
  comm_ = comm;
  failure_ = std::move(failure);
  least_ = {
      failure_ ? rank_in(comm) : nobody, failure_ ? 1 : 0, tokens[0], -tokens[0], tokens[1], -tokens[1]};
  if (size_of(comm) == 1) return;
  check_mpi(MPI_Iallreduce(MPI_IN_PLACE, least_.data(), static_cast<int>(least_.size()), MPI_INT64_T, MPI_MIN,
                           comm, &request_),
            "MPI_Iallreduce");
  phase_ = Phase::voting;
}

void Agreement::tell() {
  message_.fill(0);
  if (least_[0] == rank_in(comm_)) {
    message_[0] = static_cast<char>(failure_->code());
    const std::string prefix = least_[1] == 1 ? "" : fmt::format("rank {}: ", least_[0]);
    fmt::format_to_n(&message_[1], message_.size() - 2, "{}{}", prefix, failure_->what());
  }
  check_mpi(MPI_Iallreduce(MPI_IN_PLACE, message_.data(), static_cast<int>(message_.size()), MPI_BYTE,
                           MPI_BOR, comm_, &request_),
            "MPI_Iallreduce");
  phase_ = Phase::telling;
}

bool Agreement::test() {
  while (phase_ != Phase::done && is_complete(request_)) {
    if (phase_ == Phase::voting && least_[0] != nobody) {
      tell();
      continue;
    }
    if (phase_ == Phase::telling) failure_.emplace(static_cast<ErrorCode>(message_[0]), &message_[1]);
    phase_ = Phase::done;
  }
  return phase_ == Phase::done;
}

void agree_on(MPI_Comm comm, std::optional<Error> failure) {
  Agreement agreement;
  agreement.start(comm, std::move(failure));
  wait_until([&] { return agreement.test(); });
  if (agreement.failure()) throw Error(*agreement.failure());
}

void require_same(MPI_Comm comm, const Arguments& arguments) {
  std::string first;  // Rank 0's values, each ended by a null.
  for (const auto& argument : arguments) first.append(argument.second.c_str()).push_back('\0');
  std::size_t length = first.size();
  broadcast(comm, &length, sizeof length);
  first.resize(length);
  broadcast(comm, first.data(), length);
  agree(comm, [&] {
    std::size_t at = 0;
    for (const auto& [name, value] : arguments) {
      const std::string expected = first.c_str() + std::min(at, length);
      require(expected == value, "{} is {}, but {} on rank 0", name, value, expected);
      at += expected.size() + 1;
    }
  });
}

}  // namespace repencil::core
