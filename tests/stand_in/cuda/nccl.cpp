// NCCL's calls. Every collective is a set of messages between pairs of ranks.
#include <algorithm>
#include <cstring>
#include <set>

#include "stand_in/cuda/nccl_operation.hpp"

using namespace stand_in;

namespace {

auto& communicators() {
  static auto& handles = *new Handles<ncclComm_t, Communicator>("the NCCL communicator");
  return handles;
}

auto& registered() {
  static auto& buffers = *new std::multimap<const void*, ncclComm_t>;
  return buffers;
}

/// The sends and receives of this thread's open group.
thread_local struct {
  int depth = 0;
  ncclComm_t comm = nullptr;
  cudaStream_t stream = nullptr;
  Messages messages;
} group;

template <class Visit>
auto with_type(ncclDataType_t type, Visit visit) {
  switch (type) {
    case ncclInt8:
      return visit(std::int8_t{});
    case ncclUint8:
      return visit(std::uint8_t{});
    case ncclInt32:
      return visit(std::int32_t{});
    case ncclUint32:
      return visit(std::uint32_t{});
    case ncclInt64:
      return visit(std::int64_t{});
    case ncclUint64:
      return visit(std::uint64_t{});
    case ncclFloat32:
      return visit(0.0F);
    case ncclFloat64:
      return visit(0.0);
    default:
      breach(Rule::nccl, "the stand-in lacks this type");
  }
}

template <class T>
T reduced(ncclRedOp_t op, T a, T b) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  if (op == ncclSum) return static_cast<T>(static_cast<Wrapping>(a) + static_cast<Wrapping>(b));
  if (op == ncclProd) return static_cast<T>(static_cast<Wrapping>(a) * static_cast<Wrapping>(b));
  return op == ncclMin ? std::min(a, b) : std::max(a, b);
}

std::int64_t bytes_of(std::size_t count, ncclDataType_t type) {
  return static_cast<std::int64_t>(count * with_type(type, [](auto zero) { return sizeof zero; }));
}

Message sent(int peer, const void* data, std::int64_t bytes, int signature) {
  return {peer, bytes, signature, bytes > 0 ? location_of(data, bytes) : Location{}};
}

Message received(int peer, void* data, std::int64_t bytes, int signature) {
  return {peer, bytes, signature, {}, bytes > 0 && data != nullptr ? for_device(data, bytes) : nullptr};
}

struct Collective {
  static constexpr int all = -1;

  const char* name;
  const void* in;
  void* out;
  std::int64_t bytes;  // From one rank to another.
  ncclDataType_t type;
  int sender;
  int receiver;
  std::optional<ncclRedOp_t> op;  // Without one, the messages lie side by side in `out`.

  ncclResult_t enqueue(ncclComm_t handle, cudaStream_t stream) const {
    const Entry entry;
    const std::shared_ptr<Communicator>& comm = communicators().at(handle);
    enforce(group.depth == 0, Rule::nccl, "{} was called in an open group", name);
    if (bytes == 0) return ncclSuccess;
    const bool sends = sender == all || sender == comm->rank;
    const bool receives = receiver == all || receiver == comm->rank;
    const auto signature = static_cast<int>(std::hash<std::string>()(
        fmt::format("{} {} {} {} {}", name, +type, sender, receiver, +op.value_or(ncclSum))));
    const bool gathers = !op && sender == all;
    if (sends && receives) {
      const auto* from = static_cast<const char*>(in);
      const auto* to = static_cast<const char*>(out);
      enforce(from == to + (gathers ? comm->rank * bytes : 0) || from + bytes <= to ||
                  to + (gathers ? comm->size : 1) * bytes <= from,
              Rule::nccl, "the buffers of {} are neither in place nor disjoint", name);
    }
    Messages messages;
    for (int peer = 0; peer < comm->size; ++peer) {
      if (sends && (receiver == all || receiver == peer))
        messages.sends.push_back(sent(peer, in, bytes, signature));
      if (!receives || (sender != all && sender != peer)) continue;
      void* const target = op ? nullptr : static_cast<char*>(out) + (gathers ? peer * bytes : 0);
      messages.receives.push_back(received(peer, target, bytes, signature));
    }
    if (op && receives) {
      messages.combine = [op = *op, type = type,
                          target = for_device(out, bytes)](std::vector<Message>& parts) {
        with_type(type, [&]<class T>(T) {
          for (std::size_t i = 0; i < parts[0].data.size() / sizeof(T); ++i) {
            T result = reinterpret_cast<T*>(parts[0].data.data())[i];
            for (std::size_t peer = 1; peer < parts.size(); ++peer)
              result = reduced(op, result, reinterpret_cast<T*>(parts[peer].data.data())[i]);
            reinterpret_cast<T*>(target)[i] = result;
          }
        });
      };
    }
    stand_in::enqueue(comm, stream_of(stream), name, std::move(messages));
    return ncclSuccess;
  }
};

ncclResult_t post(std::vector<Message> Messages::*list, const std::function<Message()>& message,
                  ncclComm_t comm, cudaStream_t stream) {
  ncclGroupStart();
  {
    const Entry entry;
    enforce(group.comm == nullptr || (group.comm == comm && group.stream == stream), Rule::nccl,
            "the stand-in takes one communicator and stream in a group");
    std::tie(group.comm, group.stream) = std::tie(comm, stream);
    const int peer = (group.messages.*list).emplace_back(message()).peer;
    enforce(peer >= 0 && peer < communicators().at(comm)->size, Rule::nccl, "there is no rank {}", peer);
  }
  return ncclGroupEnd();
}

