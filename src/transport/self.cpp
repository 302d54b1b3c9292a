// Hands a rank's own data from one stage to the next.
#include "mpi/agree.hpp"
#include "transport/arena.hpp"
#include "transport/registry.hpp"

namespace repencil::core {
namespace {

class Self final : public Transport {
 public:
  explicit Self(const Setup& setup) {
    const Arena arena(setup.schedule, setup.name, false);
    workspace_bytes_ = arena.bytes();
    agree(setup.comm, [&] { memory_ = setup.executor.allocate(arena.bytes(), Executor::Use::kernels); });
    arena.bind(bytes_of(memory_), setup.addresses);
  }

  bool arrived(const ExchangeCall& /*call*/) override { return true; }
  bool can_be_captured() const override { return true; }

 private:
  Memory memory_;
};

}  // namespace

std::unique_ptr<Transport> make_self_transport(const Setup& setup) { return std::make_unique<Self>(setup); }

}  // namespace repencil::core
