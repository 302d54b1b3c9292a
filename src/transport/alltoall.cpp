// One all-to-all of packed buffers for each chunk.
#include <algorithm>
#include <deque>

#include "comm/agree.hpp"
#include "geometry/box.hpp"
#include "transport/buffered.hpp"
#include "transport/registry.hpp"
#include "transport/round.hpp"

namespace repencil::core {
namespace {

/// The most bytes of a message, of its negative, and of all messages together.
using Extremes = std::array<std::int64_t, 3>;

Extremes extremes_of(const Setup& setup, const Exchange& exchange, const Team& team) {
  Extremes most{0, -INT64_MAX, 0};
  auto& [longest, negated_shortest, total] = most;
  for (const auto* messages : {&exchange.sends, &exchange.receives}) {
    const std::vector<const Message*> served = served_by(setup.name, *messages);
    if (served.size() + 1 < team.members.size()) negated_shortest = 0;
    std::int64_t bytes = 0;
    for (const Message* message : served) {
      const std::int64_t rounded = round_up(message->bytes(), Arena::usual_alignment);
      longest = std::max(longest, rounded);
      negated_shortest = std::max(negated_shortest, -rounded);
      bytes += rounded;
    }
    total = std::max(total, bytes);
  }
  return most;
}

/// The call that suits a team with these extremes, and for MPI_Alltoall the bytes from one message to the
/// next.
std::pair<Round::Form, std::int64_t> form_of(const Exchange& exchange, const Team& team,
                                             const Extremes& most) {
  const auto [longest, negated_shortest, total] = most;
  if (total + longest > most_count) return {Round::Form::typed, 0};
  const bool equal =
      longest == -negated_shortest && exchange.way.chunks == 1 && team.members.size() > Arena::least_with_gap;
  return {equal ? Round::Form::equal : Round::Form::counted, longest};
}

class AllToAll final : public Buffered {
 public:
  explicit AllToAll(const Setup& setup)
      : Buffered(setup, Arena(setup.schedule, setup.name, true, Arena::usual_alignment, setup.comm.rank())) {
    const std::vector<Exchange>& exchanges = setup.schedule.exchanges;
    const auto teams = teams_of(setup);
    std::vector<Extremes> most(teams.size());
    for (std::size_t i = 0; i < teams.size(); ++i) {
      if (teams[i]) most[i] = extremes_of(setup, exchanges[i], *teams[i]);
    }
    agree(setup.comm);
    for (std::size_t i = 0; i < teams.size(); ++i) {
      if (teams[i]) teams[i]->comm.allreduce(most[i], most[i], max);
    }
    agree(setup.comm, [&] {
      for (std::size_t i = 0; i < teams.size(); ++i) {
        rounds_.emplace_back();
        if (!teams[i]) continue;
        const auto [form, pitch] = form_of(exchanges[i], *teams[i], most[i]);
        for (int chunk = 0; chunk < exchanges[i].way.chunks; ++chunk) {
          Round& round = rounds_[i].emplace_back(setup, exchanges[i], chunk, teams[i], form);
          if (form != Round::Form::equal) continue;
          round.out.counts[0] = round.in.counts[0] = static_cast<int>(pitch);
          if (teams[i]->comm.rank() == 0) round.out.base -= pitch, round.in.base -= pitch;
        }
      }
    });
    agree(setup.comm, [&] {
      for (std::deque<Round>& rounds : rounds_)
        std::for_each(rounds.begin(), rounds.end(), std::mem_fn(&Round::persist));
    });
  }

  bool is_eager() const override { return false; }

 private:
  void post(const Turn& turn, int chunk) override { rounds_[turn.exchange][chunk].start(); }

  bool test(const Turn& turn) override {
    return std::all_of(rounds_[turn.exchange].begin(), rounds_[turn.exchange].end(),
                       std::mem_fn(&Round::test));
  }

  std::deque<std::deque<Round>> rounds_;  // By exchange and chunk.
};

}  // namespace

std::unique_ptr<Transport> make_alltoall_transport(const Setup& setup) {
  return std::make_unique<AllToAll>(setup);
}

}  // namespace repencil::core
