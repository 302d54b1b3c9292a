// What a device does for a plan: it gives memory and runs stages.
#pragma once

#include <repencil/operator.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>

#include "plan/schedule.hpp"

namespace repencil::core {

/// Owns a block of memory, and releases it locally.
using Memory = std::shared_ptr<void>;

inline std::byte* bytes_of(const Memory& memory) { return static_cast<std::byte*>(memory.get()); }

/// The address of each numbered buffer.
using Addresses = std::byte* const*;

/// One stage, ready to run. It refers to the stage and to its executor.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// Called before each call that runs the stage, while an error can still reach all ranks. A device may
  /// compile here what depends on the arrays or the operator.
  virtual void prepare(Addresses /*addresses*/, const Operator* /*op*/) {}

  /// Runs or enqueues one chunk. `op` is set if the stage has an operator; what that throws is passed on.
  virtual void run(std::size_t chunk, Addresses addresses, const Operator* op) = 0;
};

/// All calls are local, and may throw on this rank alone.
class Executor {
 public:
  virtual ~Executor() = default;

  enum class Use {
    kernels,  ///< Only kernels touch it.
    mpi,      ///< MPI reads and writes it too.
    window,   ///< Likewise, with one-sided calls.
  };
  /// Aligned to at least 256 bytes. Its content is undefined.
  virtual Memory allocate(std::int64_t bytes, Use use) = 0;
  virtual void zero(void* memory, std::int64_t bytes) = 0;

  virtual std::unique_ptr<Kernel> compile(const Stage& stage) = 0;
  /// Called after the last `compile`: allocates the scratch that the kernels share, and gives its size.
  virtual std::int64_t finish() = 0;

  /// Throws unless the device can use this array, or this operator.
  virtual void check_array(const char* what, const void* data) = 0;
  virtual void check_operator(const Operator& op) = 0;

  /// Whether `Kernel::run` only enqueues its work.
  virtual bool is_asynchronous() const { return false; }
  /// Whether all enqueued work is done, so that MPI may touch what it read and wrote.
  virtual bool is_idle() { return true; }
};

}  // namespace repencil::core
