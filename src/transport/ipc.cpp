// Kernels store straight into the GPU memory of ranks on the same node.
//
// The node's clock tells how far each host has enqueued, and each rank's events how far its stream has come.
// A wait takes an event's latest record. With one event, a peer whose host is ahead would make this rank wait
// for the very stage that should run beside its own. So a rank keeps the record of a tick until the clock
// shows that all have enqueued their waits for it.
#include <algorithm>
#include <atomic>

#include "cuda/cuda.hpp"
#include "cuda/runtime.hpp"
#include "mpi/agree.hpp"
#include "mpi/retire.hpp"
#include "transport/mapped.hpp"
#include "transport/registry.hpp"

namespace repencil::core {
namespace {

using gpu::check;

/// Peers wait for the ticks before and after a stage that stores to them, and the next such stage waits until
/// all have passed the first. The third event serves the stages in between, and nobody waits for its records
/// but the latest.
constexpr int event_count = 3;
using Events = std::array<gpu::Event, event_count>;
/// The tick of each event's latest record, or 0.
using Ticks = std::array<std::atomic<std::int64_t>, event_count>;

class Ipc final : public Mapped {
 public:
  Ipc(const Setup& setup, const Arena& arena)
      : Mapped(setup),
        stream_(static_cast<cudaStream_t>(setup.options.stream)),
        device_(setup.executor.gpu()),
        rank_(setup.comm.rank()),
        ticks_(setup.comm, setup.node, sizeof(Ticks)) {
    MemoryHandle mine{rank_, arena.bytes() > 0};
    Memory memory;
    agree(setup.comm, [&] {
      if (setup.node.size() == 1) return;
      memory = gpu::allocate_device(arena.bytes());
      if (memory) reach(cudaIpcGetMemHandle(&mine.memory, memory.get()));
      for (int i = 0; i < event_count; ++i) {
        events_[i] = gpu::make_event(cudaEventInterprocess);
        reach(cudaIpcGetEventHandle(&mine.events[i], events_[i].get()));
      }
    });
    // Every peer must have closed these before they are freed.
    exports_ = free_jointly(setup.comm, [memory, events = events_] {});
    const std::vector<MemoryHandle> handles = setup.node.allgather(mine);
    agree(setup.comm, [&] {
      for (const MemoryHandle& handle : handles) {
        if (handle.rank != rank_) open_peer(handle);
      }
    });
    bind(setup, arena, [&](int rank) { return bytes_of(rank == rank_ ? memory : peers_.at(rank).memory); });
  }

  ~Ipc() override {
    if (!peers_.empty()) gpu::synchronize_device(device_);
  }

  void reached(std::int64_t tick) override {
    if (!peers_.empty()) {
      const int event = event_to_record();
      check(cudaEventRecord(events_[event].get(), stream_), "cudaEventRecord");
      ticks_of(rank_)[event] = tick;
    }
    Mapped::reached(tick);
  }

 private:
  struct MemoryHandle {
    int rank;
    bool has_memory;
    cudaIpcMemHandle_t memory;
    std::array<cudaIpcEventHandle_t, event_count> events;
  };

  struct Peer {
    Memory memory;
    Events events;
    std::int64_t awaited = 0;
  };

  static void reach(cudaError_t status) {
    if (status == cudaSuccess) return;
    cudaGetLastError();
    fail(ErrorCode::unavailable, "{} (CUDA says: {})", gpu::unreachable_peers, cudaGetErrorString(status));
  }

  void open_peer(const MemoryHandle& handle) {
    Peer& peer = peers_[handle.rank];
    for (int i = 0; i < event_count; ++i) {
      cudaEvent_t event = nullptr;
      reach(cudaIpcOpenEventHandle(&event, handle.events[i]));
      peer.events[i] = gpu::owned(event, cudaEventDestroy);
    }
    if (!handle.has_memory) return;
    void* memory = nullptr;
    reach(cudaIpcOpenMemHandle(&memory, handle.memory, cudaIpcMemLazyEnablePeerAccess));
    peer.memory = gpu::owned(memory, cudaIpcCloseMemHandle);
  }

  Ticks& ticks_of(int rank) const { return *reinterpret_cast<Ticks*>(ticks_.block(rank)); }

  /// That of the oldest record if all peers have passed it, and else that of the latest.
  int event_to_record() {
    const Ticks& ticks = ticks_of(rank_);
    const auto [oldest, latest] = std::minmax_element(ticks.begin(), ticks.end());
    const auto has_passed = [&, tick = oldest->load()](const auto& peer) {
      return tick == 0 || Mapped::follows(peer.first, tick + 1);
    };
    return static_cast<int>((std::ranges::all_of(peers_, has_passed) ? oldest : latest) - ticks.begin());
  }

  bool follows(int rank, std::int64_t tick) override {
    if (!Mapped::follows(rank, tick)) return false;
    const auto found = peers_.find(rank);
    if (found == peers_.end() || found->second.awaited >= tick) return true;
    std::pair earliest{INT64_MAX, 0};  // The first record that is late enough, and its event.
    for (int event = 0; event < event_count; ++event) {
      if (const std::int64_t recorded = ticks_of(rank)[event]; recorded >= tick)
        earliest = std::min(earliest, {recorded, event});
    }
    check(cudaStreamWaitEvent(stream_, found->second.events[earliest.second].get()), "cudaStreamWaitEvent");
    found->second.awaited = tick;
    return true;
  }

  cudaStream_t stream_;
  int device_;
  int rank_;
  SharedMemory ticks_;
  Events events_;
  std::shared_ptr<void> exports_;
  std::map<int, Peer> peers_;
};

}  // namespace

std::unique_ptr<Transport> make_ipc_transport(const Setup& setup) {
  return std::make_unique<Ipc>(setup, Arena(setup.schedule, setup.name, false));
}

}  // namespace repencil::core
