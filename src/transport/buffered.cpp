#include "transport/buffered.hpp"

#include "comm/agree.hpp"

namespace repencil::core {

Buffered::Buffered(const Setup& setup, const Arena& arena, Executor::Use use) {
  agree(setup.comm, [&] {
    workspace_bytes_ = arena.bytes();
    memory_ = setup.executor.allocate(arena.bytes(), use);
    arena.bind(bytes_of(memory_), setup.addresses);
    for (const Exchange& exchange : setup.schedule.exchanges) {
      involved_.push_back(!served_by(setup.name, exchange.sends).empty() ||
                          !served_by(setup.name, exchange.receives).empty());
      while (involved_.back() && setup.executor.is_asynchronous() &&
             std::ssize(markers_) <= exchange.way.chunks)
        markers_.emplace_back(setup.executor.make_marker(), 0);
    }
  });
}

void Buffered::open(const Turn& turn) {
  posted_ = unopened;
  markers_set_ = markers_passed_ = 0;
  send(turn, -1);
}

void Buffered::send(const Turn& turn, int chunk) {
  if (!involved_[turn.exchange]) return;
  if (markers_.empty()) {
    post_up_to(turn, chunk);
  } else {
    markers_[markers_set_].first->set();
    markers_[markers_set_++].second = chunk;
  }
  arrived(turn);
}

bool Buffered::arrived(const Turn& turn) {
  if (!involved_[turn.exchange]) return true;
  while (markers_passed_ < markers_set_ && markers_[markers_passed_].first->is_passed())
    post_up_to(turn, markers_[markers_passed_++].second);
  return posted_ != unopened && test(turn) && markers_passed_ == markers_set_;
}

void Buffered::post_up_to(const Turn& turn, int chunk) {
  while (posted_ < chunk) ++posted_ < 0 ? listen(turn) : post(turn, posted_);
}

}  // namespace repencil::core
