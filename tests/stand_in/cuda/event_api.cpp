// The runtime's calls on events. A wait takes the latest record at the time of the call.
#include <unistd.h>

#include <cstring>

#include "stand_in/cuda/memory.hpp"
#include "stand_in/cuda/streams.hpp"

using namespace stand_in;

namespace {

/// An interprocess event's records are numbered from 1.
struct Records {
  std::atomic<std::int64_t> made;
  std::atomic<std::int64_t> reached;
  std::atomic<std::int64_t> wanted;
  std::atomic<std::int64_t> kernels;  // Before the latest, by the log of its stream.
  std::atomic<int> importers;
};

struct Event {
  int device = current_device;
  unsigned flags = 0;
  Mark record;
  std::int64_t kernels = 0;
  std::weak_ptr<Graph> capture;
  int polls = 0;
  std::optional<Shared<Records>> shared;
  bool is_imported = false;
};

auto& events() {
  static auto& handles = *new Handles<cudaEvent_t, Event>("the event");
  return handles;
}

void wait_for_peer(Stream& stream, const Shared<Records>& records) {
  enforce(!stream.capture, Rule::streams, "a capturing stream waited for another process");
  if (stream.log) stream.log->waits.push_back({stream.log->kernels, records->kernels});
  const std::int64_t number = records->made;
  stream.enqueue({fmt::format("a wait for an event of process {}", records.location().process), [=] {
                    if (records->wanted < number) records->wanted = number;
                    return records->reached >= number;
                  }});
}

}  // namespace

extern "C" {

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* handle, unsigned flags) {
  const Entry entry;
  const auto event = std::make_shared<Event>();
  event->flags = flags;
  if ((flags & cudaEventInterprocess) != 0) event->shared.emplace();
  *handle = events().add(event);
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t handle) {
  const Entry entry;
  const Event& event = *events().at(handle);
  if (event.shared) {
    if (event.is_imported) --(*event.shared)->importers;
    enforce(event.is_imported || (*event.shared)->importers == 0, Rule::ipc,
            "an event was destroyed while a peer had it open");
  }
  events().remove(handle);
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t handle, cudaStream_t stream_handle) {
  const Entry entry;
  Event& event = *events().at(handle);
  Stream& stream = stream_of(stream_handle);
  event.capture = stream.capture;
  event.kernels = stream.log ? stream.log->kernels : 0;
  event.polls = 0;
  if (event.shared) {
    enforce(!stream.capture, Rule::streams, "a capturing stream recorded an interprocess event");
    const Shared<Records> records = *event.shared;
    records->kernels = event.kernels;
    const std::int64_t number = ++records->made;
    const auto reach = [=] {
      records->reached = number;
      return true;
    };
    stream.enqueue({"a record", reach, [=] { return records->wanted >= number; }});
  }
  if (!stream.capture) event.record = stream.end_for_host();
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream_handle, cudaEvent_t handle, unsigned /*flags*/) {
  const Entry entry;
  const Event& event = *events().at(handle);
  Stream& stream = stream_of(stream_handle);
  if (settings().drop_waits == (event.is_imported ? 1 : stream.has_priority ? 2 : 3)) return cudaSuccess;
  if (event.shared && event.is_imported) {
    wait_for_peer(stream, *event.shared);
  } else if (const std::shared_ptr<Graph> graph = event.capture.lock()) {
    stream.capture = graph;
    capturing.push_back(stream.shared_from_this());
  } else {
    enforce(!stream.capture, Rule::streams, "a capturing stream waited for work outside its graph");
    if (stream.log) stream.log->waits.push_back({stream.log->kernels, event.kernels});
    stream.enqueue({.name = "a wait for an event", .step = [] { return true; }, .after = {event.record}});
  }
  return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t handle) {
  const Entry entry;
  enforce_no_capture("cudaEventQuery");
  Event& event = *events().at(handle);
  return poll(event.record, event.polls) ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaIpcGetEventHandle(cudaIpcEventHandle_t* exported, cudaEvent_t handle) {
  const Entry entry;
  const Event& event = *events().at(handle);
  if (!event.shared || (event.flags & cudaEventDisableTiming) == 0)
    breach(Rule::ipc, "an exported event needs cudaEventInterprocess and cudaEventDisableTiming");
  std::memcpy(exported->reserved, &event.shared->location(), sizeof(Location));
  return cudaSuccess;
}

cudaError_t cudaIpcOpenEventHandle(cudaEvent_t* handle, cudaIpcEventHandle_t exported) {
  const Entry entry;
  Location location;
  std::memcpy(&location, exported.reserved, sizeof location);
  enforce(location.process != getpid(), Rule::ipc, "a process opened its own event");
  if (settings().hide_peers != 0) return cudaErrorInvalidValue;
  const auto event = std::make_shared<Event>();
  event->is_imported = true;
  ++event->shared.emplace(location)->importers;
  *handle = events().add(event);
  return cudaSuccess;
}
}
