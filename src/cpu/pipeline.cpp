#include "cpu/pipeline.hpp"

#include <utility>

namespace repencil::core {
namespace {

/// Vectors of work that are held back. Far enough to bridge a sweep that reads only the cache, and near
/// enough for what is fetched to stay in a core's own.
constexpr std::int64_t horizon = 8192;

}  // namespace

void Pipeline::prepare(int thread, std::size_t pieces) {
  thread_ = thread;
  for (Item& item : items_) {
    item.strip.in.runs.reserve(pieces);
    item.strip.out.runs.reserve(pieces);
  }
}

void Pipeline::push() {
  Item& item = at(count_);
  item.instead = std::monostate();
  if (fetches_) item.strip.look_ahead(lookahead_);
  admit(fetches_ ? item.strip.work() : 0);
}

void Pipeline::push(const OperatorCall& call) {
  at(count_).instead = call;
  admit(0);
}

void Pipeline::push(const Copy& copy, std::array<std::byte*, 2> buffers, bool far) {
  at(count_).instead = CopyCall{copy, buffers};
  if (far) copy.look_ahead(buffers.data(), lookahead_);
  admit(copy.work());
}

void Pipeline::admit(std::int64_t work) {
  Item& item = at(count_++);
  item.work = work;
  item.listed = lookahead_.listed();
  work_ += work;
  while (count_ == std::ssize(items_) || work_ - at(0).work >= horizon) run_first();
  if (!fetches_) drain();
}

void Pipeline::drain() {
  while (count_ > 0) run_first();
}

void Pipeline::run_first() {
  const Item& item = at(0);
  lookahead_.skip_to(item.listed);
  // The lowest even rate at which every item's memory is fetched before its turn.
  std::int64_t entries = 0;
  std::int64_t work = item.work + 1;
  std::int64_t span = 1;
  const std::int64_t fetched = lookahead_.fetched();
  for (int position = 1; position < count_; work += at(position++).work) {
    const std::int64_t due = at(position).listed - fetched;
    if (due * span <= entries * work) continue;
    entries = due;
    span = work;
  }
  const std::int64_t rate = entries * Ahead::unit / span + 1;
  first_ = (first_ + 1) % static_cast<int>(items_.size());
  work_ -= item.work;
  --count_;
  Ahead& ahead = lookahead_.at_rate(rate);
  if (const auto* copy = std::get_if<CopyCall>(&item.instead))
    return copy->copy.run(copy->buffers.data(), ahead);
  const auto* call = std::get_if<OperatorCall>(&item.instead);
  if (call == nullptr) return item.strip.run(thread_, ahead);
  // The queue counts as empty until the operator has returned.
  const int waiting = std::exchange(count_, 0);
  const std::int64_t waiting_work = std::exchange(work_, 0);
  call->site->run(*call);
  count_ = waiting;
  work_ = waiting_work;
}

}  // namespace repencil::core
