#include "mpi/agree.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "mpi/mpi.hpp"
#include "mpi/progress.hpp"

namespace repencil::core {
namespace {

constexpr std::int64_t nobody = std::numeric_limits<std::int64_t>::max();

Error different_calls() { return {ErrorCode::misuse, "the ranks made different collective calls"}; }

void broadcast(MPI_Comm comm, void* data, std::size_t bytes) {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Ibcast(data, static_cast<int>(bytes), MPI_BYTE, 0, comm, &request), "MPI_Ibcast");
  wait_for(request);
}

}  // namespace

void Agreement::start(MPI_Comm comm, int depth, std::optional<Error> failure, const Tokens& tokens) {
  comm_ = comm;
  failure_ = std::move(failure);
  least_ = {failure_ ? rank_in(comm) : nobody,
            failure_ ? 1 : 0,
            tokens[0],
            -tokens[0],
            tokens[1],
            -tokens[1],
            depth,
            -depth,
            nccl_has_failed ? 0 : 1};
  if (size_of(comm) == 1) return;
  check_mpi(MPI_Iallreduce(MPI_IN_PLACE, least_.data(), static_cast<int>(least_.size()), MPI_INT64_T, MPI_MIN,
                           comm, &request_),
            "MPI_Iallreduce");
  phase_ = Phase::voting;
}

bool Agreement::parted() const {
  return least_[0] == nobody && greatest_depth() >= plan_call && least_[6] != greatest_depth();
}

void Agreement::tell() {
  message_.fill(0);
  if (least_[0] == rank_in(comm_)) {
    message_[0] = static_cast<char>(failure_->code());
    const bool plain = least_[1] == 1 || std::string_view(failure_->what()).starts_with("rank ");
    const std::string prefix = plain ? "" : fmt::format("rank {}: ", least_[0]);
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
    if (parted()) failure_ = different_calls();
    if (least_[8] == 0) nccl_has_failed = true;
    phase_ = Phase::done;
  }
  return phase_ == Phase::done;
}

std::optional<Error> JointScope::end(MPI_Comm comm, std::optional<Error> failure) const {
  if (parted_) return different_calls();
  Agreement agreement;
  do {
    agreement.start(comm, depth_, std::move(failure));
    wait_until([&] { return agreement.test(); });
    failure = agreement.failure();
    parted_ = agreement.parted();
  } while (failure && !parted_ && agreement.greatest_depth() > depth_);
  return failure;
}

std::string first_text(MPI_Comm comm, std::string text) {
  std::size_t length = text.size();
  agree(comm);
  broadcast(comm, &length, sizeof length);
  agree(comm, [&] { text.resize(length); });
  broadcast(comm, text.data(), length);
  return text;
}

void require_same(MPI_Comm comm, const Arguments& arguments) {
  std::string own;  // The values, each ended by a null.
  for (const auto& argument : arguments) own.append(argument.second.c_str()).push_back('\0');
  const std::string first = first_text(comm, std::move(own));
  agree(comm, [&] {
    std::size_t at = 0;
    for (const auto& [name, value] : arguments) {
      const std::string expected = first.c_str() + std::min(at, first.size());
      require(expected == value, "{} is {}, but {} on rank 0", name, value, expected);
      at += expected.size() + 1;
    }
  });
}

}  // namespace repencil::core
