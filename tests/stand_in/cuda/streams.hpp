// Streams, and the one thread that runs their operations in any order that CUDA allows.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <string>

#include "stand_in/cuda/rules.hpp"

namespace stand_in {

struct Stream;

/// The first `count` operations of a stream.
struct Mark {
  std::shared_ptr<Stream> stream;
  std::int64_t count = 0;

  bool is_reached() const;
  /// Lets a lazy stream run that far.
  void demand() const;
};

struct Operation {
  std::string name;
  /// Does what it can without waiting; true once it is done. A graph copies it for each launch.
  std::function<bool()> step;
  /// Whether another process waits for it.
  std::function<bool()> is_wanted;
  std::vector<Mark> after;
  /// Waits for the operation that last held this mark, on whatever stream, and then holds it.
  Mark* queue = nullptr;
};

/// In the order of the calls, which keeps every dependency.
using Graph = std::vector<Operation>;

struct Stream : std::enable_shared_from_this<Stream> {
  Mark end() { return {shared_from_this(), done + std::ssize(pending)}; }
  void enqueue(Operation operation);
  /// For work that never has to wait.
  void enqueue(std::string name, std::function<void()> work);
  void enqueue_kernel(std::string name, std::function<void()> work);
  /// Its end, after the blocking streams' if it is the null stream. It must not be capturing.
  Mark end_for_host();

  int device = current_device;
  bool is_null = false;
  bool is_blocking = false;
  bool has_priority = false;
  std::shared_ptr<Graph> capture;
  std::optional<Log> log;

  std::deque<Operation> pending;
  std::int64_t done = 0;
  std::int64_t demanded = 0;
  int polls = 0;
  std::optional<std::chrono::steady_clock::time_point> start;  ///< Of the first that is pending.
};

Handles<cudaStream_t, Stream>& stream_handles();
/// Knows the default streams too.
Stream& stream_of(cudaStream_t handle);

/// While any stream is capturing, the calls that CUDA forbids then are a breach.
inline std::vector<std::shared_ptr<Stream>> capturing;
inline void enforce_no_capture(const char* call) {
  enforce(capturing.empty(), Rule::streams, "{} was called while a stream was capturing", call);
}

/// These give up the lock while they wait. If the wait is for other hosts, `peers` says for what.
void wait_until(const std::string& peers, const std::function<bool()>& done);
void wait_for(const Mark& mark);
void wait_for_device();

/// Whether the mark is reached. `polls` counts the times that it was not.
bool poll(const Mark& mark, int& polls);

/// Tells the watchdog that this process is not stuck.
void note_progress();

}  // namespace stand_in
