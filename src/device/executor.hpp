// What a device does for a plan: it gives memory and runs stages.
#pragma once

#include <repencil/operator.hpp>

#include <array>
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

/// The operators of a call, by slot; null where it has none.
using Operators = std::array<const Operator*, slots>;

/// One stage, ready to run. It refers to the stage and to its executor.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// Called before each call that runs the stage, while an error can still reach all ranks. A device may
  /// compile here what depends on the arrays or the operator.
  virtual void prepare(Addresses /*addresses*/, const Operators& /*operators*/) {}

  /// Runs or enqueues one chunk. What an operator throws is passed on.
  virtual void run(std::size_t chunk, Addresses addresses, const Operators& operators) = 0;
};

/// A point in the work that a device has been given.
class Marker {
 public:
  virtual ~Marker() = default;

  /// Puts it after all that has been enqueued so far.
  virtual void set() = 0;
  virtual bool is_passed() = 0;
};

inline constexpr const char* compiles_in_capture =
    "this call must compile kernels, which it cannot while its stream captures a graph; make it once before";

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

  /// About the most host memory that compiling the stages takes, which matters for long lines.
  virtual double expected_bytes(const Schedule& /*schedule*/) const { return 0; }
  virtual std::unique_ptr<Kernel> compile(const Stage& stage) = 0;
  /// Allocates the scratch that the kernels compiled so far share, and gives its size with that of their
  /// tables. If that is above `most`, it allocates nothing; the kernels since the last call then cannot run.
  virtual std::int64_t finish(std::int64_t most) = 0;

  /// The passes over memory that the stage takes.
  virtual int sweeps(const Stage& stage) const { return sweeps_at_best(stage); }

  /// Throws unless the device can use this array.
  virtual void check_array(const char* what, const void* data) = 0;
  /// For a function or an expression. Throws unless the device can run it.
  virtual Reach reach_of(const Operator& op) = 0;

  /// The number of the GPU, which must be current in every call but the destructor; -1 for the CPU.
  virtual int gpu() const { return -1; }
  /// Whether `Kernel::run` only enqueues its work. The rest is for such a device.
  bool is_asynchronous() const { return gpu() >= 0; }
  /// Whether all enqueued work is done.
  virtual bool is_idle() { return true; }
  virtual std::unique_ptr<Marker> make_marker() { return nullptr; }
  /// Whether work is being recorded in a graph, in place of being run.
  virtual bool is_capturing() { return false; }
};

}  // namespace repencil::core
