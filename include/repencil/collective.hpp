// A collective call without element types: what the typed calls and the language bindings rest on.
#pragma once

#include <repencil/export.h>
#include <repencil/error.hpp>
#include <repencil/options.hpp>
#include <repencil/reduction.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace repencil::core::collective {
struct Group;
class AsyncCall;
}  // namespace repencil::core::collective

namespace repencil::inline REPENCIL_ABI {

/// How a buffer of a v-form is divided among the ranks, in elements. Each list is left out or has an entry
/// for every rank. Without offsets the parts follow each other and fill the buffer.
struct Parts {
  std::vector<std::int64_t> counts;
  std::vector<std::int64_t> offsets;
  std::vector<std::int64_t>* found = nullptr;  ///< Receives the counts, whether given or worked out.
};

struct Collective {
  enum class Verb {
    // clang-format off
    barrier, broadcast, scatter, gather, allgather, alltoall, scatterv, gatherv, allgatherv, alltoallv,
    reduce, allreduce, scan, exscan
    // clang-format on
  };

  struct Input {
    const void* data = nullptr;
    std::int64_t count = 0;
    std::optional<Device> device;  ///< Where the memory is known to be; checked against the call.
    bool copy = false;             ///< Whether a request takes a copy at its start. Host memory only.
  };

  struct Output {
    void* data = nullptr;
    std::int64_t count = 0;
    std::optional<Device> device;
    /// If set, replaces `data` and `count`: called once, on the ranks that receive, for memory of that size.
    void* (*allocate)(std::int64_t bytes, void* context) = nullptr;
    void* context = nullptr;
  };

  Verb verb = Verb::barrier;
  int root = 0;
  Datatype datatype;
  Reducer operation;
  Input in;                          ///< Read on the ranks that send. `broadcast` uses `out` alone.
  Output out;                        ///< Written on the ranks that receive. It may overlap `in`.
  const Parts* in_parts = nullptr;   ///< For `scatterv` and `alltoallv`. A request copies them.
  const Parts* out_parts = nullptr;  ///< For `gatherv`, `allgatherv` and `alltoallv`.
  Device device = Device::cpu;
  void* stream = nullptr;       ///< The cudaStream_t that the call is ordered on.
  const char* fault = nullptr;  ///< What a language binding found wrong with the call; raised on all ranks.
  ErrorCode fault_code = ErrorCode::invalid_argument;
};

/// How collective calls carry device memory. What a route cannot carry is staged through the host.
enum class DeviceRoute { automatic, nccl, mpi, staged };

/// A collective call in flight. `test` and `wait` raise its error, and advance every other call in flight.
/// If dropped it finishes in the background, and keeps the buffers that it owns until then.
class [[nodiscard]] REPENCIL_API Pending {
 public:
  Pending() = default;
  explicit Pending(std::shared_ptr<core::collective::AsyncCall> call) : call_(std::move(call)) {}
  Pending(Pending&&) noexcept = default;
  Pending& operator=(Pending&& other) noexcept;
  ~Pending();

  bool test();
  void wait();

 private:
  std::shared_ptr<core::collective::AsyncCall> call_;
};

namespace detail {
REPENCIL_API void run(core::collective::Group* group, const Collective& call);
REPENCIL_API Pending start(const std::shared_ptr<core::collective::Group>& group, const Collective& call,
                           std::shared_ptr<void> keep);
/// Throws `misuse`.
[[noreturn]] REPENCIL_API void no_result();
}  // namespace detail

}  // namespace repencil::inline REPENCIL_ABI
