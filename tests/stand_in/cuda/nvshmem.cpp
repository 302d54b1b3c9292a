// NVSHMEM's host library, started from a unique id.
#include <nvshmem_host.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "geometry/box.hpp"
#include "stand_in/cuda/memory.hpp"
#include "stand_in/cuda/streams.hpp"

using namespace stand_in;
using repencil::core::round_up;

namespace {

constexpr int most_pes = 64;
/// What NVSHMEM keeps at the start of the heap for itself.
constexpr std::int64_t own_bytes = 1 << 16;

struct Pe {
  Location heap;
  std::atomic<std::int64_t> stream_barriers;  // That it has entered.
  std::atomic<std::int64_t> host_barriers;
  std::array<std::int64_t, 2> numbers;  // Given to the last two on the host.
};

struct Library {
  int device = current_device;
  int pe;
  int pes;
  Shared<std::array<Pe, most_pes>> shared;
  const Block* heap = nullptr;
  std::int64_t heap_bytes = 0;
  std::map<std::int64_t, std::int64_t> blocks{{0, own_bytes}};  // Their ends, by offset.
  std::vector<std::function<void()>> puts;                      // That have not landed.
  bool in_barrier = false;

  Pe& own() const { return shared->at(pe); }

  bool any(const std::function<bool(const Pe&)>& holds) const {
    return std::any_of(shared->begin(), shared->begin() + pes, holds);
  }

  /// A barrier of the hosts, at which all must give the same number.
  void meet(const char* call, std::int64_t number) const {
    const std::int64_t count = own().host_barriers + 1;
    own().numbers[count % 2] = number;
    own().host_barriers = count;
    wait_until(fmt::format("the other PEs in {}", call),
               [&] { return !any([&](const Pe& other) { return other.host_barriers < count; }); });
    enforce(!any([&](const Pe& other) { return other.numbers[count % 2] != number; }), Rule::nvshmem,
            "the PEs differ in {}", call);
  }

  void grow(std::int64_t bytes) {
    const char* step = std::getenv("NVSHMEM_CUMEM_GRANULARITY");
    bytes = round_up(bytes, step != nullptr ? std::stoll(step) : 512 << 20);
    enforce(claim(bytes), Rule::nvshmem, "the heap cannot grow by {} bytes, which hangs the other PEs",
            bytes);
    heap_bytes += bytes;
  }

  std::int64_t offset_of(const void* address, std::size_t bytes) const {
    const std::int64_t offset = static_cast<const char*>(address) - heap->address;
    enforce(offset >= own_bytes &&
                offset + static_cast<std::int64_t>(bytes) <= std::prev(blocks.upper_bound(offset))->second,
            Rule::nvshmem, "a buffer lies outside the heap's blocks");
    return offset;
  }
};

Library* running = nullptr;

Library& library() {
  enforce(running != nullptr, Rule::nvshmem, "NVSHMEM is not running");
  enforce_current("NVSHMEM", running->device);
  return *running;
}

}  // namespace

extern "C" {

int nvshmemx_get_uniqueid(nvshmemx_uniqueid_t* id) {
  const Entry entry;
  const Location location = reserve_in_file(most_pes * sizeof(Pe));
  std::memcpy(id->internal, &location, sizeof location);
  return 0;
}

int nvshmemx_set_attr_uniqueid_args(int pe, int pes, const nvshmemx_uniqueid_t* id,
                                    nvshmemx_init_attr_t* attributes) {
  attributes->args.uid_args.id = const_cast<nvshmemx_uniqueid_t*>(id);
  attributes->args.uid_args.myrank = pe;
  attributes->args.uid_args.nranks = pes;
  return 0;
}

int nvshmemx_hostlib_init_attr(unsigned /*flags*/, nvshmemx_init_attr_t* attributes) {
  const Entry entry;
  const nvshmemx_uniqueid_args_t& given = attributes->args.uid_args;
  enforce(running == nullptr, Rule::nvshmem, "a process has one set of PEs");
  enforce(given.nranks <= most_pes, Rule::nvshmem, "the stand-in takes {} PEs", most_pes);
  Location location;
  std::memcpy(&location, given.id->internal, sizeof location);
  running =
      new Library{.pe = given.myrank, .pes = given.nranks, .shared = decltype(Library::shared)(location)};
  const std::int64_t most = settings().device_bytes;
  running->heap = &add_block(Origin::nvshmem, running->own().heap = reserve_in_file(most), most);
  running->grow(own_bytes);
  running->meet("starting", given.nranks);
  return 0;
}

void nvshmemx_hostlib_finalize() {
  const Entry entry;
  library().meet("finalizing", 0);
  remove_block(*running->heap);
  claim(-running->heap_bytes);
  running = nullptr;  // An operation that is still pending may refer to it.
}

int nvshmemx_init_status() {
  return running ? NVSHMEM_STATUS_IS_INITIALIZED : NVSHMEM_STATUS_NOT_INITIALIZED;
}
int nvshmem_my_pe() { return running->pe; }
int nvshmem_n_pes() { return running->pes; }

void* nvshmem_malloc(std::size_t size) {
  const Entry entry;
  if (size == 0) return nullptr;
  Library& own = library();
  const std::int64_t bytes = round_up(static_cast<std::int64_t>(size), 512);
  std::int64_t offset = 0;
  for (const auto& [start, end] : own.blocks) {
    if (start - offset >= bytes) break;
    offset = end;
  }
  if (offset + bytes > own.heap_bytes) own.grow(bytes);
  own.blocks[offset] = offset + bytes;
  // Filling all of a large block would take the host's memory.
  std::memset(own.heap->on_device + offset, -1, std::min<std::int64_t>(bytes, 4 << 20));
  own.meet("nvshmem_malloc", static_cast<std::int64_t>(size));
  return own.heap->address + offset;
}

void nvshmem_free(void* memory) {
  const Entry entry;
  const std::int64_t offset = library().offset_of(memory, 1);
  running->meet("nvshmem_free", offset);
  enforce(running->blocks.erase(offset) == 1, Rule::nvshmem, "the pointer to free starts no block");
}

void nvshmemx_putmem_nbi_on_stream(void* to, const void* from, std::size_t bytes, int pe,
                                   cudaStream_t stream) {
  const Entry entry;
  Library& own = library();
  enforce(pe >= 0 && pe < own.pes, Rule::nvshmem, "there is no PE {}", pe);
  const Location target = own.shared->at(pe).heap + own.offset_of(to, bytes);
  const char* source = own.heap->on_device + own.offset_of(from, bytes);
  const auto land = [=] { target.write(source, bytes); };
  stream_of(stream).enqueue(
      "a put", [=, &own] { settings().lazy == 0 && roll(2) == 0 ? land() : own.puts.push_back(land); });
}

void nvshmemx_barrier_all_on_stream(cudaStream_t stream) {
  const Entry entry;
  Library& own = library();
  const auto step = [&own, entered = false]() mutable {
    if (!std::exchange(entered, true)) {
      enforce(!std::exchange(own.in_barrier, true), Rule::nvshmem, "two barriers are in flight");
      for (const auto& land : std::exchange(own.puts, {})) land();
      ++own.own().stream_barriers;
    }
    own.in_barrier =
        own.any([&](const Pe& other) { return other.stream_barriers < own.own().stream_barriers; });
    return !own.in_barrier;
  };
  const auto is_wanted = [&own] {
    return own.any([&](const Pe& other) { return other.stream_barriers > own.own().stream_barriers; });
  };
  stream_of(stream).enqueue({fmt::format("an NVSHMEM barrier of PE {}", own.pe), step, is_wanted});
}
}
