#include "run/cap.hpp"

#include "base/text.hpp"
#include "mpi/retire.hpp"
#include "plan/build.hpp"
#include "transport/arena.hpp"

namespace repencil::core {

std::vector<Choice> leaner_choices(const Choice& choice) {
  Choice unchunked = choice;  // One chunk lets an exchange receive into the memory that its stage has read.
  for (std::vector<ExchangeConfig>& configs : unchunked.configs) {
    for (ExchangeConfig& config : configs) config.chunks = 1;
  }
  std::vector<Choice> choices{choice, unchunked, choice, unchunked};
  choices[2].has_product = choices[3].has_product = false;
  for (int rounds = 1; rounds <= most_rounds; rounds += std::max(rounds / 2, 1)) {
    if (rounds <= choice.rounds) continue;
    choices.emplace_back(choice).rounds = rounds;
    if (rounds == 1) choices.emplace_back(unchunked).rounds = rounds;
  }
  return choices;
}

void refuse_cap(std::int64_t cap, std::int64_t least) {
  fail(ErrorCode::out_of_memory,
       "the plan does not fit into a workspace of {} bytes: it needs at least {} ({})", cap, least,
       bytes_text(static_cast<double>(least)));
}

std::shared_ptr<Runner> make_runner(const std::shared_ptr<const Context>& context, const Choice& choice,
                                    const std::shared_ptr<Workspace>& shared, bool& refused) {
  const std::optional<std::int64_t> cap = context->options.workspace;
  if (!cap) return std::make_shared<Runner>(context, choice, shared);
  const Communicator& comm = context->comm;
  // Only a plan that is made knows its scratch and its transports' extras.
  std::shared_ptr<Runner> runner;
  const auto make = [&](const Choice& one, const std::shared_ptr<Workspace>& workspace) {
    runner.reset();
    free_retired(comm);
    runner = std::make_shared<Runner>(context, one, workspace);
    return vote(comm, runner->compiled().workspace_bytes).greatest;
  };
  struct Step {
    Choice choice;
    std::int64_t buffers;
  };
  std::vector<Step> too_large;  // By their buffers alone.
  std::int64_t least_buffers = INT64_MAX;
  std::int64_t least = INT64_MAX;
  for (const Choice& one : leaner_choices(choice)) {
    const std::int64_t buffers = vote(comm, buffer_bytes(build(context->job, one, comm.rank()))).greatest;
    if (buffers >= least_buffers) continue;
    least_buffers = buffers;
    if (buffers > *cap) {
      too_large.push_back({one, buffers});
      continue;
    }
    least = std::min(least, make(one, shared));
    if (least <= *cap) return runner;
  }
  // More rounds have more tables, so the smallest buffers need not give the least workspace.
  for (auto step = too_large.rbegin(); step != too_large.rend() && step->buffers < least; ++step) {
    std::int64_t bytes = 0;
    // Where the host lacks the memory to find out, the buffers alone are the best that is known.
    if (attempt_jointly(comm, [&] { bytes = make(step->choice, nullptr); })) bytes = step->buffers;
    least = std::min(least, bytes);
  }
  refused = true;
  refuse_cap(*cap, least);
}

}  // namespace repencil::core
