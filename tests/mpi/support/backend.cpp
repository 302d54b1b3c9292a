#include "mpi/support/backend.hpp"

#include <gtest/gtest.h>
#include <mpi.h>

#include <cstdlib>
#include <cstring>
#include <map>

namespace repencil::test {
namespace {

class HostBackend : public Backend {
  Options options() const override { return {}; }
  std::shared_ptr<void> allocate(std::size_t bytes) const override { return {std::malloc(bytes), std::free}; }
  void upload(void* array, const void* host, std::size_t bytes) const override {
    std::memcpy(array, host, bytes);
  }
  void download(void* host, const void* array, std::size_t bytes) const override {
    std::memcpy(host, array, bytes);
  }
};

auto& registry() {
  static std::map<std::string, std::function<std::unique_ptr<Backend>()>> makers;
  return makers;
}

/// Ends the run with the status for "skipped" if the backend cannot run.
class Gate : public testing::Environment {
  void SetUp() override {
    const std::string obstacle = backend().obstacle();
    if (obstacle.empty()) return;
    std::printf("Skipped: %s\n", obstacle.c_str());
    MPI_Finalize();
    std::exit(77);
  }
};

const bool host_is_registered = register_backend("cpu", [] { return std::make_unique<HostBackend>(); });
const testing::Environment* const gate = testing::AddGlobalTestEnvironment(new Gate);

}  // namespace

bool register_backend(const std::string& name, std::function<std::unique_ptr<Backend>()> make) noexcept {
  return registry().emplace(name, std::move(make)).second;
}

const Backend& backend() {
  const char* const name = std::getenv("TEST_BACKEND");
  static const std::unique_ptr<Backend> chosen = registry().at(name != nullptr ? name : "cpu")();
  return *chosen;
}

bool transport_is_pinned() { return std::getenv("REPENCIL_TRANSPORT") != nullptr; }

}  // namespace repencil::test
