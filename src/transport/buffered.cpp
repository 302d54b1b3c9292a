#include "transport/buffered.hpp"

#include "mpi/agree.hpp"

namespace repencil::core {

Buffered::Buffered(const Setup& setup) {
  for (const Exchange& exchange : setup.schedule.exchanges) {
    involved_.push_back(setup.clock != nullptr || !served_by(setup.name, exchange.sends).empty() ||
                        !served_by(setup.name, exchange.receives).empty());
    while (involved_.back() && setup.executor.is_asynchronous() &&
           std::ssize(markers_) <= exchange.config.chunks)
      markers_.emplace_back(setup.executor.make_marker(), 0);
  }
}

Buffered::Buffered(const Setup& setup, const Arena& arena, Executor::Use use) : Buffered(setup) {
  agree(setup.comm, [&] {
    workspace_bytes_ = arena.bytes();
    memory_ = setup.executor.allocate(arena.bytes(), use);
    arena.bind(bytes_of(memory_), setup.addresses);
  });
}

void Buffered::open(const ExchangeCall& call) {
  posted_ = unopened;
  markers_set_ = markers_passed_ = 0;
  send(call, -1);
}

void Buffered::send(const ExchangeCall& call, int chunk) {
  if (!involved_[call.exchange]) return;
  if (markers_.empty()) {
    post_up_to(call, chunk);
  } else {
    markers_[markers_set_].first->set();
    markers_[markers_set_++].second = chunk;
  }
  arrived(call);
}

bool Buffered::arrived(const ExchangeCall& call) {
  if (!involved_[call.exchange]) return true;
  while (markers_passed_ < markers_set_ && markers_[markers_passed_].first->is_passed())
    post_up_to(call, markers_[markers_passed_++].second);
  return posted_ != unopened && test(call) && markers_passed_ == markers_set_;
}

void Buffered::post_up_to(const ExchangeCall& call, int chunk) {
  while (posted_ < chunk) ++posted_ < 0 ? listen(call) : post(call, posted_);
}

}  // namespace repencil::core
