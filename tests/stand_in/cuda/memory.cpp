#include "stand_in/cuda/memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <system_error>

#include "geometry/box.hpp"

namespace stand_in {
namespace {

using repencil::core::round_up;

constexpr std::int64_t space_bytes = std::int64_t{1} << 40;
constexpr int unused = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
const std::int64_t page = getpagesize();

void check_system(bool fine) {
  if (!fine) throw std::system_error(errno, std::generic_category(), "CUDA stand-in");
}

void on_fault(int signal, siginfo_t* info, void* context);

struct Space {
  Space() {
    check_system(file >= 0 && callers != MAP_FAILED && ftruncate(file, space_bytes) == 0);
    struct sigaction action {};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, &earlier_action);
  }

  int file = memfd_create("stand-in", MFD_CLOEXEC);
  std::int64_t file_end = 0;
  char* callers = static_cast<char*>(mmap(nullptr, 2 * space_bytes, PROT_NONE, unused, -1, 0));
  char* devices = callers + space_bytes;
  std::int64_t address_end = page;
  std::map<const char*, Block, std::greater<>> blocks;
  std::map<int, std::int64_t> claimed;  // By device.
  std::map<pid_t, int> files;
  struct sigaction earlier_action {};
};

Space& space() {
  static Space& instance = *new Space;
  return instance;
}

bool lies_in(const char* start, const void* address) {
  return !std::less<const void*>()(address, start) && std::less<const void*>()(address, start + space_bytes);
}

void on_fault(int signal, siginfo_t* info, void* /*context*/) {
  if (lies_in(space().callers, info->si_addr)) breach(Rule::memory, "the host touched device memory");
  if (lies_in(space().devices, info->si_addr))
    breach(Rule::freeing, "memory was touched after it was freed, or past its end");
  sigaction(signal, &space().earlier_action, nullptr);  // The access is then made again.
}

int file_of(const Location& location) {
  const auto [entry, fresh] = space().files.emplace(location.process, -1);
  const std::string path = fresh ? fmt::format("/proc/{}/fd/{}", location.process, location.descriptor) : "";
  if (fresh) entry->second = open(path.c_str(), O_RDWR | O_CLOEXEC);
  check_system(entry->second >= 0);
  return entry->second;
}

}  // namespace

void Location::read(void* to, std::size_t bytes) const {
  check_system(pread(file_of(*this), to, bytes, offset) == static_cast<ssize_t>(bytes));
}

void Location::write(const void* from, std::size_t bytes) const {
  check_system(pwrite(file_of(*this), from, bytes, offset) == static_cast<ssize_t>(bytes));
}

Location reserve_in_file(std::int64_t bytes) {
  return {getpid(), space().file, std::exchange(space().file_end, space().file_end + round_up(bytes, page))};
}

std::shared_ptr<void> map(const Location& location, std::int64_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_of(location), location.offset);
  check_system(memory != MAP_FAILED);
  return {memory, [bytes](void* mapped) { munmap(mapped, bytes); }};
}

bool claim(std::int64_t bytes) {
  std::int64_t& claimed = space().claimed[current_device];
  if (bytes > 0 && (strikes(settings().fail_allocation) || claimed + bytes > settings().device_bytes))
    return false;
  claimed += bytes;
  held.device_bytes += bytes;
  return true;
}

Block& add_block(Origin origin, const Location& location, std::int64_t bytes) {
  const std::int64_t skipped = location.offset % page;
  const std::int64_t mapped = round_up(skipped + bytes, page);
  const std::int64_t at = std::exchange(space().address_end, space().address_end + mapped + page);
  char* const start = space().devices + at;
  check_system(at + mapped < space_bytes &&
               mmap(start, mapped, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file_of(location),
                    location.offset - skipped) == start);
  const auto unmap = [=](void* /*start*/) {
    check_system(mmap(start, mapped, PROT_NONE, unused | MAP_FIXED, -1, 0) == start);
    if (origin != Origin::peer)
      fallocate(file_of(location), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, location.offset - skipped,
                mapped);
  };
  const bool touchable = origin == Origin::pinned || settings().aware_mpi != 0;
  char* const address = (touchable ? start : space().callers + at) + skipped;
  Block block{origin, current_device, bytes, location, address, start + skipped, {start, unmap}};
  return space().blocks.emplace(address, std::move(block)).first->second;
}

void* allocate(Origin origin, std::int64_t bytes) {
  if (origin == Origin::pinned ? strikes(settings().fail_allocation) : !claim(bytes)) return nullptr;
  if (origin == Origin::pinned) held.pinned_bytes += bytes;
  // It ends as near its guard page as cudaMalloc's alignment allows.
  const Location location = reserve_in_file(bytes) + (round_up(bytes, page) - round_up(bytes, 256));
  const Block& block = add_block(origin, location, bytes);
  std::memset(block.on_device, -1, bytes);
  return block.address;
}

Block& block_at(const void* address, Origin origin) {
  Block* block = block_holding(address);
  enforce(block != nullptr && block->address == address && block->origin == origin, Rule::freeing,
          "{} is not the start of a block that this call frees", address);
  if (origin != Origin::pinned) enforce_current("the memory", block->device);
  return *block;
}

void remove_block(const Block& block) {
  if (block.origin == Origin::pinned) {
    held.pinned_bytes -= block.bytes;
  } else if (block.origin != Origin::peer && block.origin != Origin::nvshmem) {
    space().claimed[block.device] -= block.bytes;
    held.device_bytes -= block.bytes;
  }
  space().blocks.erase(space().blocks.find(block.address));
}

Block* block_holding(const void* address) {
  if (!lies_in(space().callers, address) && !lies_in(space().devices, address)) return nullptr;
  const auto found = space().blocks.lower_bound(static_cast<const char*>(address));
  enforce(found != space().blocks.end() && address < found->first + found->second.bytes, Rule::freeing,
          "{} lies in freed memory, or past the end of a block", address);
  return &found->second;
}

const Block& block_for_device(const void* address, std::int64_t bytes) {
  const Block* block = block_holding(address);
  enforce(block != nullptr, Rule::memory, "the device was given {}, which is pageable memory", address);
  enforce(static_cast<const char*>(address) + bytes <= block->address + block->bytes, Rule::freeing,
          "{} bytes at {} pass the end of their block", bytes, address);
  if (block->origin != Origin::pinned) enforce_current("the memory", block->device);
  return *block;
}

char* for_device(const void* address, std::int64_t bytes) {
  const Block& block = block_for_device(address, bytes);
  return block.on_device + (static_cast<const char*>(address) - block.address);
}

Location location_of(const void* address, std::int64_t bytes) {
  const Block& block = block_for_device(address, bytes);
  return block.location + (static_cast<const char*>(address) - block.address);
}

}  // namespace stand_in
