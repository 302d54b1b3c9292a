#include "emulator.hpp"

#include <fftw3.h>
#include <ucontext.h>

#include <functional>
#include <numeric>
#include <stdexcept>

#include "cuda/steps.hpp"

namespace repencil::core::gpu {
namespace {

/// The threads of a block as coroutines. Each runs to its next barrier before another starts, which is the
/// order in which a missing barrier shows best.
class Block {
 public:
  void run(int threads, const std::function<void(int)>& body) {
    body_ = &body;
    running_ = threads;
    for (int thread = 0; thread < threads; ++thread) {
      ucontext_t& context = contexts_.at(thread);
      getcontext(&context);
      context.uc_stack = {&stacks_[thread * stack_bytes], 0, stack_bytes};
      context.uc_link = &scheduler_;
      makecontext(&context, enter, 0);
    }
    while (running_ == threads) {
      for (current_ = 0; current_ < threads; ++current_) swapcontext(&scheduler_, &contexts_[current_]);
    }
    if (running_ != 0) throw std::logic_error("not all threads of a block reach a barrier");
  }

  void barrier() { swapcontext(&contexts_[current_], &scheduler_); }

 private:
  static constexpr std::size_t stack_bytes = 64 << 10;

  static void enter();

  std::vector<ucontext_t> contexts_ = std::vector<ucontext_t>(1024);
  std::unique_ptr<char[]> stacks_{new char[1024 * stack_bytes]};
  ucontext_t scheduler_{};
  const std::function<void(int)>* body_ = nullptr;
  int current_ = 0;
  int running_ = 0;
};

Block& block() {
  static Block instance;
  return instance;
}

void Block::enter() {
  (*block().body_)(block().current_);
  --block().running_;
}

// What is a constant to NVRTC is a variable here, so one build serves every kernel.
Spec spec;
const Operator* current_operator = nullptr;

void __syncthreads() { block().barrier(); }

}  // namespace
}  // namespace repencil::core::gpu

#define REPENCIL_INLINE inline
#include "cuda/kernels/copy.hpp"
#include "cuda/kernels/fused.hpp"

