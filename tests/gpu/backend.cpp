// Runs the MPI suite on a GPU, on a stream that waits for no other.
#include "gpu/support.hpp"

namespace repencil::test {
namespace {

class CudaBackend : public Backend {
 public:
  CudaBackend() {
    try {
      select_gpu();
      int gpus = 0;
      cudaGetDeviceCount(&gpus);
      // NCCL takes ranks that share a GPU only if it believes them to be on different hosts.
      if (gpus < world_size()) setenv("NCCL_HOSTID", std::to_string(world_rank()).c_str(), 0);
      cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking);
      // While a plan lives, the others find their transport's library started.
      keeper_ = new Fft<double>(MPI_COMM_WORLD, {4, 4}, {}, CudaBackend::options());
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unavailable) throw;
      obstacle_ = error.what();
    }
  }

  std::string obstacle() const override { return obstacle_; }
  Options options() const override { return {.device = Device::cuda, .stream = stream_}; }

  std::shared_ptr<void> allocate(std::size_t bytes) const override {
    void* memory = nullptr;
    if (cudaMalloc(&memory, bytes) != cudaSuccess) throw std::bad_alloc();
    return {memory, cudaFree};
  }
  void upload(void* array, const void* host, std::size_t bytes) const override {
    gpu_copy(array, host, bytes, stream_);
  }
  void download(void* host, const void* array, std::size_t bytes) const override {
    gpu_copy(host, array, bytes, stream_);
  }

 private:
  std::string obstacle_;
  cudaStream_t stream_ = nullptr;
  Plan* keeper_ = nullptr;
};

const bool registered = register_backend("cuda", [] { return std::make_unique<CudaBackend>(); });

}  // namespace
}  // namespace repencil::test
