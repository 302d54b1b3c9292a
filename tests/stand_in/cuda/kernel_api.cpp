// The runtime's calls that load and launch kernels.
#include <csignal>

#include "host_gpu/kernels.hpp"
#include "stand_in/cuda/expression.hpp"
#include "stand_in/cuda/memory.hpp"
#include "stand_in/cuda/streams.hpp"

using namespace stand_in;
namespace gpu = repencil::core::gpu;

struct CUkern_st {
  gpu::Spec spec;
  Expression expression;
  std::map<int, int> opted_bytes;  // Of shared memory, by device.
};

namespace {

void check_limits(CUkern_st& kernel, dim3 grid, dim3 block, std::size_t shared_bytes) {
  enforce(grid.x >= 1 && grid.x < 1U << 31 && grid.y * grid.z == 1, Rule::launches, "a grid has {} blocks",
          grid.x);
  enforce(block.x <= 1024 && static_cast<int>(block.x * block.y * block.z) == kernel.spec.threads,
          Rule::launches, "a block has {} threads, and its kernel was compiled for {}", block.x,
          kernel.spec.threads);
  const std::size_t argument_bytes = sizeof(gpu::Arguments) + (1 + kernel.spec.buffers) * sizeof(void*);
  enforce(argument_bytes <= 32764, Rule::launches, "a kernel has {} bytes of arguments", argument_bytes);
  const std::size_t most = kernel.opted_bytes.emplace(current_device, 48 << 10).first->second;
  enforce(shared_bytes <= most, Rule::launches, "a block has {} bytes of shared memory, but may have {}",
          shared_bytes, most);
}

void run(const gpu::HostLaunch& launch) {
  // The kernels are built to trap at an access that is not aligned.
  std::signal(SIGILL, [](int /*signal*/) { breach(Rule::launches, "an access is not aligned"); });
  try {
    gpu::run_on_host(launch, roll(1 << 30));
  } catch (const std::logic_error& error) {
    breach(Rule::launches, error.what());
  }
}

}  // namespace

extern "C" {

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code, cudaJitOption* /*options*/,
                                void** /*values*/, unsigned /*count*/, cudaLibraryOption* /*library_options*/,
                                void** /*library_values*/, unsigned /*library_count*/) {
  const std::string text = static_cast<const char*>(code);
  const int target = std::stoi(text.substr(text.find('_') + 1));
  const int own = static_cast<int>(settings().architecture);
  enforce(target <= own && (text.starts_with("compute_") || target / 10 == own / 10), Rule::launches,
          "code for {} cannot run on sm_{}", text.substr(0, text.find('\n')), own);
  *library = reinterpret_cast<cudaLibrary_t>(new CUkern_st{spec_in(text), expression_in(text)});
  return cudaSuccess;
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char* /*name*/) {
  *kernel = reinterpret_cast<cudaKernel_t>(library);
  return cudaSuccess;
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, cudaFuncAttribute which, int value,
                                            int device) {
  const Entry entry;
  enforce(which == cudaFuncAttributeMaxDynamicSharedMemorySize && value <= most_shared_bytes, Rule::launches,
          "a kernel cannot opt into {} bytes of shared memory", value);
  kernel->opted_bytes[device] = value;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
  *attributes = {};
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** given,
                             std::size_t shared_bytes, cudaStream_t stream) {
  const Entry entry;
  CUkern_st& kernel = *static_cast<CUkern_st*>(const_cast<void*>(function));
  check_limits(kernel, grid, block, shared_bytes);
  const auto translated = [](const void* address) {
    return address == nullptr ? nullptr : for_device(address);
  };
  const gpu::Arguments arguments = *static_cast<gpu::Arguments*>(given[0]);
  const char* tables = translated(*static_cast<void**>(given[1]));
  std::vector<char*> buffers(kernel.spec.buffers);
  for (std::size_t i = 0; i < buffers.size(); ++i) buffers[i] = translated(static_cast<void**>(given[2])[i]);
  stream_of(stream).enqueue_kernel("a kernel", [=, &kernel] {
    run({kernel.spec, arguments, tables, buffers.data(), grid.x, static_cast<int>(shared_bytes),
         kernel.expression});
  });
  return cudaSuccess;
}
}