namespace repencil::core::gpu {

template <class Real, class T>
void expression(const WaveNumbers<Real>& k, int /*field*/, T& value, Values<T> values) {
  Tile tile{&value, spec.axes, 1, -1};
  std::int64_t numbers[max_axes];
  for (int axis = 0; axis < spec.axes; ++axis) {
    tile.shape[axis] = 1;
    tile.wave_numbers[axis] = &(numbers[axis] = k.numbers[axis]);
  }
  std::vector<std::int64_t> along(values.size());
  std::iota(along.begin(), along.end(), 0);
  const std::int64_t stride = values.step / sizeof(T);
  for (int axis = 0; axis <= spec.axes && spec.form == on_values; ++axis) {
    if (spec.dim_of[axis] != -1) continue;
    if (axis == spec.axes) {
      std::tie(tile.fields, tile.field_stride) = std::pair(values.size(), stride);
    } else {
      std::tie(tile.shape[axis], tile.strides[axis], tile.wave_numbers[axis]) =
          std::tuple(values.size(), stride, along.data());
    }
  }
  current_operator->function(&tile, current_operator->context);
}

namespace {

template <class Number>
void run_thread(const Call& call) {
  if (spec.routine == copy_routine)
    return spec.width == 1   ? copy_tile<Number, 1>(call)
           : spec.width == 2 ? copy_tile<Number, 2>(call)
                             : throw std::logic_error("an unknown word");
  if constexpr (std::is_floating_point_v<Number>) {
    if (spec.routine == fused_routine) return FusedThread<Number>(call).run();
    if (spec.routine == recipe_routine) return run_recipe<Number>(call);
    spec.width == 1 ? run_operator<Number, Number>(call) : run_operator<Number, Complex<Number>>(call);
  }
}

using Address = std::function<char*(int buffer)>;

void run(const Launch& launch, const Address& address) {
  constexpr std::array routines{run_thread<float>,         run_thread<double>,
                                run_thread<std::uint8_t>,  run_thread<std::uint16_t>,
                                run_thread<std::uint32_t>, run_thread<std::uint64_t>};
  spec = launch.spec;
  std::vector<char*> buffers(launch.buffers.size());
  std::transform(launch.buffers.begin(), launch.buffers.end(), buffers.begin(), address);
  for (unsigned number = 0; number < launch.blocks; ++number) {
    std::vector<char> shared(launch.shared_bytes, -1);
    const std::function<void(int)> body = [&](unsigned thread) {
      routines[spec.arithmetic]({launch.arguments, reinterpret_cast<const char*>(launch.tables.data()),
                                 buffers.data(), shared.data(), number, thread});
    };
    if (!shared.empty()) block().run(spec.threads, body);
    for (int thread = 0; thread < spec.threads && shared.empty(); ++thread) body(thread);
  }
}

void run(const Batch& batch, const Address& address) {
  const auto execute = [&]<class Value>(Value*, auto make, auto use, auto destroy) {
    const auto& [single, lengths, count, in, out] = batch.layout;
    const auto ints = [](const std::vector<Long>& list) {
      return std::vector<int>(list.begin(), list.end());
    };
    const auto plan =
        make(lengths.size(), ints(lengths).data(), count,
             reinterpret_cast<Value*>(address(batch.from) + batch.from_offset), ints(in.embedding).data(),
             in.stride, in.distance, reinterpret_cast<Value*>(address(batch.to) + batch.to_offset),
             ints(out.embedding).data(), out.stride, out.distance, batch.inverse ? 1 : -1, FFTW_ESTIMATE);
    use(plan);
    destroy(plan);
  };
  batch.layout.single
      ? execute(static_cast<fftwf_complex*>(nullptr), fftwf_plan_many_dft, fftwf_execute, fftwf_destroy_plan)
      : execute(static_cast<fftw_complex*>(nullptr), fftw_plan_many_dft, fftw_execute, fftw_destroy_plan);
}

class EmulatedKernel final : public Kernel {
 public:
  EmulatedKernel(const Stage& stage, std::optional<KernelShape> fused, OperatorForm form)
      : stage_(stage), fused_(fused), form_(form) {}

  void run(std::size_t chunk, Addresses addresses, const Operator* op) override {
    current_operator = op;
    const OperatorForm form = !stage_.site ? no_operator : op->function != nullptr ? form_ : form_of(*op);
    const Steps steps = steps_of(stage_, chunk, {fused_, 227 << 10, alignment_of(stage_, addresses), form});
    std::array scratch{std::vector<char>(steps.scratch_bytes[0], -1),
                       std::vector<char>(steps.scratch_bytes[1], -1)};
    const Address address = [&](int buffer) {
      return buffer < 0 ? scratch[scratch_index(buffer)].data() : reinterpret_cast<char*>(addresses[buffer]);
    };
    for (const auto& step : steps.list) std::visit([&](const auto& one) { gpu::run(one, address); }, step);
  }

 private:
  const Stage& stage_;
  std::optional<KernelShape> fused_;
  OperatorForm form_;  // That a function stands for.
};

class Emulator final : public Executor {
 public:
  Emulator(std::optional<KernelShape> fused, OperatorForm form) : fused_(fused), form_(form) {}

  std::unique_ptr<Kernel> compile(const Stage& stage) override {
    return std::make_unique<EmulatedKernel>(stage, fused_, form_);
  }

  // A cluster brings its own memory and checks no arguments.
  Memory allocate(std::int64_t /*bytes*/, Use /*use*/) override { return nullptr; }
  void zero(void* /*memory*/, std::int64_t /*bytes*/) override {}
  std::int64_t finish() override { return 0; }
  void check_array(const char* /*what*/, const void* /*data*/) override {}
  void check_operator(const Operator& /*op*/) override {}

 private:
  std::optional<KernelShape> fused_;
  OperatorForm form_;  // That a function stands for.
};

}  // namespace
}  // namespace repencil::core::gpu

std::unique_ptr<repencil::core::Executor> repencil::test::make_emulator(
    std::optional<core::gpu::KernelShape> fused, bool by_lines) {
  return std::make_unique<core::gpu::Emulator>(fused, by_lines ? core::gpu::on_values : core::gpu::on_value);
}
