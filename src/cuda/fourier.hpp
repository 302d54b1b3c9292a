// A cuFFT plan that works in memory of ours.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "cuda/launch.hpp"

namespace repencil::core::gpu {

class Fourier {
 public:
  Fourier(const Batch::Layout& layout, cudaStream_t stream);

  const Batch::Layout& layout() const { return layout_; }
  std::int64_t work_bytes() const { return static_cast<std::int64_t>(work_bytes_); }

  void enqueue(void* in, void* out, bool inverse, void* work) const;

 private:
  Batch::Layout layout_;
  std::shared_ptr<int> handle_;
  std::size_t work_bytes_ = 0;
};

}  // namespace repencil::core::gpu
