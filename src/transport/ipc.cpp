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
#include "mpi/mpi.hpp"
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
  Ipc(const Setup& setup, Arena arena)
      : Mapped(setup, std::move(arena)),
        stream_(static_cast<cudaStream_t>(setup.options.stream)),
        device_(setup.executor.gpu()),
        rank_(setup.comm.rank()),
        ticks_(setup, {.bytes = sizeof(Ticks)}) {
    workspace_bytes_ = arena_.bytes();
    open_events();
    setup.workspace.provide(setup.comm, setup.name, arena_.bytes(),
                            [&](std::int64_t bytes) { return open_memory(bytes); });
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
  struct Peer {
    Events events;
    std::int64_t awaited = 0;
  };

  static void reach(cudaError_t status) {
    if (status == cudaSuccess) return;
    cudaGetLastError();
    fail(ErrorCode::unavailable, "{} (CUDA says: {})", gpu::unreachable_peers, cudaGetErrorString(status));
  }

  /// Collective: calls `open(rank, handle)` for each other rank of the node, with what that rank gave.
  template <class Handle, class Open>
  void exchange_handles(const Handle& mine, Open open) {
    struct Offer {
      int rank;
      Handle handle;
    };
    const NodeMap& nodes = *setup_.schedule.nodes;
    std::vector<Offer> offers(setup_.host.size());
    const Offer own{rank_, mine};
    agree(setup_.comm);
    check_mpi(MPI_Allgather(&own, sizeof own, MPI_BYTE, offers.data(), sizeof own, MPI_BYTE, setup_.host),
              "MPI_Allgather");
    agree(setup_.comm, [&] {
      for (const auto& [rank, handle] : offers) {
        if (rank != rank_ && nodes.node_of(rank) == nodes.node_of(rank_)) open(rank, handle);
      }
    });
  }

  void open_events() {
    std::array<cudaIpcEventHandle_t, event_count> mine{};
    for (int i = 0; i < event_count && memory_->ranks().size() > 1; ++i) {
      events_[i] = gpu::make_event(cudaEventInterprocess);
      reach(cudaIpcGetEventHandle(&mine[i], events_[i].get()));
    }
    // Every peer must have closed what it opened before that is freed.
    exports_ = free_jointly(setup_.comm, [events = events_] {});
    exchange_handles(mine, [&](int rank, const auto& handles) {
      for (int i = 0; i < event_count; ++i) {
        cudaEvent_t event = nullptr;
        reach(cudaIpcOpenEventHandle(&event, handles[i]));
        peers_[rank].events[i] = gpu::owned(event, cudaEventDestroy);
      }
    });
  }

  Workspace::Block open_memory(std::int64_t bytes) {
    struct Mapping {
      int device;
      std::shared_ptr<void> exported;
      std::map<int, Memory> blocks;

      ~Mapping() {
        if (blocks.size() > 1) gpu::synchronize_device(device);
      }
    };
    const auto mapping = std::make_shared<Mapping>();
    mapping->device = device_;
    const Memory memory = mapping->blocks[rank_] = gpu::allocate_device(bytes);
    std::optional<cudaIpcMemHandle_t> mine;
    if (memory) reach(cudaIpcGetMemHandle(&mine.emplace(), memory.get()));
    mapping->exported = free_jointly(setup_.comm, [memory] {});
    exchange_handles(mine, [&](int rank, const auto& handle) {
      Memory& block = mapping->blocks[rank];
      void* opened = nullptr;
      if (!handle) return;
      reach(cudaIpcOpenMemHandle(&opened, *handle, cudaIpcMemLazyEnablePeerAccess));
      block = gpu::owned(opened, cudaIpcCloseMemHandle);
    });
    return [mapping](int rank) { return bytes_of(mapping->blocks.at(rank)); };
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
  return std::make_unique<Ipc>(setup, Arena(setup.schedule, setup.name));
}

}  // namespace repencil::core
