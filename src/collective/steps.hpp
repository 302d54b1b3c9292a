// One collective call, as steps that each begin when the last one's messages have arrived.
#pragma once

#include <repencil/collective.hpp>

#include <memory>
#include <optional>

#include "collective/dispatch.hpp"
#include "collective/group.hpp"
#include "collective/signature.hpp"
#include "collective/transfer.hpp"
#include "mpi/agreement.hpp"
#include "mpi/device_queue.hpp"
#include "mpi/time_limit.hpp"

namespace repencil::core::collective {

/// The steps are: vote, count, size, vote again, route, move, unstage, and vote on a custom reduction.
/// A call skips those that it has no use for.
class CallSteps {
 public:
  /// The group and the call, with its parts, must outlive this. The input is not read before `advance`, but
  /// for the copy that a request may ask for.
  CallSteps(Group& group, const Collective& call, MPI_Comm comm, bool blocking);

  /// Whether a call takes more than its one MPI call.
  static bool are_several(const Group& group, const Collective& call);

  /// Before `advance`: ends the call once its first vote has passed.
  void only_vote() { only_votes_ = true; }
  /// Before `advance`: this rank has had its turn in the relay that precedes the first vote.
  void skip_relay() { skips_relay_ = true; }

  /// Does what can be done without waiting, but for a blocking MPI call. True once all is done.
  bool advance();
  /// Whether the last call to MPI or NCCL has been made.
  bool all_posted() const { return all_posted_; }
  /// Lets later GPU calls go ahead, once this one is done or has failed.
  void leave_device_queue() {
    if (extras_) extras_->place.leave();
  }

 private:
  using Step = void (CallSteps::*)();

  bool on_device() const { return call_.device != Device::cpu; }
  bool is_custom() const {
    return is_reduction(call_.verb) && call_.operation.reduction == Reduction::custom;
  }
  /// Whether sizing and checking need more than the first vote has.
  bool sized_late() const { return exchanges_counts_ || on_device(); }

  template <class Work>
  void checked(Work work);
  void join_device_queue();
  bool ready();
  bool messages_have_arrived();
  void vote(Step then, std::int64_t token = 0);
  void open();
  void compare();
  void explain();
  void count();
  void size();
  void settle_and_separate();
  void set_input_aside();
  void route();
  void move();
  void finish();
  void unstage();

  /// What a plain call on the host has no use for, and should not pay to set up.
  struct Extras {
    Agreement agreement;
    bool streaming = false;
    std::optional<Error> failure;
    Signature signature;
    Signature first;  ///< Rank 0's.
    CountExchange count_exchange;
    Transfer side;  ///< Carries the count exchange or the signature.
    std::shared_ptr<void> host_in;
    std::shared_ptr<void> host_out;
    char* device_out = nullptr;
    std::shared_ptr<DeviceLink> link;
    DeviceQueuePlace place;
  };
  Extras& extras();
  void post_side(Verb verb, int root, const void* in, void* out, std::int64_t bytes);

  Group& group_;
  const Collective& call_;
  MPI_Comm comm_;
  bool blocking_;
  bool checks_;
  bool exchanges_counts_;
  bool all_posted_ = false;
  bool only_votes_ = false;
  bool skips_relay_ = false;
  CallName name_;
  TimeLimit limit_;
  std::int64_t steps_taken_ = 0;
  Step next_ = nullptr;
  Transfer transfer_;
  std::unique_ptr<Extras> extras_;
  Dispatch dispatch_;
};

}  // namespace repencil::core::collective
