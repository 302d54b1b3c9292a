// Runs the steps of each stage on the caller's stream.
#include <algorithm>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "cuda/compiler.hpp"
#include "cuda/cuda.hpp"
#include "cuda/engines.hpp"
#include "cuda/fourier.hpp"
#include "cuda/runtime.hpp"
#include "cuda/steps.hpp"

namespace repencil::core::gpu {
namespace {

/// Their addresses are a kernel's argument, which holds 32 KiB.
constexpr int most_buffers = 3900;

int attribute(cudaDeviceAttr which, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, device), "cudaDeviceGetAttribute");
  return value;
}

/// Kernels stay loaded for the life of the process, and serve all plans.
cudaKernel_t kernel_for(const std::string& source, int device, int shared_bytes) {
  static std::mutex mutex;
  static auto& loaded = *new std::map<std::pair<int, std::string>, cudaKernel_t>;
  const std::lock_guard lock(mutex);
  cudaKernel_t& kernel = loaded[{device, source}];
  if (kernel != nullptr) return kernel;
  const std::string code = code_of(source, 10 * attribute(cudaDevAttrComputeCapabilityMajor, device) +
                                               attribute(cudaDevAttrComputeCapabilityMinor, device));
  cudaLibrary_t library = nullptr;
  cudaKernel_t found = nullptr;
  check(cudaLibraryLoadData(&library, code.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "loading a kernel");
  check(cudaLibraryGetKernel(&found, library, kernel_name), "loading a kernel");
  check(cudaKernelSetAttributeForDevice(found, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes,
                                        device),
        "loading a kernel");
  // This brings the code to the device now. Done at the first launch, that could wait for the stream.
  cudaFuncAttributes unused{};
  check(cudaFuncGetAttributes(&unused, found), "loading a kernel");
  return kernel = found;
}

/// By slot.
using Expressions = std::array<std::string, slots>;

class CudaExecutor final : public Executor {
 public:
  using Action = std::function<void(Addresses)>;

  CudaExecutor(const Options& options, const Choice& choice)
      : device_(current_device()),
        stream_(static_cast<cudaStream_t>(options.stream)),
        aware_(mpi_takes_device_memory(options.cuda_aware_mpi)),
        vouched_(options.cuda_aware_mpi == true),
        usual_{fused_shape(choice), attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device_)} {}

  Memory allocate(std::int64_t bytes, Use use) override {
    // Few libraries that call themselves CUDA-aware put into GPU memory, so that takes the caller's word.
    const bool staged = use == Use::mpi ? !aware_ : use == Use::window && !vouched_;
    return staged ? allocate_pinned(bytes) : allocate_device(bytes);
  }

  void zero(void* memory, std::int64_t bytes) override {
    check(cudaMemsetAsync(memory, 0, bytes, stream_), "cudaMemsetAsync");
    synchronize(stream_);
  }

  std::unique_ptr<Kernel> compile(const Stage& stage) override;

  std::int64_t finish(std::int64_t most) override {
    std::int64_t total = table_bytes_;
    for (const Scratch& scratch : scratch_) total += scratch.needed;
    for (Scratch& scratch : scratch_) {
      const std::int64_t needed = std::exchange(scratch.needed, scratch.bytes);
      if (total > most || needed == scratch.bytes) continue;
      Memory larger = allocate_device(needed);
      // A graph that was captured earlier still has the old address.
      if (was_captured_) outgrown_.push_back(scratch.memory);
      scratch = {std::move(larger), needed, needed};
    }
    return total;
  }

  int sweeps(const Stage& stage) const override { return sweeps_of(stage, usual_); }

  void check_array(const char* what, const void* data) override { require_device_memory(what, data); }

  Reach reach_of(const Operator& op) override { return gpu::reach_of(op); }

  int gpu() const override { return device_; }
  bool is_idle() override { return gpu::is_idle(stream_); }
  std::unique_ptr<Marker> make_marker() override { return gpu::make_marker(stream_); }
  bool is_capturing() override {
    const bool capturing = gpu::is_capturing(stream_);
    was_captured_ = was_captured_ || capturing;
    return capturing;
  }

  /// The steps of a chunk, with scratch set aside for them.
  KernelSequence plan(const Stage& stage, std::size_t chunk, int alignment) {
    KernelSequence steps = steps_of(stage, chunk, {usual_.fused, usual_.shared_bytes, alignment});
    for (int i = 0; i < 2; ++i) scratch_[i].reserve(steps.scratch_bytes[i]);
    return steps;
  }

  Action action_of(Launch& launch, const Expressions& expressions) {
    const int buffers = static_cast<int>(launch.buffers.size());
    require(buffers <= most_buffers, "a stage on a GPU serves at most {} peers and fields, not {}",
            most_buffers, buffers);
    launch.spec.buffers = buffers <= 32 ? 32 : buffers <= 256 ? 256 : most_buffers;
    cudaKernel_t kernel =
        kernel_for(source_of(launch.spec, expressions[launch.operator_slot]), device_, usual_.shared_bytes);
    const std::vector<std::byte> tables = std::move(launch.tables);
    Memory copy = allocate_device(std::ssize(tables));
    if (copy)
      check(cudaMemcpyAsync(copy.get(), tables.data(), tables.size(), cudaMemcpyDefault, stream_), "a copy");
    table_bytes_ += std::ssize(tables);
    return [this, kernel, launch, copy,
            list = std::vector<std::byte*>(launch.spec.buffers)](Addresses addresses) mutable {
      std::transform(launch.buffers.begin(), launch.buffers.end(), list.begin(),
                     [&](int buffer) { return address(addresses, buffer); });
      void* tables = copy.get();
      std::array<void*, 3> arguments{&launch.arguments, &tables, list.data()};
      check(cudaLaunchKernel(kernel, dim3(launch.blocks), dim3(launch.spec.threads), arguments.data(),
                             launch.shared_bytes, stream_),
            "launching a kernel");
    };
  }

  Action action_of(const Batch& batch, const Expressions& /*expressions*/) {
    auto plan = std::find_if(plans_.begin(), plans_.end(),
                             [&](const Fourier& made) { return made.layout() == batch.layout; });
    if (plan == plans_.end()) plan = plans_.emplace(plan, batch.layout, stream_);
    scratch_.back().reserve(plan->work_bytes());
    return [this, plan, batch](Addresses addresses) {
      plan->enqueue(address(addresses, batch.from) + batch.from_offset,
                    address(addresses, batch.to) + batch.to_offset, batch.inverse,
                    scratch_.back().memory.get());
    };
  }

 private:
  struct Scratch {
    Memory memory;
    std::int64_t bytes = 0;
    std::int64_t needed = 0;

    void reserve(std::int64_t least) { needed = std::max(needed, least); }
  };

  std::byte* address(Addresses addresses, int buffer) const {
    return buffer >= 0 ? addresses[buffer] : bytes_of(scratch_[scratch_index(buffer)].memory);
  }

  int device_;
  cudaStream_t stream_;
  bool aware_;
  bool vouched_;
  LaunchConfig usual_;
  std::list<Fourier> plans_;
  std::array<Scratch, 3> scratch_;  // The last is cuFFT's.
  bool was_captured_ = false;
  std::vector<Memory> outgrown_;
  std::int64_t table_bytes_ = 0;
};

