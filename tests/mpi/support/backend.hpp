// Where this suite's plans run and its arrays live. The variable TEST_BACKEND names one; the default is
// "cpu".
#pragma once

#include <repencil/options.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

namespace repencil::test {

class Backend {
 public:
  virtual ~Backend() = default;

  /// Why it cannot run here, in which case every test is skipped; empty if it can.
  virtual std::string obstacle() const { return ""; }
  /// What every plan starts from.
  virtual Options options() const = 0;
  /// Plain memory, as an application would allocate it.
  virtual std::shared_ptr<void> allocate(std::size_t bytes) const = 0;
  /// Both come after the calls that were made before them, and are complete when they return.
  virtual void upload(void* array, const void* host, std::size_t bytes) const = 0;
  virtual void download(void* host, const void* array, std::size_t bytes) const = 0;
};

/// A backend's file calls this to initialise a global. `make` runs after MPI_Init, and only if it is chosen.
bool register_backend(const std::string& name, std::function<std::unique_ptr<Backend>()> make) noexcept;

const Backend& backend();

inline Options options() { return backend().options(); }
inline bool on_host() { return options().device == Device::cpu; }
/// Whether the whole suite runs on one transport, which REPENCIL_TRANSPORT names.
bool transport_is_pinned();

}  // namespace repencil::test
