// NVSHMEM puts each chunk into its receiver's part of the symmetric heap, between two barriers on a stream.
#include "cuda/nvshmem.hpp"

#include "transport/registry.hpp"
#include "transport/streamed.hpp"

namespace repencil::core {
namespace {

class NvshmemTransport final : public Streamed {
 public:
  explicit NvshmemTransport(const Setup& setup) : Streamed(setup) {
    nvshmem_.join(setup.comm);
    const Arena arena(setup.schedule, setup.name);
    workspace_bytes_ = setup.comm.allreduce(arena.bytes(), max);
    memory_ = *NvshmemTransport::allocate(arena.bytes());
    arena.bind(bytes_of(memory_), setup.addresses);
    offsets_ = arena.remote_offsets(setup);
  }

  std::optional<Memory> allocate(std::int64_t bytes) override {
    return nvshmem_.allocate(setup_.comm, setup_.comm.allreduce(std::max<std::int64_t>(bytes, 1), max));
  }

 private:
  cudaStream_t side() const override { return nvshmem_.stream(); }

  void enqueue(const ExchangeCall& call, int chunk) override {
    const Exchange& exchange = setup_.schedule.exchanges[call.exchange];
    if (chunk == 0)
      nvshmem_.nvshmemx_barrier_all_on_stream(side());  // All have read what they last received.
    each_part(exchange.sends, chunk, call.share,
              [&](const Message& message, std::int64_t offset, std::int64_t bytes) {
                nvshmem_.nvshmemx_putmem_nbi_on_stream(
                    bytes_of(memory_) + offsets_.at(message.buffer) + offset,
                    call.addresses[message.buffer] + offset, bytes, message.peer, side());
              });
    if (chunk + 1 == exchange.config.chunks) nvshmem_.nvshmemx_barrier_all_on_stream(side());
  }

  gpu::Nvshmem& nvshmem_ = gpu::Nvshmem::loaded();
  Memory memory_;
  std::map<int, std::int64_t> offsets_;
};

}  // namespace

void load_nvshmem() { gpu::Nvshmem::loaded(); }

std::unique_ptr<Transport> make_nvshmem_transport(const Setup& setup) {
  return std::make_unique<NvshmemTransport>(setup);
}

}  // namespace repencil::core