/// A stage is compiled anew for each alignment and expression that it meets.
class CudaKernel final : public Kernel {
 public:
  CudaKernel(const Stage& stage, CudaExecutor& executor) : stage_(stage), executor_(executor) {
    for (std::size_t chunk = 0; chunk < stage.chunks.size() && !stage.only_moves(); ++chunk)
      executor.plan(stage, chunk, 16);
  }

  void prepare(Addresses addresses, const Operators& operators) override {
    const int alignment = alignment_of(stage_, addresses);
    std::array<std::string_view, slots> texts;
    for (const OperatorSite& site : stage_.sites) {
      if (site.multipliers.empty()) texts[site.slot] = operators[site.slot]->expression;
    }
    current_ = std::find_if(versions_.begin(), versions_.end(), [&](const Version& version) {
      return version.alignment == alignment && std::ranges::equal(version.expressions, texts);
    });
    if (current_ != versions_.end()) return;
    require(!executor_.is_capturing(), "{}", compiles_in_capture);
    Version version{alignment, {}, {}};
    std::ranges::copy(texts, version.expressions.begin());
    for (std::size_t chunk = 0; chunk < stage_.chunks.size(); ++chunk) {
      std::vector<CudaExecutor::Action>& actions = version.chunks.emplace_back();
      KernelSequence steps = executor_.plan(stage_, chunk, alignment);
      for (auto& step : steps.list)
        actions.push_back(
            std::visit([&](auto& one) { return executor_.action_of(one, version.expressions); }, step));
    }
    executor_.finish(INT64_MAX);
    current_ = versions_.insert(current_, std::move(version));
  }

  void run(std::size_t chunk, Addresses addresses, const Operators& /*operators*/) override {
    for (const CudaExecutor::Action& action : current_->chunks[chunk]) action(addresses);
  }

 private:
  struct Version {
    int alignment;
    Expressions expressions;
    std::vector<std::vector<CudaExecutor::Action>> chunks;
  };

  const Stage& stage_;
  CudaExecutor& executor_;
  std::list<Version> versions_;
  std::list<Version>::iterator current_;
};

std::unique_ptr<Kernel> CudaExecutor::compile(const Stage& stage) {
  return std::make_unique<CudaKernel>(stage, *this);
}

}  // namespace

std::unique_ptr<Executor> make_executor(const Options& options, const Choice& choice) {
  return std::make_unique<CudaExecutor>(options, choice);
}

}  // namespace repencil::core::gpu
