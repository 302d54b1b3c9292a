// A group of ranks, and the typed collective calls on it.
#pragma once

#include <mpi.h>

#include <repencil/export.h>
#include <repencil/collective.hpp>
#include <repencil/error.hpp>
#include <repencil/operands.hpp>

#include <memory>
#include <utility>

namespace repencil::inline REPENCIL_ABI {

/// A call in flight and its result: the output that it allocated or was given to own, or else `void`.
template <class Result>
class [[nodiscard]] Future {
 public:
  Future() = default;
  Future(Pending pending, std::shared_ptr<void> operands, Result (*take)(void*))
      : pending_(std::move(pending)), operands_(std::move(operands)), take_(take) {}

  bool test() { return pending_.test(); }

  /// Hands the result over, once.
  Result wait() {
    pending_.wait();
    if constexpr (!std::is_void_v<Result>) {
      if (!operands_) detail::no_result();
      return take_(std::exchange(operands_, nullptr).get());
    }
  }

 private:
  Pending pending_;
  std::shared_ptr<void> operands_;
  Result (*take_)(void*) = nullptr;
};

/// The collective calls. A buffer is a value, or anything contiguous with `data()` and `size()`.
/// A form without `out` returns its result. A form with `out` works in place if given one buffer twice, and
/// ignores a buffer that the call does not use on this rank.
/// If `deferred`, each call returns a Future. That owns rvalue arguments, and copies the input of a form
/// without `out`; other buffers are borrowed until it is complete.
template <bool deferred>
class Collectives {
  using Verb = Collective::Verb;

 public:
  /// The same calls as requests: `comm.start().allreduce(x, sum)`.
  Collectives<true> start() const { return {group_, device_, stream_}; }
  /// The same calls on a device's memory, ordered on a stream: `comm.on(Device::cuda, stream).gather(...)`.
  Collectives on(Device device, void* stream = nullptr) const { return {group_, device, stream}; }

  auto barrier() const {
    if constexpr (deferred) {
      return Future<void>(detail::start(group_, {}, nullptr), nullptr, nullptr);
    } else {
      detail::run(group_.get(), {});
    }
  }

  template <detail::Writable Data>
  auto broadcast(Data&& data, int root) const {
    return call({Verb::broadcast, root}, std::array<detail::ElementOf<Data>, 0>{}, std::forward<Data>(data));
  }

  /// Deals the root's input out in equal parts.
  template <detail::Readable In>
  auto scatter(In&& in, int root) const {
    return call({Verb::scatter, root}, std::forward<In>(in), detail::Elements<In>{});
  }
  template <detail::Readable In, detail::OutputFor<In> Out>
  auto scatter(In&& in, Out&& out, int root) const {
    return call({Verb::scatter, root}, std::forward<In>(in), std::forward<Out>(out));
  }

  /// The result is empty on the other ranks.
  template <detail::Readable In>
  auto gather(In&& in, int root) const {
    return call({Verb::gather, root}, std::forward<In>(in), detail::Gathered<In>{});
  }
  template <detail::Readable In, detail::OutputFor<In> Out>
  auto gather(In&& in, Out&& out, int root) const {
    return call({Verb::gather, root}, std::forward<In>(in), std::forward<Out>(out));
  }

  template <detail::Readable In>
  auto allgather(In&& in) const {
    return call({Verb::allgather}, std::forward<In>(in), detail::Gathered<In>{});
  }
  template <detail::Readable In, detail::OutputFor<In> Out>
  auto allgather(In&& in, Out&& out) const {
    return call({Verb::allgather}, std::forward<In>(in), std::forward<Out>(out));
  }

  /// The input holds an equal part for each rank.
  template <detail::Readable In>
  auto alltoall(In&& in) const {
    return call({Verb::alltoall}, std::forward<In>(in), detail::Elements<In>{});
  }
  template <detail::Readable In, detail::OutputFor<In> Out>
  auto alltoall(In&& in, Out&& out) const {
    return call({Verb::alltoall}, std::forward<In>(in), std::forward<Out>(out));
  }

