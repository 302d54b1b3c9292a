#include "transport/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <random>
#include <utility>

#include "base/text.hpp"
#include "comm/agree.hpp"

namespace repencil::core {
namespace {

struct Ticket {
  int rank;
  std::int64_t bytes;
  std::array<char, 48> name;
};

void check_system(int error, const char* action, std::int64_t bytes) {
  if (error == 0) return;
  fail(error == ENOSPC || error == ENOMEM || error == EFBIG ? ErrorCode::out_of_memory
                                                            : ErrorCode::unavailable,
       "cannot {} {} of shared memory in /dev/shm: {}", action, bytes_text(static_cast<double>(bytes)),
       std::strerror(error));
}

/// An open shared memory object. If this process created it, the name is removed at the latest here.
class Object {
 public:
  Object(const Ticket& ticket, bool create)
      : ticket_(ticket),
        file_(shm_open(ticket.name.data(), create ? O_RDWR | O_CREAT | O_EXCL : O_RDWR, 0600)),
        named_(create) {
    check_system(file_ < 0 ? errno : 0, create ? "create" : "open", ticket.bytes);
  }
  Object(const Object&) = delete;
  ~Object() {
    unlink();
    close(file_);
  }

  void unlink() {
    if (std::exchange(named_, false)) shm_unlink(ticket_.name.data());
  }

  void reserve() const {
    int error = EINTR;
    while (error == EINTR) error = posix_fallocate(file_, 0, ticket_.bytes);
    check_system(error, "reserve", ticket_.bytes);
  }

  Memory map() const {
    void* base = mmap(nullptr, ticket_.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_, 0);
    check_system(base == MAP_FAILED ? errno : 0, "map", ticket_.bytes);
    madvise(base, ticket_.bytes, MADV_HUGEPAGE);
    return {base, [bytes = ticket_.bytes](void* mapped) { munmap(mapped, bytes); }};
  }

 private:
  Ticket ticket_;
  int file_;
  bool named_;
};

std::atomic_ref<std::int64_t> counter(std::byte* block) {
  static_assert(std::atomic_ref<std::int64_t>::is_always_lock_free,
                "a lock would not reach across processes");
  return std::atomic_ref(*reinterpret_cast<std::int64_t*>(block));
}

}  // namespace

SharedMemory::SharedMemory(const Communicator& comm, const Communicator& node, std::int64_t bytes) {
  Ticket mine{comm.rank(), bytes, {}};
  std::optional<Object> own;
  agree(comm, [&] {
    std::random_device random;
    fmt::format("/repencil-{}-{:x}{:x}", getpid(), random(), random())
        .copy(mine.name.data(), mine.name.size() - 1);
    if (bytes > 0) own.emplace(mine, true);
  });
  const std::vector<Ticket> tickets = node.allgather(mine);
  agree(comm, [&] {
    for (const Ticket& ticket : tickets) {
      ranks_.push_back(ticket.rank);
      blocks_.push_back(ticket.bytes == 0 ? nullptr : Object(ticket, false).map());
    }
  });
  // Pages are claimed only once the name is gone, so that a killed job cannot leave them behind.
  agree(comm, [&] {
    if (!own) return;
    own->unlink();
    own->reserve();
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
