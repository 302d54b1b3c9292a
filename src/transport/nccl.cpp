// NCCL sends and receives each chunk as one group, between buffers that it has allocated and registered.
#include "cuda/nccl.hpp"

#include <mutex>

#include "base/text.hpp"
#include "mpi/mpi.hpp"
#include "mpi/progress.hpp"
#include "mpi/retire.hpp"
#include "transport/registry.hpp"
#include "transport/streamed.hpp"

namespace repencil::core {
namespace {

using gpu::check;
using gpu::nccl;
using gpu::NcclCommunicator;

/// Collective. A communicator takes long to make and much memory, so the plans of one group of ranks share
/// it.
std::shared_ptr<NcclCommunicator> communicator_of(const Communicator& comm) {
  static std::mutex mutex;
  static auto& alive = *new std::map<std::vector<int>, std::weak_ptr<NcclCommunicator>>;
  std::vector<int> members = comm.allgather(rank_in(MPI_COMM_WORLD));
  members.push_back(gpu::current_device());
  std::unique_lock lock(mutex);
  std::weak_ptr<NcclCommunicator>& known = alive[members];
  lock.unlock();
  std::shared_ptr<NcclCommunicator> found = known.lock();
  if (comm.allreduce(found && !nccl_has_failed ? 1 : 0, min) == 0)
    known = found = NcclCommunicator::make(comm);
  return found;
}

class NcclTransport final : public Streamed {
 public:
  explicit NcclTransport(const Setup& setup) : Streamed(setup), comm_(communicator_of(setup.comm)) {
    agree(setup.comm, [&] { side_ = gpu::make_stream(); });
    const Arena arena(setup.schedule, setup.name);
    workspace_bytes_ = arena.bytes();
    memory_ = *NcclTransport::allocate(arena.bytes());
    arena.bind(bytes_of(memory_), setup.addresses);
  }

  std::optional<Memory> allocate(std::int64_t bytes) override {
    bytes = std::max<std::int64_t>(bytes, 1);
    Memory memory;
    std::shared_ptr<void> registration;
    agree(setup_.comm, [&] {
      void* made = nullptr;
      if (nccl().ncclMemAlloc(&made, bytes) != ncclSuccess) {
        fail(ErrorCode::out_of_memory, "too large for memory: NCCL cannot allocate {} on the GPU",
             bytes_text(static_cast<double>(bytes)));
      }
      memory = gpu::owned(made, nccl().ncclMemFree);
      comm_->use([&](ncclComm_t comm) {
        check(nccl().ncclCommRegister(comm, made, bytes, &made), "ncclCommRegister");
      });
      // What the deleter holds goes after it has run: first the memory, and last the communicator.
      registration = gpu::owned(made, [held = std::pair(comm_, memory)](void* handle) {
        cudaDeviceSynchronize();
        held.first->use([&](ncclComm_t comm) { nccl().ncclCommDeregister(comm, handle); });
      });
    });
    return Memory(free_jointly(setup_.comm, [registration] {}), memory.get());
  }

  bool can_be_captured() const override { return true; }
  void require_working() const override { gpu::require_nccl_works(); }

  void drain() override {
    // Each reduction has a vote, through which a rank whose NCCL has failed frees the others' streams.
    wait_until([&] { return setup_.comm.allreduce(gpu::is_idle(side()) ? 1 : 0, min) == 1; });
  }

 private:
  cudaStream_t side() const override { return side_.get(); }

  void enqueue(const ExchangeCall& call, int chunk) override {
    const Exchange& exchange = setup_.schedule.exchanges[call.exchange];
    comm_->use([&](ncclComm_t comm) {
      const auto with = [&](auto move) {
        return [&, move](const Message& message, std::int64_t offset, std::int64_t bytes) {
          check(move(call.addresses[message.buffer] + offset, bytes, ncclChar, message.peer, comm, side()),
                "an exchange");
        };
      };
      gpu::in_group([&] {
        each_part(exchange.sends, chunk, call.share, with(nccl().ncclSend));
        each_part(exchange.receives, chunk, call.share, with(nccl().ncclRecv));
      });
    });
  }

  std::shared_ptr<NcclCommunicator> comm_;
  gpu::Stream side_;
  Memory memory_;
};

}  // namespace

void load_nccl() { nccl(); }

std::unique_ptr<Transport> make_nccl_transport(const Setup& setup) {
  return std::make_unique<NcclTransport>(setup);
}

}  // namespace repencil::core
