// One way of moving bytes between ranks.
#pragma once

#include <repencil/communicator.hpp>
#include <repencil/options.hpp>

#include <cstdint>
#include <span>
#include <string>

#include "device/executor.hpp"
#include "plan/schedule.hpp"
#include "transport/workspace.hpp"

namespace repencil::core {

class NodeClock;

/// What a transport is built from. All that it refers to outlives the transport.
struct Setup {
  std::string name;  ///< The transport serves the messages that bear this name.
  const Communicator& comm;
  const Communicator& host;  ///< The ranks of `comm` that share memory, in the same order; without checks.
  const Schedule& schedule;
  const Options& options;
  Executor& executor;
  std::span<std::byte*> addresses;  ///< The transport fills in those of the buffers in its memory.
  Workspace& workspace;
  /// The mapped transport's, if this transport's buffers lie in that one's memory.
  NodeClock* clock = nullptr;
  /// The host memory that the plan needs, if it falls to this transport to check that the host has it.
  double unchecked_bytes = 0;
  bool sized = false;  ///< Whether each chunk starts with an int64 that says how many of its bytes matter.
};

/// One exchange in one call.
struct ExchangeCall {
  int exchange;
  /// The number of the stage that sends. Stages are numbered through a plan's life, alike on all ranks.
  std::int64_t tick;
  Addresses addresses;
  bool unpacked = false;  ///< Whether this rank runs the unpacked program.
  int chunk = 0;          ///< That the stage is about to run.
  /// What must arrive; a transport may carry more. Until a vote has ended it may differ between ranks.
  FieldShare share = {};
};

/// The tag of an exchange's MPI messages. Tag 0 serves the constructors, and votes among neighbours.
constexpr int tag_of(int exchange) { return 1 + exchange; }

/// For each exchange whose configuration names it, a transport is called in this order on every rank, whether
/// or not the rank has messages: `open`; for each chunk `can_store` until true, and `send`; then `arrived`
/// until true. No call blocks. The constructor and `allocate` are collective, and run within an `agree` on
/// `comm`, so each of their waits begins with a vote (see mpi/agree.hpp). The destructor is local (see
/// mpi/retire.hpp) and runs only when no exchange is under way.
class Transport {
 public:
  virtual ~Transport() = default;

  /// Fills in the addresses of the buffers that lie in the workspace: before the first call, and whenever
  /// another plan has moved that.
  virtual void bind() {}
  /// Called once all transports are bound, for whatever holds those addresses.
  virtual void connect() {}
  virtual NodeClock* clock() { return nullptr; }

  /// The stage that last read this exchange's receive buffers has run.
  virtual void open(const ExchangeCall& /*call*/) {}
  /// Whether the stage may write that chunk of the send buffers.
  virtual bool can_store(const ExchangeCall& /*call*/) { return true; }
  /// The stage has run chunks up to `chunk`. If it has fewer than the exchange, only the last of those is
  /// reported.
  virtual void send(const ExchangeCall& /*call*/, int /*chunk*/) {}
  /// Whether the next stage may read the receive buffers, and the send buffers are free again.
  virtual bool arrived(const ExchangeCall& call) = 0;
  /// This rank has run all stages numbered below `tick`. Called after every stage, whatever its transport.
  virtual void reached(std::int64_t /*tick*/) {}

  /// Whether an exchange may begin before the ranks have agreed that they make the same call.
  virtual bool is_eager() const { return true; }
  /// Whether the exchanges of all plans must be enqueued in one order on all ranks. Its calls may then block.
  virtual bool is_ordered() const { return false; }
  /// Whether a graph can repeat its exchanges, which it can if the hosts take no part in them.
  virtual bool can_be_captured() const { return false; }

  /// For exchanges that go on after their call has returned. The first throws if one has failed. The second
  /// is collective: it waits until those of all ranks have ended or failed.
  virtual void require_working() const {}
  virtual void drain() {}

  /// Collective: memory for callers' arrays that this transport is fastest with, or nothing if any will do.
  virtual std::optional<Memory> allocate(std::int64_t /*bytes*/) { return std::nullopt; }
  /// If `output` is the start of such memory and peers can store into it: a positive number that is the same
  /// for all ranks' parts of that allocation, after filling in the addresses of the schedule's
  /// `peer_outputs`. Else 0.
  virtual std::int64_t expose(const void* /*output*/, std::span<std::byte*> /*addresses*/) { return 0; }

  std::int64_t workspace_bytes() const { return workspace_bytes_; }

 protected:
  std::int64_t workspace_bytes_ = 0;
};

}  // namespace repencil::core
