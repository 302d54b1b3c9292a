// An arena in a block of the workspace that no other rank maps.
#pragma once

#include "transport/arena.hpp"

namespace repencil::core {

class LocalBlock {
 public:
  /// Collective, within an `agree`.
  LocalBlock(const Setup& setup, Executor::Use use) : setup_(setup), arena_(setup.schedule, setup.name) {
    setup.workspace.provide(
        setup.comm, block_name(setup.schedule, setup.name), arena_.bytes(), [&](std::int64_t bytes) {
          return [memory = setup.executor.allocate(bytes, use)](int /*rank*/) { return bytes_of(memory); };
        });
  }

  std::int64_t bytes() const { return arena_.bytes(); }
  void bind() const {
    arena_.bind(setup_.workspace.block(block_name(setup_.schedule, setup_.name))(0), setup_.addresses);
  }

 private:
  Setup setup_;
  Arena arena_;
};

}  // namespace repencil::core
