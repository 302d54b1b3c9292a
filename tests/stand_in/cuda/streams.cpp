#include "stand_in/cuda/streams.hpp"

#include <algorithm>
#include <condition_variable>
#include <thread>

namespace stand_in {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

class Scheduler {
 public:
  static Scheduler& instance() {
    static Scheduler& scheduler = *new Scheduler;
    return scheduler;
  }

  /// Those with pending operations.
  std::vector<std::shared_ptr<Stream>> busy;
  std::condition_variable woken;
  Clock::time_point progress = Clock::now();

  /// Runs one operation of a stream that is drawn at random, if any can run.
  bool advance() {
    bool stuck = false;
    const std::int64_t first = busy.empty() ? 0 : roll(std::ssize(busy));
    for (std::size_t i = 0; i < busy.size(); ++i) {
      const std::shared_ptr<Stream> stream = busy[(first + i) % busy.size()];
      if (!is_needed(*stream)) continue;
      if (try_first(*stream)) return true;
      stuck = true;
    }
    stuck ? watch(progress) : note_progress();
    return false;
  }

  void watch(Clock::time_point since, const std::string& host = "") const {
    if (Clock::now() < since + std::chrono::seconds(settings().watchdog_seconds)) return;
    std::string text = fmt::format("nothing has moved for {} s", settings().watchdog_seconds.load());
    if (!host.empty()) text += "\n  the host waits for " + host;
    for (const auto& stream : busy) {
      text +=
          fmt::format("\n  a stream of GPU {} is held by {}", stream->device, stream->pending.front().name);
      for (const Mark& mark : stream->pending.front().after) {
        if (!mark.is_reached())
          text += ", which follows " + mark.stream->pending[mark.count - mark.stream->done - 1].name;
      }
    }
    breach(Rule::progress, text);
  }

 private:
  Scheduler() {
    std::thread([this] {
      for (std::unique_lock lock(mutex());;) {
        if (busy.empty()) woken.wait(lock);
        if (!advance()) woken.wait_for(lock, 50us);
      }
    }).detach();
  }

  static bool is_needed(const Stream& stream) {
    return settings().lazy == 0 || stream.demanded > stream.done ||
           std::ranges::any_of(stream.pending, [](auto& one) { return one.is_wanted && one.is_wanted(); });
  }

  bool try_first(Stream& stream) {
    Operation& operation = stream.pending.front();
    std::ranges::for_each(operation.after, &Mark::demand);
    if (!std::ranges::all_of(operation.after, &Mark::is_reached)) return false;
    if (!stream.start)
      stream.start = Clock::now() + (roll(8) == 0 ? roll(roll(8) == 0 ? 1000 : 100) : 0) * 1us;
    if ((settings().lazy == 0 && Clock::now() < *stream.start) || !operation.step()) return false;
    stream.pending.pop_front();
    stream.start.reset();
    ++stream.done;
    if (stream.pending.empty()) std::erase(busy, stream.shared_from_this());
    note_progress();
    return true;
  }
};

bool must_order(const Stream& a, const Stream& b) {
  return a.device == b.device && ((a.is_null && b.is_blocking) || (a.is_blocking && b.is_null));
}

}  // namespace

bool Mark::is_reached() const { return !stream || stream->done >= count; }

void Mark::demand() const {
  if (stream) stream->demanded = std::max(stream->demanded, count);
}

void note_progress() { Scheduler::instance().progress = Clock::now(); }

void Stream::enqueue(Operation operation) {
  if (capture) return capture->push_back(std::move(operation));
  Scheduler& scheduler = Scheduler::instance();
  for (const auto& other : scheduler.busy) {
    if (must_order(*this, *other)) operation.after.push_back(other->end());
  }
  if (scheduler.busy.empty()) {
    note_progress();
    scheduler.woken.notify_one();
  }
  if (pending.empty()) scheduler.busy.push_back(shared_from_this());
  Operation& added = pending.emplace_back(std::move(operation));
  if (added.queue != nullptr) added.after.push_back(std::exchange(*added.queue, end()));
}

void Stream::enqueue(std::string name, std::function<void()> work) {
  enqueue({std::move(name), [work = std::move(work)] {
             work();
             return true;
           }});
}

void Stream::enqueue_kernel(std::string name, std::function<void()> work) {
  if (log) ++log->kernels;
  enqueue(std::move(name), [work = std::move(work), logged = log ? shared_from_this() : nullptr] {
    work();
    if (logged) ++logged->log->kernels_run;
  });
}

Mark Stream::end_for_host() {
  enforce(!capture, Rule::streams, "a capturing stream was queried or synchronised");
  const auto is_ordered = [&](const auto& other) { return is_null && must_order(*this, *other); };
  if (std::ranges::any_of(Scheduler::instance().busy, is_ordered)) enqueue("the blocking streams", [] {});
  return end();
}

Handles<cudaStream_t, Stream>& stream_handles() {
  static auto& handles = *new Handles<cudaStream_t, Stream>("the stream");
  return handles;
}

Stream& stream_of(cudaStream_t handle) {
  const bool own = handle == cudaStreamPerThread;
  if (!own && handle != nullptr && handle != cudaStreamLegacy) return *stream_handles().at(handle);
  static auto& defaults = *new std::map<std::pair<int, std::thread::id>, std::shared_ptr<Stream>>;
  std::shared_ptr<Stream>& stream =
      defaults[{current_device, own ? std::this_thread::get_id() : std::thread::id()}];
  if (!stream) stream = std::make_shared<Stream>();
  stream->is_null = !own;
  stream->is_blocking = own;
  return *stream;
}

void wait_until(const std::string& peers, const std::function<bool()>& done) {
  Scheduler& scheduler = Scheduler::instance();
  for (const Clock::time_point since = Clock::now(); !done();) {
    // A host that waits has nothing better to do than the device's work.
    if (scheduler.advance()) continue;
    if (!peers.empty()) scheduler.watch(since, peers);
    mutex().unlock();
    std::this_thread::yield();
    mutex().lock();
  }
}

void wait_for(const Mark& mark) {
  mark.demand();
  wait_until("", [&] { return mark.is_reached(); });
}

void wait_for_device() {
  std::vector<Mark> ends;
  for (const auto& stream : Scheduler::instance().busy) {
    if (stream->device == current_device) ends.push_back(stream->end());
  }
  std::ranges::for_each(ends, &Mark::demand);
  std::ranges::for_each(ends, wait_for);
}

bool poll(const Mark& mark, int& polls) {
  constexpr int many = 8;
  if (!mark.is_reached() && ++polls >= many) {
    mark.demand();
    Scheduler::instance().advance();
  }
  if (mark.is_reached()) polls = 0;
  return mark.is_reached();
}

}  // namespace stand_in
