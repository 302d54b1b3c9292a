#include "host_gpu/kernels.hpp"

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdint>
#include <deque>
#include <memory>
#include <numeric>
#include <random>
#include <stdexcept>
#include <vector>

namespace repencil::core::gpu {
namespace {

/// The threads of a block as coroutines. Each runs to its next barrier before another starts, which is the
/// order in which a missing barrier shows best. They switch by `_longjmp`, since `swapcontext` makes a system
/// call.
class Block {
 public:
  static Block& instance() {
    static Block& block = *new Block;
    return block;
  }

  void run(int threads, const std::function<void(int)>& body) {
    body_ = &body;
    running_ = threads;
    while (running_ == threads) {
      for (current_ = 0; current_ < threads; ++current_) resume();
    }
    if (running_ != 0) throw std::logic_error("not all threads of a block reach a barrier");
  }

  void barrier() {
    if (_setjmp(threads_[current_].place) == 0) _longjmp(scheduler_, 1);
  }

 private:
  static constexpr std::size_t stack_bytes = 64 << 10;

  struct Thread {
    std::unique_ptr<char[]> stack{new char[stack_bytes]};
    std::jmp_buf place;
  };

  void resume() {
    if (_setjmp(scheduler_) != 0) return;
    if (current_ < std::ssize(threads_)) _longjmp(threads_[current_].place, 1);
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {threads_.emplace_back().stack.get(), 0, stack_bytes};
    makecontext(&context, serve, 0);
    setcontext(&context);
  }

  /// A coroutine serves the thread of its number in every block.
  static void serve() {
    for (Block& block = instance();; block.barrier()) {
      (*block.body_)(block.current_);
      --block.running_;
    }
  }

  std::deque<Thread> threads_;
  std::jmp_buf scheduler_;
  const std::function<void(int)>* body_ = nullptr;
  int current_ = 0;
  int running_ = 0;
};

// What is a constant to NVRTC is a variable here, so one build serves every kernel.
Spec spec;
const HostLaunch* current_launch = nullptr;

void __syncthreads() { Block::instance().barrier(); }

}  // namespace
}  // namespace repencil::core::gpu

#define REPENCIL_INLINE inline
#include "cuda/kernels/copy.hpp"
#include "cuda/kernels/fused.hpp"
#include "cuda/kernels/hermitian.hpp"
#include "cuda/kernels/sum.hpp"

namespace repencil::core::gpu {

template <class Real, class T>
void expression(const WaveNumbers<Real>& k, int field, T& value, Values<T> values) {
  current_launch->expression({spec, k.numbers, field, &value, values.first, values.count, values.step});
}

namespace {

template <class Number>
void run_thread(const Call& call) {
  if (spec.routine == copy_routine)
    return spec.width == 1 ? copy_tile<Number, 1>(call) : copy_tile<Number, 2>(call);
  if (spec.routine == sum_routine)
    return spec.width == 1 ? sum_boxes<Number, 1>(call) : sum_boxes<Number, 2>(call);
  if constexpr (std::is_floating_point_v<Number>) {
    if (spec.routine == fused_routine) return FusedThread<Number>(call).run();
    if (spec.routine == line_plan_routine) return run_line_plan<Number>(call);
    if (spec.routine == hermitian_routine) return make_hermitian<Number>(call);
    spec.width == 1 ? run_operator<Number, Number>(call) : run_operator<Number, Complex<Number>>(call);
  }
}

}  // namespace

void run_on_host(const HostLaunch& launch, unsigned seed) {
  constexpr std::array routines{run_thread<float>,         run_thread<double>,
                                run_thread<std::uint8_t>,  run_thread<std::uint16_t>,
                                run_thread<std::uint32_t>, run_thread<std::uint64_t>};
  spec = launch.spec;
  current_launch = &launch;
  if (spec.width > 2) throw std::logic_error("an unknown word");
  std::vector<unsigned> numbers(launch.blocks);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::shuffle(numbers.begin(), numbers.end(), std::minstd_rand(seed));
  for (const unsigned number : numbers) {
    std::vector<char> shared(launch.shared_bytes, -1);
    const auto body = [&](unsigned thread) {
      routines[spec.arithmetic](
          {launch.arguments, launch.tables, launch.buffers, shared.data(), number, thread});
    };
    if (!shared.empty()) Block::instance().run(spec.threads, body);
    for (int thread = 0; thread < spec.threads && shared.empty(); ++thread) body(thread);
  }
}

}  // namespace repencil::core::gpu
