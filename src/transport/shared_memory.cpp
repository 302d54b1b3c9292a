#include "transport/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <random>
#include <system_error>

#include "base/temporary.hpp"
#include "base/text.hpp"
#include "mpi/agree.hpp"
#include "mpi/mpi.hpp"

namespace repencil::core {
namespace {

struct MemoryHandle {
  int rank;
  std::int64_t bytes;
  std::uint64_t mark;
  std::array<char, 64> path;
};

/// Runs `work`, and says what the system refused.
template <class Work>
void on_memory(const char* action, std::int64_t bytes, Work&& work) {
  try {
    if (bytes > 0) work();
  } catch (const std::system_error& error) {
    const int cause = error.code().value();
    fail(cause == ENOSPC || cause == ENOMEM || cause == EFBIG ? ErrorCode::out_of_memory
                                                              : ErrorCode::unavailable,
         "cannot {} {} of shared memory in /dev/shm: {}", action, bytes_text(static_cast<double>(bytes)),
         error.what());
  }
}

Memory map(const MemoryHandle& handle) {
  Temporary::check_reach(handle.path.data(), handle.mark);
  void* base = mmap(nullptr, handle.bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                    Descriptor(handle.path.data(), O_RDWR), 0);
  check_system(base != MAP_FAILED);
  madvise(base, handle.bytes, MADV_HUGEPAGE);
  return {base, [bytes = handle.bytes](void* mapped) { munmap(mapped, bytes); }};
}

std::atomic_ref<std::int64_t> counter(std::byte* block) {
  static_assert(std::atomic_ref<std::int64_t>::is_always_lock_free,
                "a lock would not reach across processes");
  return std::atomic_ref(*reinterpret_cast<std::int64_t*>(block));
}

}  // namespace

SharedMemory::SharedMemory(const Communicator& comm, const Communicator& node, std::int64_t bytes) {
  std::optional<Temporary> own;
  std::vector<MemoryHandle> handles(node.size());
  const auto attach = [&](bool named) {
    MemoryHandle mine{comm.rank(), bytes, 0, {}};
    on_memory("create", bytes, [&] {
      std::random_device random;
      own.emplace(fmt::format("/dev/shm/repencil-{}-{:x}{:x}", getpid(), random(), random()), named, 0600);
      own->path().copy(mine.path.data(), mine.path.size() - 1);
      mine.mark = own->mark();
    });
    agree(comm);
    check_mpi(MPI_Allgather(&mine, sizeof mine, MPI_BYTE, handles.data(), sizeof mine, MPI_BYTE, node),
              "MPI_Allgather");
    blocks_.assign(handles.size(), nullptr);
    for (std::size_t i = 0; i < handles.size(); ++i)
      on_memory("map", handles[i].bytes, [&] { blocks_[i] = map(handles[i]); });
  };
  if (attempt_jointly(comm, [&] { attach(false); })) agree(comm, [&] { attach(true); });
  // Pages are claimed only once no name is left, so that a killed job cannot leave them behind.
  agree(comm, [&] {
    for (const MemoryHandle& handle : handles) ranks_.push_back(handle.rank);
    on_memory("reserve", bytes, [&] {
      own->unname();
      while ((errno = posix_fallocate(own->descriptor(), 0, bytes)) == EINTR) {
      }
      check_system(errno == 0);
    });
  });
}

std::byte* SharedMemory::block(int rank) const {
  return bytes_of(blocks_[std::lower_bound(ranks_.begin(), ranks_.end(), rank) - ranks_.begin()]);
}

NodeClock::NodeClock(const Communicator& comm, const Communicator& node)
    : memory_(comm, node, sizeof(std::int64_t)), rank_(comm.rank()) {}

void NodeClock::publish(std::int64_t tick) {
  counter(memory_.block(rank_)).store(tick, std::memory_order_release);
}

bool NodeClock::has_reached(int rank, std::int64_t tick) const {
  return counter(memory_.block(rank)).load(std::memory_order_acquire) >= tick;
}

}  // namespace repencil::core