void remove(ncclComm_t comm) {
  std::erase_if(registered(), [&](const auto& buffer) { return buffer.second == comm; });
  communicators().remove(comm);
}

}  // namespace

extern "C" {

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclRemoteError ? "remote process exited or there was a network error" : "an error";
}

const char* ncclGetLastError(ncclComm_t /*comm*/) { return ""; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  const Entry entry;
  const Location location = reserve_in_file(sizeof(Network));
  std::memcpy(id->internal, &location, sizeof location);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* handle, int size, ncclUniqueId id, int rank) {
  const Entry entry;
  enforce_no_capture("ncclCommInitRank");
  enforce(size <= Network::most_ranks, Rule::nccl, "the stand-in takes {} ranks", Network::most_ranks);
  Location location;
  std::memcpy(&location, id.internal, sizeof location);
  const Shared<Network> network(location);
  const char* host = std::getenv("NCCL_HOSTID");
  network->gpus[rank] = std::hash<std::string>()(fmt::format("{} {}", host ? host : "", current_device));
  ++network->joined;
  wait_until("the other ranks of ncclCommInitRank", [&] { return network->joined == size; });
  if (std::ssize(std::set(network->gpus.begin(), network->gpus.begin() + size)) < size)
    return ncclInvalidUsage;
  *handle =
      communicators().add(std::make_shared<Communicator>(Communicator{current_device, rank, size, network}));
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t handle, ncclResult_t* error) {
  const Entry entry;
  const Communicator* comm = communicators().find(handle);
  enforce(comm != nullptr, Rule::devices, "the NCCL communicator is destroyed");
  *error = comm->has_failed ? ncclRemoteError : ncclSuccess;
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  const Entry entry;
  communicators().at(comm)->is_aborted = true;
  wait_for_device();  // It frees memory.
  remove(comm);
  return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  const Entry entry;
  communicators().at(comm);
  wait_for(Mark(last_nccl_operation()));
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  ncclCommFinalize(comm);
  const Entry entry;
  remove(comm);
  return ncclSuccess;
}

ncclResult_t ncclMemAlloc(void** memory, std::size_t bytes) {
  const Entry entry;
  *memory = allocate(Origin::nccl, static_cast<std::int64_t>(bytes));
  return *memory != nullptr ? ncclSuccess : ncclUnhandledCudaError;
}

// Unlike cudaFree, it does not wait for the device.
ncclResult_t ncclMemFree(void* memory) {
  const Entry entry;
  enforce(!registered().contains(memory), Rule::nccl, "memory was freed while it was registered");
  remove_block(block_at(memory, Origin::nccl));
  return ncclSuccess;
}

ncclResult_t ncclCommRegister(ncclComm_t comm, void* memory, std::size_t bytes, void** handle) {
  const Entry entry;
  communicators().at(comm);
  for_device(memory, static_cast<std::int64_t>(bytes));
  registered().emplace(*handle = memory, comm);
  return ncclSuccess;
}

ncclResult_t ncclCommDeregister(ncclComm_t comm, void* handle) {
  const Entry entry;
  communicators().at(comm);
  enforce(registered().erase(handle) > 0, Rule::nccl, "the memory is not registered");
  return ncclSuccess;
}

ncclResult_t ncclGroupStart() {
  ++group.depth;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  if (group.depth == 0) return ncclInvalidUsage;
  if (--group.depth > 0 || group.comm == nullptr) return ncclSuccess;
  const Entry entry;
  enqueue(communicators().at(std::exchange(group.comm, nullptr)), stream_of(group.stream), "an NCCL group",
          std::exchange(group.messages, {}));
  return ncclSuccess;
}

ncclResult_t ncclSend(const void* data, std::size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return post(
      &Messages::sends, [&] { return sent(peer, data, bytes_of(count, type), type); }, comm, stream);
}

ncclResult_t ncclRecv(void* data, std::size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return post(
      &Messages::receives, [&] { return received(peer, data, bytes_of(count, type), type); }, comm, stream);
}

ncclResult_t ncclReduce(const void* in, void* out, std::size_t count, ncclDataType_t type, ncclRedOp_t op,
                        int root, ncclComm_t comm, cudaStream_t stream) {
  return Collective{"an NCCL reduction", in, out, bytes_of(count, type), type, Collective::all, root, op}
      .enqueue(comm, stream);
}

ncclResult_t ncclAllReduce(const void* in, void* out, std::size_t count, ncclDataType_t type, ncclRedOp_t op,
                           ncclComm_t comm, cudaStream_t stream) {
  return ncclReduce(in, out, count, type, op, Collective::all, comm, stream);
}

ncclResult_t ncclBroadcast(const void* in, void* out, std::size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream) {
  return Collective{"an NCCL broadcast", in, out, bytes_of(count, type), type, root, Collective::all}.enqueue(
      comm, stream);
}

ncclResult_t ncclAllGather(const void* in, void* out, std::size_t count, ncclDataType_t type, ncclComm_t comm,
                           cudaStream_t stream) {
  return ncclBroadcast(in, out, count, type, Collective::all, comm, stream);
}
}
