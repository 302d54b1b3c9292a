#include "run/call_agreement.hpp"

namespace repencil::core {

void CallAgreement::start(CallName call, const CallVote& own) {
  pending_ = true;
  if (neighbours_) return neighbours_->start(call, own.failure);
  agreement_.start(comm_,
                   {call,
                    own.failure,
                    {own.mapped_output, own.awaited ? 1 : 0, own.operator_can_throw ? 1 : 0, own.signature}});
}

std::optional<CallVote> CallAgreement::test() {
  if (!pending_ || !(neighbours_ ? neighbours_->test() : agreement_.test())) return std::nullopt;
  pending_ = false;
  if (neighbours_) return CallVote{neighbours_->failure()};
  if (agreement_.calls_differ())
    fail(ErrorCode::misuse, "the ranks made different calls on one plan: {}", agreement_.two_calls());
  const Extremes output = agreement_.number(0);
  std::optional<Error> failure = agreement_.failure();
  if (!failure && !agreement_.number(3).are_equal()) {
    failure.emplace(ErrorCode::invalid_argument,
                    "the ranks differ in how many fields the call has, or in whether it has an operator");
  }
  return CallVote{failure, output.are_equal() ? output.least : 0, agreement_.number(1).least == 1,
                  agreement_.number(2).greatest == 1};
}

}  // namespace repencil::core
