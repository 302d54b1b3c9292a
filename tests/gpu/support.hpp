// What the tests share that need a GPU.
#pragma once

#include <cuda_runtime_api.h>

#include <chrono>
#include <span>
#include <thread>

#include "mpi/support/checks.hpp"

namespace repencil::test {

/// Values in GPU memory.
template <class T>
struct Remote {
  explicit Remote(const std::vector<T>& values)
      : memory(backend().allocate(sizeof(T) * values.size() + 1)),
        span(static_cast<T*>(memory.get()), values.size()) {
    backend().upload(memory.get(), values.data(), span.size_bytes());
  }

  std::vector<T> values() const {
    std::vector<T> host(span.size());
    backend().download(host.data(), memory.get(), span.size_bytes());
    return host;
  }

  std::shared_ptr<void> memory;
  std::span<T> span;
};

class OnGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (on_host()) GTEST_SKIP() << "this needs TEST_BACKEND=cuda";
  }

  static cudaStream_t stream() { return static_cast<cudaStream_t>(options().stream); }

  static std::string pinned_transport() {
    return transport_is_pinned() ? std::getenv("REPENCIL_TRANSPORT") : "ipc";
  }

  static void delay_stream(std::intptr_t milliseconds) {
    const auto sleep = [](void* time) {
      std::this_thread::sleep_for(std::chrono::milliseconds(reinterpret_cast<std::intptr_t>(time)));
    };
    cudaLaunchHostFunc(stream(), sleep, reinterpret_cast<void*>(milliseconds));
  }

  /// A slow producer on the stream.
  static void copy_late(void* to, const void* from, std::size_t bytes) {
    delay_stream(500);
    cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream());
  }
};

}  // namespace repencil::test
