// The vote of a plan's call and its deadline, without a plan.
#include <chrono>
#include <thread>

#include "run/call_agreement.hpp"
#include "support/errors.hpp"

namespace repencil::test {
namespace {

using core::CallAgreement;
using core::CallVote;
using namespace std::chrono_literals;

CallVote outcome_of(CallAgreement& agreement, const CallVote& own, const char* call = "forward") {
  agreement.start({call}, own);
  for (;; std::this_thread::yield()) {
    if (const std::optional<CallVote> outcome = agreement.test()) return *outcome;
    agreement.poll_deadline(0);
  }
}

TEST(CallAgreement, CombinesWhatTheRanksSay) {
  CallAgreement agreement(MPI_COMM_WORLD, std::nullopt);
  const CallVote alike = outcome_of(agreement, {.mapped_output = 7, .awaited = true});
  EXPECT_FALSE(alike.failure || alike.operator_can_throw);
  EXPECT_TRUE(alike.mapped_output == 7 && alike.awaited);
  EXPECT_FALSE(agreement.is_pending() || agreement.test()) << "an outcome is given once";

  const CallVote mixed = outcome_of(
      agreement,
      {.mapped_output = is_last() ? 8 : 7, .awaited = !is_last(), .operator_can_throw = is_last()});
  EXPECT_EQ(mixed.mapped_output, world_size() == 1 ? 8 : 0);
  EXPECT_TRUE(!mixed.awaited && mixed.operator_can_throw);
}

TEST(CallAgreement, GivesOneRanksFailureToAll) {
  CallAgreement agreement(MPI_COMM_WORLD, std::nullopt);
  CallVote own;
  if (is_last()) own.failure.emplace(ErrorCode::out_of_memory, "no room");
  const Error failure = outcome_of(agreement, own).failure.value_or(Error(ErrorCode::misuse, "none"));
  EXPECT_EQ(failure.code(), ErrorCode::out_of_memory);
  EXPECT_EQ(failure.what(), (world_size() > 1 ? last_rank() + ": " : "") + "no room");
  EXPECT_FALSE(outcome_of(agreement, {}).failure);
}

TEST(CallAgreement, NamesTwoCallsThatDiffer) {
  CallAgreement agreement(MPI_COMM_WORLD, std::nullopt);
  const auto vote = [&] { outcome_of(agreement, {}, is_last() ? "backward" : "forward"); };
  if (world_size() == 1) GTEST_SKIP() << "this needs several ranks";
  expect_error(vote, {"rank 0 is in forward", last_rank() + " is in backward"});
}

TEST(CallAgreement, TheDeadlineHoldsForEachWaitAlone) {
  CallAgreement agreement(MPI_COMM_SELF, 0.2);
  for (int poll = 0; poll < 50; ++poll) {
    EXPECT_NO_THROW(agreement.poll_deadline(poll / 5));
    std::this_thread::sleep_for(10ms);
  }
}

TEST(CallAgreement, TheDeadlineNamesTheRankThatDoesNotVote) {
  if (world_size() == 1) GTEST_SKIP() << "this needs several ranks";
  MPI_Comm comm = MPI_COMM_NULL;  // Neither it nor the vote may be freed afterwards.
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  const auto agreement = std::make_shared<CallAgreement>(comm, 0.2);
  core::keep_forever(agreement);
  if (!is_last())
    expect_local_error([&] { outcome_of(*agreement, {}); }, ErrorCode::timed_out, "for " + last_rank());
  MPI_Barrier(MPI_COMM_WORLD);
}

}  // namespace
}  // namespace repencil::test
