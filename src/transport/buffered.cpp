#include "transport/buffered.hpp"

#include "comm/agree.hpp"

namespace repencil::core {

Buffered::Buffered(const Setup& setup, const Arena& arena, Executor::Use use) : executor_(setup.executor) {
  agree(setup.comm, [&] {
    workspace_bytes_ = arena.bytes();
    memory_ = executor_.allocate(arena.bytes(), use);
    arena.bind(bytes_of(memory_), setup.addresses);
    for (const Exchange& exchange : setup.schedule.exchanges) {
      involved_.push_back(!served_by(setup.name, exchange.sends).empty() ||
                          !served_by(setup.name, exchange.receives).empty());
    }
  });
}

void Buffered::open(const Turn& turn) {
  posted_ = unopened;
  send(turn, -1);
}

void Buffered::send(const Turn& turn, int chunk) {
  stored_ = chunk;
  arrived(turn);
}

bool Buffered::arrived(const Turn& turn) {
  if (!involved_[turn.exchange]) return true;
  if (posted_ < stored_ && !executor_.is_idle()) return false;
  while (posted_ < stored_) ++posted_ < 0 ? listen(turn) : post(turn, posted_);
  return test(turn);
}

}  // namespace repencil::core