  /// Counts that are left out are the sizes of the ranks' outputs, or else as even as can be.
  template <detail::Readable In>
  auto scatterv(In&& in, int root, const Parts& parts = {}) const {
    return call({.verb = Verb::scatterv, .root = root, .in_parts = &parts}, std::forward<In>(in),
                detail::Elements<In>{});
  }
  template <detail::Readable In, detail::RangeFor<In> Out>
  auto scatterv(In&& in, Out&& out, int root, const Parts& parts = {}) const {
    return call({.verb = Verb::scatterv, .root = root, .in_parts = &parts}, std::forward<In>(in),
                std::forward<Out>(out));
  }

  /// Counts that are left out are the sizes of the ranks' inputs.
  template <detail::Readable In>
  auto gatherv(In&& in, int root, const Parts& parts = {}) const {
    return call({.verb = Verb::gatherv, .root = root, .out_parts = &parts}, std::forward<In>(in),
                detail::Elements<In>{});
  }
  template <detail::Readable In, detail::RangeFor<In> Out>
  auto gatherv(In&& in, Out&& out, int root, const Parts& parts = {}) const {
    return call({.verb = Verb::gatherv, .root = root, .out_parts = &parts}, std::forward<In>(in),
                std::forward<Out>(out));
  }

  template <detail::Readable In>
  auto allgatherv(In&& in, const Parts& parts = {}) const {
    return call({.verb = Verb::allgatherv, .out_parts = &parts}, std::forward<In>(in),
                detail::Elements<In>{});
  }
  template <detail::Readable In, detail::RangeFor<In> Out>
  auto allgatherv(In&& in, Out&& out, const Parts& parts = {}) const {
    return call({.verb = Verb::allgatherv, .out_parts = &parts}, std::forward<In>(in),
                std::forward<Out>(out));
  }

  template <detail::Readable In>
  auto alltoallv(In&& in, const Parts& in_parts, const Parts& out_parts = {}) const {
    return call({.verb = Verb::alltoallv, .in_parts = &in_parts, .out_parts = &out_parts},
                std::forward<In>(in), detail::Elements<In>{});
  }
  template <detail::Readable In, detail::RangeFor<In> Out>
  auto alltoallv(In&& in, Out&& out, const Parts& in_parts, const Parts& out_parts = {}) const {
    return call({.verb = Verb::alltoallv, .in_parts = &in_parts, .out_parts = &out_parts},
                std::forward<In>(in), std::forward<Out>(out));
  }

  /// `op` is `sum` or the like, or an associative function of two elements, which is applied in rank order.
  /// The result for a value is a std::optional that only the root's holds.
  template <detail::Readable In, detail::OperationOn<In> Op>
  auto reduce(In&& in, Op op, int root) const {
    return call({Verb::reduce, root}, std::forward<In>(in), detail::Reduced<In, true>{}, std::move(op));
  }
  template <detail::Readable In, detail::OutputFor<In> Out, detail::OperationOn<In> Op>
  auto reduce(In&& in, Out&& out, Op op, int root) const {
    return call({Verb::reduce, root}, std::forward<In>(in), std::forward<Out>(out), std::move(op));
  }

  template <detail::Readable In, detail::OperationOn<In> Op>
  auto allreduce(In&& in, Op op) const {
    return call({Verb::allreduce}, std::forward<In>(in), detail::Reduced<In>{}, std::move(op));
  }
  template <detail::Readable In, detail::OutputFor<In> Out, detail::OperationOn<In> Op>
  auto allreduce(In&& in, Out&& out, Op op) const {
    return call({Verb::allreduce}, std::forward<In>(in), std::forward<Out>(out), std::move(op));
  }

  /// Reduces over the ranks up to this one.
  template <detail::Readable In, detail::OperationOn<In> Op>
  auto scan(In&& in, Op op) const {
    return call({Verb::scan}, std::forward<In>(in), detail::Reduced<In>{}, std::move(op));
  }
  template <detail::Readable In, detail::OutputFor<In> Out, detail::OperationOn<In> Op>
  auto scan(In&& in, Out&& out, Op op) const {
    return call({Verb::scan}, std::forward<In>(in), std::forward<Out>(out), std::move(op));
  }

