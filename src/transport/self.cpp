// Hands a rank's own data from one stage to the next.
#include "transport/local_block.hpp"
#include "transport/registry.hpp"

namespace repencil::core {
namespace {

class Self final : public Transport {
 public:
  explicit Self(const Setup& setup) : block_(setup, Executor::Use::kernels) {
    workspace_bytes_ = block_.bytes();
  }

  void bind() override { block_.bind(); }
  bool arrived(const ExchangeCall& /*call*/) override { return true; }
  bool can_be_captured() const override { return true; }

 private:
  LocalBlock block_;
};

}  // namespace

std::unique_ptr<Transport> make_self_transport(const Setup& setup) { return std::make_unique<Self>(setup); }

}  // namespace repencil::core
