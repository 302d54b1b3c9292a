#include "mpi/agreement.hpp"

#include <algorithm>
#include <limits>

#include "base/hash.hpp"
#include "mpi/mpi.hpp"

namespace repencil::core {
namespace {

constexpr std::int64_t nobody = std::numeric_limits<std::int64_t>::max();
constexpr int rank_bits = 31;
constexpr std::int64_t rank_mask = (std::int64_t{1} << rank_bits) - 1;

}  // namespace

void Agreement::start(MPI_Comm comm, Ballot ballot) {
  comm_ = comm;
  ballot_ = std::move(ballot);
  const int rank = rank_in(comm);
  const auto family = static_cast<std::uint32_t>(stable_hash(ballot_.call.family));
  const auto [a, b, c, d] = ballot_.numbers;
  least_ = {.failed_rank = ballot_.failure ? rank : nobody,
            .has_failed = ballot_.failure ? 1 : 0,
            .calls = {std::int64_t{family} << rank_bits | rank, std::int64_t{~family} << rank_bits | rank},
            .negated_depth = -ballot_.depth,
            .nccl_works = nccl_has_failed ? 0 : 1,
            .numbers = {a, -a, b, -b, c, -c, d, -d}};
  if (size_of(comm) == 1) return;
  static_assert(sizeof least_ <= Board::most_numbers * sizeof(std::int64_t));
  if (board_ != nullptr) {
    ticket_ = board_->post(least_.all());
    phase_ = Phase::reading;
  } else if (MPI_Comm relay = relay_of(comm); relay != MPI_COMM_NULL && !ballot_.is_disputed) {
    const std::array<std::int64_t, 7> said{family, least_.negated_depth, least_.nccl_works, a, b, c, d};
    const std::uint64_t hash = stable_hash({reinterpret_cast<const char*>(said.data()), sizeof said});
    relay_.start(relay, ballot_.failure ? Relay::dissent : hash | 1, {});
    phase_ = Phase::relaying;
  } else {
    count();
  }
}

void Agreement::count() {
  check_mpi(MPI_Iallreduce(MPI_IN_PLACE, &least_, static_cast<int>(least_.all().size()), MPI_INT64_T, MPI_MIN,
                           comm_, &request_),
            "MPI_Iallreduce");
  phase_ = Phase::voting;
}

bool Agreement::has_arrived() {
  if (phase_ == Phase::reading) return board_->read(ticket_, least_.all());
  if (phase_ == Phase::relaying) {
    if (!relay_.test()) return false;
    if (relay_.is_unanimous()) {
      for (std::int64_t& call : least_.calls) call &= ~rank_mask;  // As rank 0 has it.
      return true;
    }
    count();
  }
  return is_complete(request_);
}

/// The lowest rank with the least hash, and with the greatest. Both are rank 0 if all hashes are equal.
std::array<int, 2> Agreement::ranks_with_different_calls() const {
  const auto first = static_cast<int>(least_.calls[0] & rank_mask);
  const auto second = static_cast<int>(least_.calls[1] & rank_mask);
  return {std::min(first, second), std::max(first, second)};
}

bool Agreement::calls_differ() const { return ranks_with_different_calls()[1] != 0; }

std::string Agreement::two_calls() const {
  const auto [first, second] = ranks_with_different_calls();
  return fmt::format("rank {} is in {}, but rank {} is in {}", first, message_.data(), second,
                     &message_[message_.size() / 2]);
}

void Agreement::tell() {
  message_.fill(0);
  const int rank = rank_in(comm_);
  if (calls_differ()) {
    const std::size_t half = message_.size() / 2;
    for (const std::size_t i : {0, 1}) {
      if (ranks_with_different_calls()[i] == rank)
        std::string_view(ballot_.call.name).copy(&message_[i * half], half - 1);
    }
  } else if (const auto& failure = ballot_.failure; failure && least_.failed_rank == rank) {
    message_[0] = static_cast<char>(failure->code());
    const bool plain = least_.has_failed == 1 || std::string_view(failure->what()).starts_with("rank ");
    const std::string prefix = plain ? "" : fmt::format("rank {}: ", rank);
    fmt::format_to_n(&message_[1], message_.size() - 2, "{}{}", prefix, failure->what());
  }
  check_mpi(MPI_Iallreduce(MPI_IN_PLACE, message_.data(), static_cast<int>(message_.size()), MPI_BYTE,
                           MPI_BOR, comm_, &request_),
            "MPI_Iallreduce");
  phase_ = Phase::telling;
}

bool Agreement::test() {
  while (phase_ != Phase::done && has_arrived()) {
    if (phase_ != Phase::telling && (least_.failed_rank != nobody || calls_differ())) {
      tell();
      continue;
    }
    if (calls_differ()) {
      ballot_.failure.emplace(ErrorCode::misuse, "the ranks made different collective calls: " + two_calls());
    } else if (phase_ == Phase::telling) {
      ballot_.failure.emplace(static_cast<ErrorCode>(message_[0]), &message_[1]);
    }
    if (least_.nccl_works == 0) nccl_has_failed = true;
    phase_ = Phase::done;
  }
  return phase_ == Phase::done;
}

}  // namespace repencil::core