  /// Reduces over the ranks below this one. Rank 0 gets a built-in reduction's identity, such as 0 for `sum`.
  template <detail::Readable In, detail::OperationOn<In> Op>
  auto exscan(In&& in, Op op) const {
    return call({Verb::exscan}, std::forward<In>(in), detail::Reduced<In>{}, std::move(op));
  }
  template <detail::Readable In, detail::OutputFor<In> Out, detail::OperationOn<In> Op>
  auto exscan(In&& in, Out&& out, Op op) const {
    return call({Verb::exscan}, std::forward<In>(in), std::forward<Out>(out), std::move(op));
  }

 private:
  friend class Collectives<!deferred>;
  friend class Communicator;

  Collectives() = default;
  Collectives(std::shared_ptr<core::collective::Group> group, Device device, void* stream)
      : group_(std::move(group)), device_(device), stream_(stream) {}

  template <class In, class Out, class Op = std::nullptr_t>
  auto call(const detail::Head& head, In&& in, Out&& out, Op op = nullptr) const {
    if constexpr (deferred) {
      using Held = detail::Operands<In, Out, Op>;
      const std::shared_ptr<Held> held(new Held{std::forward<In>(in), std::forward<Out>(out), std::move(op)});
      const Collective erased = held->describe(head, device_, stream_);
      return Future<decltype(held->take())>(detail::start(group_, erased, held), held, [](void* operands) {
        return static_cast<Held*>(operands)->take();
      });
    } else {
      detail::Operands<In&, Out&, Op> borrowed{in, out, std::move(op)};
      detail::run(group_.get(), borrowed.describe(head, device_, stream_));
      if constexpr (detail::is_result<Out>) return out.take();
    }
  }

  std::shared_ptr<core::collective::Group> group_;
  Device device_ = Device::cpu;
  void* stream_ = nullptr;
};

/// From most to least alike: one handle; the same ranks in the same order; in another order; other ranks.
enum class Likeness { identical, congruent, similar, unequal };

/// The destructor is local, and safe after MPI_Finalize. Requests may outlive their communicator.
class REPENCIL_API Communicator : public Collectives<false> {
 public:
  /// Has no ranks, like MPI_COMM_NULL.
  Communicator() = default;
  Communicator(Communicator&&) noexcept = default;
  Communicator& operator=(Communicator&&) noexcept = default;

  /// Uses `comm` without owning it. Not collective.
  static Communicator wrap(MPI_Comm comm);
  static Communicator world() { return wrap(MPI_COMM_WORLD); }

  /// These are collective. The new communicator owns its handle and inherits the settings.
  Communicator duplicate() const;
  /// Ranks of one colour, ordered by key and then by rank. A negative colour gives an empty communicator.
  Communicator split(int colour, int key = 0) const;
  /// The ranks that can share memory with this one.
  Communicator split_by_node() const;

  Likeness compare(MPI_Comm other) const;
  bool empty() const noexcept { return !group_; }
  int rank() const;
  int size() const;
  MPI_Comm handle() const noexcept;
  operator MPI_Comm() const noexcept { return handle(); }

  /// With checks, the default, ranks compare their arguments first, and a fault is the same error on all.
  /// Without, a rank raises only what it sees alone, and a blocking call does not advance plans in flight.
  /// Like the route, it must be set alike on every rank.
  void set_checks(bool on);
  bool checks() const;
  void set_device_route(DeviceRoute route);
  /// Seconds after which a wait for other ranks is an error; infinity for none. By default it is the variable
  /// REPENCIL_TIMEOUT. It belongs to the MPI communicator, so it also holds for files, layouts and plans that
  /// are made on that, and for later wrappers. Set it alike on every rank.
  void set_timeout(double seconds);
  double timeout() const;

  /// For element types that are known only at run time. A request holds `keep` until it is complete.
  void run(const Collective& call) const { detail::run(group_.get(), call); }
  Pending start(const Collective& call, std::shared_ptr<void> keep = nullptr) const {
    return detail::start(group_, call, std::move(keep));
  }
  using Collectives::start;

 private:
  Communicator adopt(MPI_Comm comm) const;
};

}  // namespace repencil::inline REPENCIL_ABI
