// Device memory that the host cannot touch, and memory that processes share.
//
// All of it lies in one file of each process, which others open through /proc. A block of device memory has
// two addresses, neither of which is ever used again: the caller's, where nothing is mapped, and the
// device's, between guard pages.
#pragma once

#include <sys/types.h>

#include "stand_in/cuda/rules.hpp"

namespace stand_in {

/// A place in a process's file.
struct Location {
  pid_t process = 0;
  int descriptor = -1;
  std::int64_t offset = 0;

  Location operator+(std::int64_t bytes) const { return {process, descriptor, offset + bytes}; }
  void read(void* to, std::size_t bytes) const;
  void write(const void* from, std::size_t bytes) const;
};

/// Zeros that no other part of this process's file holds.
Location reserve_in_file(std::int64_t bytes);
std::shared_ptr<void> map(const Location& location, std::int64_t bytes);

/// An object that starts as zeros, and that other processes can open by its location.
template <class T>
class Shared {
 public:
  explicit Shared(const Location& location = reserve_in_file(sizeof(T)))
      : location_(location), memory_(map(location, sizeof(T))) {}

  T* operator->() const { return static_cast<T*>(memory_.get()); }
  const Location& location() const { return location_; }

 private:
  Location location_;
  std::shared_ptr<void> memory_;
};

/// Whence a block came, which decides how it may be exported and freed.
enum class Origin { malloc, pinned, pool, peer, nccl, nvshmem };

struct Block {
  Origin origin;
  int device;
  std::int64_t bytes;
  Location location;
  char* address;    ///< The caller's.
  char* on_device;  ///< The one that works.
  std::shared_ptr<void> mapping;
  /// Once it is exported: how many peers have it open.
  std::optional<Shared<std::atomic<int>>> importers;
};

/// Takes bytes from the current device's capacity, if it has them and no fault is injected.
bool claim(std::int64_t bytes);
/// Memory full of NaNs; null if `claim` fails.
void* allocate(Origin origin, std::int64_t bytes);
/// Gives addresses to memory that is already accounted for.
Block& add_block(Origin origin, const Location& location, std::int64_t bytes);
/// The block that starts at `address`, which must be of the current device and of that origin.
Block& block_at(const void* address, Origin origin);
void remove_block(const Block& block);

/// Null for pageable memory of the host.
Block* block_holding(const void* address);
/// The block of the current device, or the pinned one, that holds all those bytes.
const Block& block_for_device(const void* address, std::int64_t bytes);
char* for_device(const void* address, std::int64_t bytes = 1);
Location location_of(const void* address, std::int64_t bytes);

}  // namespace stand_in
