// Kernels store straight into the GPU memory of ranks on the same node.
//
// The node's clock tells how far each host has enqueued, and each rank's event how far its stream has come.
// A wait may catch a later record than it needs. That is safe: all that it waits for is enqueued already.
#include "comm/agree.hpp"
#include "comm/retire.hpp"
#include "cuda/runtime.hpp"
#include "transport/mapped.hpp"
#include "transport/registry.hpp"

namespace repencil::core {
namespace {

using gpu::check;

class Ipc final : public Mapped {
 public:
  Ipc(const Setup& setup, const Arena& arena)
      : Mapped(setup), stream_(static_cast<cudaStream_t>(setup.options.stream)) {
    Ticket mine{setup.comm.rank(), arena.bytes() > 0};
    Memory memory;
    agree(setup.comm, [&] {
      if (setup.node.size() == 1) return;
      memory = gpu::allocate_device(arena.bytes());
      event_ = gpu::make_event(cudaEventInterprocess);
      if (memory) reach(cudaIpcGetMemHandle(&mine.memory, memory.get()));
      reach(cudaIpcGetEventHandle(&mine.event, event_.get()));
    });
    // Every peer must have closed these before they are freed.
    exports_ = free_jointly(setup.comm, [memory, event = event_] {});
    const std::vector<Ticket> tickets = setup.node.allgather(mine);
    agree(setup.comm, [&] {
      for (const Ticket& ticket : tickets) {
        if (ticket.rank != mine.rank) open_peer(ticket);
      }
    });
    bind(setup, arena,
         [&](int rank) { return bytes_of(rank == mine.rank ? memory : peers_.at(rank).memory); });
  }

  ~Ipc() override {
    if (!peers_.empty()) cudaDeviceSynchronize();
  }

  void reached(std::int64_t tick) override {
    if (event_) check(cudaEventRecord(event_.get(), stream_), "cudaEventRecord");
    Mapped::reached(tick);
  }

 private:
  struct Ticket {
    int rank;
    bool has_memory;
    cudaIpcMemHandle_t memory;
    cudaIpcEventHandle_t event;
  };

  struct Peer {
    Memory memory;
    gpu::Event event;
    std::int64_t awaited = 0;
  };

  static void reach(cudaError_t status) {
    if (status == cudaSuccess) return;
    cudaGetLastError();
    fail(ErrorCode::unavailable, "the ranks of a node cannot reach each other's GPU memory: {}",
         cudaGetErrorString(status));
  }

  void open_peer(const Ticket& ticket) {
    Peer& peer = peers_[ticket.rank];
    cudaEvent_t event = nullptr;
    reach(cudaIpcOpenEventHandle(&event, ticket.event));
    peer.event.reset(event, cudaEventDestroy);
    if (!ticket.has_memory) return;
    void* memory = nullptr;
    reach(cudaIpcOpenMemHandle(&memory, ticket.memory, cudaIpcMemLazyEnablePeerAccess));
    peer.memory.reset(memory, cudaIpcCloseMemHandle);
  }

  bool follows(int rank, std::int64_t tick) override {
    if (!Mapped::follows(rank, tick)) return false;
    const auto found = peers_.find(rank);
    if (found == peers_.end() || found->second.awaited >= tick) return true;
    check(cudaStreamWaitEvent(stream_, found->second.event.get()), "cudaStreamWaitEvent");
    found->second.awaited = tick;
    return true;
  }

  cudaStream_t stream_;
  gpu::Event event_;
  std::shared_ptr<void> exports_;
  std::map<int, Peer> peers_;
};

}  // namespace

std::unique_ptr<Transport> make_ipc_transport(const Setup& setup) {
  return std::make_unique<Ipc>(setup, Arena(setup.schedule, setup.name, false));
}

}  // namespace repencil::core
