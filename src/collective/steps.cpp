#include "collective/steps.hpp"

#include <cstring>
#include <utility>

#include "collective/datatypes.hpp"

namespace repencil::core::collective {

CallSteps::CallSteps(Group& group, const Collective& call, MPI_Comm comm, bool blocking)
    : group_(group),
      call_(call),
      comm_(comm),
      blocking_(blocking),
      checks_(group.checks),
      exchanges_counts_(needs_count_exchange(call, checks_)),
      name_(current_call(name_of(call))),
      limit_(comm, group.timeout, name_.name),
      next_(checks_ ? &CallSteps::open : &CallSteps::count),
      dispatch_(comm, blocking) {
  transfer_.rank = group.rank;
  transfer_.ranks = group.size;
  // Making the link waits for the other ranks, which a request may do only here.
  if (on_device() && !blocking) group.device_link();
  checked([&] {
    describe(call, transfer_);
    if (checks_) extras().signature = Signature(call, transfer_, group.route);
    if (!blocking && call.in.copy && !on_device()) set_input_aside();
    if (!sized_late()) settle_and_separate();
  });
  if (on_device() && !blocking) join_device_queue();
}

bool CallSteps::are_several(const Group& group, const Collective& call) {
  return group.checks || call.device != Device::cpu || needs_count_exchange(call, false);
}

CallSteps::Extras& CallSteps::extras() {
  if (!extras_) extras_ = std::make_unique_for_overwrite<Extras>();
  return *extras_;
}

/// With checks, what `work` throws waits for the next vote.
template <class Work>
void CallSteps::checked(Work work) {
  if (!checks_) return work();
  extras().failure = attempt(work);
}

void CallSteps::join_device_queue() {
  extras().link = group_.device_link();
  extras_->place.join(extras_->link->can_enqueue(transfer_));
}

bool CallSteps::advance() {
  while (ready()) {
    if (next_ == nullptr) return true;
    ++steps_taken_;
    (this->*std::exchange(next_, nullptr))();
  }
  return false;
}

bool CallSteps::messages_have_arrived() {
  const bool arrived = dispatch_.test() && (!extras_ || extras_->agreement.test());
  try {
    if (!arrived) limit_.poll(steps_taken_);
    if (arrived && next_ != nullptr) limit_.check_peers();
  } catch (...) {
    leave_device_queue();
    keep_forever(std::move(extras_));
    throw;
  }
  return arrived;
}

bool CallSteps::ready() {
  if (!messages_have_arrived()) return false;
  if (!extras_) return true;
  if (const auto& failure = extras_->agreement.failure()) throw Error(*failure);
  if (next_ == &CallSteps::route) return extras_->place.may_enqueue();
  if (extras_->streaming) extras_->streaming = !extras_->link->is_idle(call_.stream);
  return !extras_->streaming;
}

void CallSteps::vote(Step then, std::int64_t token) {
  next_ = then;
  if (checks_)
    extras_->agreement.start(
        comm_, {name_, extras_->failure, {token}, Ballot::innermost, std::exchange(skips_relay_, false)});
}

void CallSteps::post_side(Verb verb, int root, const void* in, void* out, std::int64_t bytes) {
  Transfer& side = extras().side;
  side = {verb, root, transfer_.rank, transfer_.ranks, Datatype::of<char>()};
  side.in = static_cast<const char*>(in);
  side.out = static_cast<char*>(out);
  side.count = bytes;
  dispatch_.post(side);
}

void CallSteps::open() { vote(&CallSteps::compare, extras_->signature.hash()); }

void CallSteps::compare() {
  if (extras_->agreement.number(0).are_equal()) return only_votes_ ? void() : count();
  extras_->first = extras_->signature;
  post_side(Verb::broadcast, 0, &extras_->first, &extras_->first, sizeof(Signature));
  next_ = &CallSteps::explain;
}

void CallSteps::explain() {
  checked([&] { extras_->signature.require_same(extras_->first); });
  vote(nullptr);
}

void CallSteps::count() {
  if (!sized_late()) return move();
  if (on_device() && blocking_) join_device_queue();
  if (exchanges_counts_) {
    CountExchange& count_exchange = extras().count_exchange = prepare_count_exchange(call_, transfer_);
    post_side(count_exchange.verb, call_.root, count_exchange.told.data(), count_exchange.heard.data(),
              sizeof(std::int64_t));
  }
  next_ = &CallSteps::size;
}

void CallSteps::size() {
  checked([&] {
    settle_and_separate();
    if (on_device()) extras_->link->require_ready(transfer_);
    if (!on_device() || !checks_) return;
    if (transfer_.in_bytes > 0) extras_->link->require_device_memory(transfer_.in, "the input");
    if (transfer_.out_bytes > 0) extras_->link->require_device_memory(transfer_.out, "the output");
  });
  vote(on_device() ? &CallSteps::route : &CallSteps::move);
}

void CallSteps::settle_and_separate() {
  settle(call_, exchanges_counts_ ? extras_->count_exchange.heard : std::span<const std::int64_t>(),
         transfer_);
  if (!on_device() && !Dispatch::can_take(transfer_)) set_input_aside();
}

void CallSteps::set_input_aside() {
  if (transfer_.in_bytes == 0) return;
  extras().host_in = std::shared_ptr<char[]>(new char[transfer_.in_bytes]);
  transfer_.in = static_cast<char*>(std::memcpy(extras_->host_in.get(), transfer_.in, transfer_.in_bytes));
}

void CallSteps::route() {
  DeviceLink& link = *extras_->link;
  if (link.can_enqueue(transfer_)) return link.enqueue(transfer_);
  if (is_reduction(call_.verb) || !link.mpi_can_move(blocking_) || !Dispatch::can_take(transfer_)) {
    if (transfer_.in_bytes > 0) {
      extras_->host_in = link.host_memory(transfer_.in_bytes);
      link.copy(extras_->host_in.get(), transfer_.in, transfer_.in_bytes, call_.stream);
      transfer_.in = static_cast<char*>(extras_->host_in.get());
    }
    if (transfer_.out_bytes > 0) {
      extras_->host_out = link.host_memory(transfer_.out_bytes);
      extras_->device_out = std::exchange(transfer_.out, static_cast<char*>(extras_->host_out.get()));
    }
  }
  extras_->streaming = true;
  next_ = &CallSteps::move;
}

void CallSteps::move() {
  if (call_.verb == Verb::barrier && checks_) return;  // The vote was one.
  dispatch_.post(transfer_);
  all_posted_ = !(checks_ && is_custom());
  next_ = &CallSteps::finish;
}

void CallSteps::finish() {
  const Reduction reduction = call_.operation.reduction;
  const bool no_operands = call_.verb == Verb::exscan && transfer_.rank == 0;
  if (is_custom()) {
    checked([&] {
      if (const auto& failure = dispatch_.failure()) throw Error(*failure);
    });
    vote(nullptr);
    if (no_operands) return;
  } else if (no_operands) {
    fill_identity(reduction, call_.datatype, transfer_.out, transfer_.count);
  } else if (is_reduction(call_.verb) && transfer_.receives() && reduction >= Reduction::logical_and &&
             reduction <= Reduction::logical_xor) {
    make_logical(call_.datatype, transfer_.out, transfer_.count);
  }
  if (extras_ && extras_->device_out != nullptr) unstage();
}

void CallSteps::unstage() {
  // The gaps between parts that the caller placed are not this call's to write.
  const std::vector<ByteRange> whole{{0, transfer_.out_bytes}};
  for (const auto [offset, bytes] : transfer_.has_offsets ? transfer_.out_pieces : whole) {
    if (bytes > 0)
      extras_->link->copy(extras_->device_out + offset, transfer_.out + offset, bytes, call_.stream);
  }
  extras_->streaming = true;
}

}  // namespace repencil::core::collective
