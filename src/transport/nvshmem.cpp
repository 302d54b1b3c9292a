// NVSHMEM puts each chunk into its receiver's part of the symmetric heap, between two barriers on a stream.
#include <nvshmem_host.h>

#include "base/text.hpp"
#include "comm/mpi.hpp"
#include "comm/retire.hpp"
#include "cuda/embedded.hpp"
#include "cuda/library.hpp"
#include "transport/registry.hpp"
#include "transport/streamed.hpp"

namespace repencil::core {
namespace {

struct Nvshmem : gpu::Library {
  Nvshmem()
      : Library("libnvshmem_host.so.3", gpu::nvshmem_folder,
                "NVSHMEM 3.4 or later (such as NVIDIA's nvidia-nvshmem wheel)") {}

  REPENCIL_IMPORT(nvshmemx_get_uniqueid);
  REPENCIL_IMPORT(nvshmemx_set_attr_uniqueid_args);
  REPENCIL_IMPORT(nvshmemx_hostlib_init_attr);
  REPENCIL_IMPORT(nvshmemx_hostlib_finalize);
  REPENCIL_IMPORT(nvshmemx_init_status);
  REPENCIL_IMPORT(nvshmem_my_pe);
  REPENCIL_IMPORT(nvshmem_n_pes);
  REPENCIL_IMPORT(nvshmem_malloc);
  REPENCIL_IMPORT(nvshmem_free);
  REPENCIL_IMPORT(nvshmemx_putmem_nbi_on_stream);
  REPENCIL_IMPORT(nvshmemx_barrier_all_on_stream);

  /// Set once NVSHMEM runs. All plans share it, since only one barrier may be in flight.
  gpu::Stream stream;
};

Nvshmem& nvshmem() {
  static Nvshmem& loaded = *new Nvshmem;
  return loaded;
}

void check(bool fine, const char* action) {
  if (!fine) fail(ErrorCode::unavailable, "NVSHMEM failed in {}; NVSHMEM_DEBUG=INFO tells why", action);
}

int stop(MPI_Comm /*comm*/, int /*key*/, void* /*value*/, void* /*state*/) {
  cudaDeviceSynchronize();
  nvshmem().nvshmemx_hostlib_finalize();
  return MPI_SUCCESS;
}

/// Collective. NVSHMEM serves one group of ranks in a process, and so runs until MPI_Finalize.
void start(const Communicator& comm) {
  nvshmemx_uniqueid_t id = NVSHMEMX_UNIQUEID_INITIALIZER;
  gpu::Stream stream;
  agree(comm, [&] {
    stream = gpu::make_stream();
    if (comm.rank() == 0) check(nvshmem().nvshmemx_get_uniqueid(&id) == 0, "making an id");
  });
  comm.broadcast(id, 0);
  nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
  nvshmem().nvshmemx_set_attr_uniqueid_args(comm.rank(), comm.size(), &id, &attributes);
  const int status = nvshmem().nvshmemx_hostlib_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attributes);
  agree(comm, [&] {
    check(status == 0 && nvshmem().nvshmemx_init_status() >= NVSHMEM_STATUS_IS_INITIALIZED, "starting");
  });
  nvshmem().stream = stream;
  int key = MPI_KEYVAL_INVALID;
  check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop, &key, nullptr), "MPI_Comm_create_keyval");
  check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr), "MPI_Comm_set_attr");
}

class NvshmemTransport final : public Streamed {
 public:
  explicit NvshmemTransport(const Setup& setup) : Streamed(setup) {
    const Communicator& comm = setup.comm;
    if (comm.allreduce(nvshmem().stream ? 1 : 0, max) == 0) start(comm);
    agree(comm, [&] {
      if (nvshmem().stream && nvshmem().nvshmem_n_pes() == comm.size() &&
          nvshmem().nvshmem_my_pe() == comm.rank())
        return;
      fail(ErrorCode::unavailable,
           "NVSHMEM serves one group of ranks in a process, and already serves another");
    });
    const Arena arena(setup.schedule, setup.name, true);
    workspace_bytes_ = comm.allreduce(arena.bytes(), max);
    memory_ = *NvshmemTransport::allocate(arena.bytes());
    arena.bind(bytes_of(memory_), setup.addresses);
    offsets_ = arena.remote_offsets(setup);
  }

  std::optional<Memory> allocate(std::int64_t bytes) override {
    bytes = setup_.comm.allreduce(std::max<std::int64_t>(bytes, 1), max);
    // NVSHMEM ends the process if its heap cannot grow, so the room is tried first.
    agree(setup_.comm, [&] {
      gpu::allocate_device(bytes);
      gpu::check(cudaStreamSynchronize(side()), "an exchange");
    });
    void* memory = nvshmem().nvshmem_malloc(bytes);
    agree(setup_.comm, [&] {
      if (memory != nullptr) return;
      fail(ErrorCode::out_of_memory, "too large for memory: NVSHMEM's heap cannot hold another {}",
           bytes_text(static_cast<double>(bytes)));
    });
    const auto free = [memory] {
      cudaDeviceSynchronize();
      nvshmem().nvshmem_free(memory);
    };
    return Memory(free_jointly(setup_.comm, free), memory);
  }

 private:
  cudaStream_t side() const override { return nvshmem().stream.get(); }

  void enqueue(const Turn& turn, int chunk) override {
    const Exchange& exchange = setup_.schedule.exchanges[turn.exchange];
    if (chunk == 0)
      nvshmem().nvshmemx_barrier_all_on_stream(side());  // All have read what they last received.
    each_part(exchange.sends, chunk, [&](const Message& message, std::int64_t offset, std::int64_t bytes) {
      nvshmem().nvshmemx_putmem_nbi_on_stream(bytes_of(memory_) + offsets_.at(message.buffer) + offset,
                                              turn.addresses[message.buffer] + offset, bytes, message.peer,
                                              side());
    });
    if (chunk + 1 == exchange.way.chunks) nvshmem().nvshmemx_barrier_all_on_stream(side());
  }

  Memory memory_;
  std::map<int, std::int64_t> offsets_;
};

}  // namespace

void load_nvshmem() { nvshmem(); }

std::unique_ptr<Transport> make_nvshmem_transport(const Setup& setup) {
  return std::make_unique<NvshmemTransport>(setup);
}

}  // namespace repencil::core
