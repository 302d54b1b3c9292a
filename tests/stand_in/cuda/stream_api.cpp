// The runtime's calls on streams and graphs.
#include <future>

#include "stand_in/cuda/streams.hpp"

using namespace stand_in;

void stand_in::start_log(cudaStream_t stream) {
  const Entry entry;
  stream_of(stream).log = Log{};
}

Log stand_in::log_of(cudaStream_t stream) {
  const Entry entry;
  return stream_of(stream).log.value();
}

extern "C" {

cudaError_t cudaDeviceGetStreamPriorityRange(int* lowest, int* highest) {
  *lowest = 0;
  *highest = -5;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* handle, unsigned flags, int priority) {
  const Entry entry;
  const auto stream = std::make_shared<Stream>();
  stream->is_blocking = flags != cudaStreamNonBlocking;
  stream->has_priority = priority != 0;
  *handle = stream_handles().add(stream);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* handle, unsigned flags) {
  return cudaStreamCreateWithPriority(handle, flags, 0);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const Entry entry;
  stream_handles().remove(stream);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const Entry entry;
  wait_for(stream_of(stream).end_for_host());
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
  const Entry entry;
  Stream& stream = stream_of(handle);
  return poll(stream.end_for_host(), stream.polls) ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  const Entry entry;
  // It runs on a thread of its own, so that it holds no other stream.
  const auto step = [=, call = std::shared_future<void>()]() mutable {
    if (!call.valid()) call = std::async(std::launch::async, function, data);
    note_progress();
    return call.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  };
  stream_of(stream).enqueue({"a host function", step});
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  const Entry entry;
  *status = stream_of(stream).capture ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode /*mode*/) {
  const Entry entry;
  enforce_no_capture("cudaStreamBeginCapture");
  capturing.emplace_back(stream_handles().at(handle))->capture = std::make_shared<Graph>();
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const Entry entry;
  enforce(stream_of(stream).capture != nullptr, Rule::streams, "the stream is not capturing");
  *graph = reinterpret_cast<cudaGraph_t>(new Graph(*stream_of(stream).capture));
  for (const auto& joined : std::exchange(capturing, {})) joined->capture.reset();
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* ready, cudaGraph_t graph, unsigned long long /*flags*/) {
  *ready = reinterpret_cast<cudaGraphExec_t>(new Graph(*reinterpret_cast<Graph*>(graph)));
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  const Entry entry;
  for (const Operation& operation : *reinterpret_cast<Graph*>(graph)) stream_of(stream).enqueue(operation);
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  const Entry entry;
  delete reinterpret_cast<Graph*>(graph);
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) {
  return cudaGraphDestroy(reinterpret_cast<cudaGraph_t>(graph));
}
}
