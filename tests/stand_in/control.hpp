// How a test steers the stand-in for CUDA, and what it can ask of it. docs/gpu-testing.md has the rules.
#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <cstdint>
#include <vector>

namespace stand_in {

/// The variable STAND_IN_<NAME>, a whole number.
std::int64_t variable(const char* name, std::int64_t otherwise);

/// These hold for one process. Each starts as its variable says.
struct Settings {
  using Number = std::atomic<std::int64_t>;

  /// Nothing runs until something waits for it, or has polled it many times.
  Number lazy = variable("LAZY", 0);
  Number seed = variable("SEED", 1);
  /// The longest delay of a call on the host, in microseconds.
  Number host_delay = variable("HOST_DELAY", 100);
  Number watchdog_seconds = variable("WATCHDOG_SECONDS", 10);

  Number devices = variable("DEVICES", 8);
  Number device_bytes = variable("DEVICE_BYTES", std::int64_t{16} << 30);
  Number architecture = variable("ARCHITECTURE", 90);
  /// No other process's memory or event can be opened, as under Slurm's --gpus-per-task.
  Number hide_peers = variable("HIDE_PEERS", 0);
  /// MPI says that it is CUDA-aware. So that it works, the host may then touch the memory allocated next.
  Number aware_mpi = variable("AWARE_MPI", 0);
  /// MPIX_Query_cuda_support aborts, as in an MPICH before 4.0.
  Number old_mpich = variable("OLD_MPICH", 0);

  /// Each counts down, and its fault strikes the allocation or NCCL operation that takes it to zero.
  Number fail_allocation = variable("FAIL_ALLOCATION", 0);
  Number fail_nccl = variable("FAIL_NCCL", 0);
  /// As `fail_nccl`, but NCCL reports no error.
  Number stall_nccl = variable("STALL_NCCL", 0);
  /// Ignores each cudaStreamWaitEvent of one kind, to show that the tests notice: 1 on another process's
  /// event, 2 by a stream with a priority, 3 by any other stream.
  Number drop_waits = variable("DROP_WAITS", 0);
};
Settings& settings();

/// What a stream has been given since `start_log`.
struct Log {
  struct Wait {
    std::int64_t own_kernels;    ///< That this stream was given before the wait.
    std::int64_t their_kernels;  ///< That the other stream was given before the record.
  };

  std::int64_t kernels = 0;
  std::int64_t kernels_run = 0;
  std::vector<Wait> waits;
};
void start_log(cudaStream_t stream);
Log log_of(cudaStream_t stream);

/// What this process holds now.
struct Holdings {
  std::int64_t device_bytes = 0;
  std::int64_t pinned_bytes = 0;
  std::int64_t handles = 0;  ///< Streams, events, cuFFT plans, NCCL communicators and peers' blocks.

  bool operator==(const Holdings&) const = default;
};
Holdings holdings();

}  // namespace stand_in
