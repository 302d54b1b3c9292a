// The blocks of memory that the exchanges of one plan use, or those of several that never run at once.
#pragma once

#include <mpi.h>

#include <repencil/options.hpp>

#include <functional>
#include <map>
#include <memory>
#include <string>

namespace repencil::core {

class Workspace {
 public:
  /// Gives the start of a rank's block in this process, and owns the memory.
  using Block = std::function<std::byte*(int rank)>;

  /// That of the option `shared_workspace` on these ranks, which lasts as long as any of its plans.
  static std::shared_ptr<Workspace> shared(MPI_Comm comm, const Options& options);

  bool is_shared() const { return shared_; }

  bool holds(const std::string& name, std::int64_t bytes) const;
  /// Collective, within an `agree`: sees that the block of that name has at least `bytes` on each rank. If
  /// one lacks them, all call `make`, which may be collective too. A `joined` block is one for a whole node.
  void provide(MPI_Comm comm, const std::string& name, std::int64_t bytes,
               const std::function<Block(std::int64_t bytes)>& make, bool joined = false);
  const Block& block(const std::string& name) const { return blocks_.at(name).block; }
  /// Changes whenever a block has moved.
  std::int64_t version() const { return version_; }

  /// Set if a call on it was given up, so that peers may still write to it. Later plans get a new one.
  bool spoiled = false;
  /// The runner that began the latest call.
  std::weak_ptr<void> user;

 private:
  struct Entry {
    std::int64_t bytes = 0;
    Block block;
  };

  bool shared_ = false;
  void* stream_ = nullptr;
  std::map<std::string, Entry> blocks_;
  std::int64_t version_ = 0;
};

}  // namespace repencil::core
