#include "emulator.hpp"

#include <numeric>

#include "cuda/steps.hpp"
#include "host_gpu/cufft.hpp"
#include "host_gpu/kernels.hpp"

namespace repencil::core::gpu {
namespace {

/// Gives the operator's function what an expression would get.
void call_function(const Operator& op, const ExpressionCall& call) {
  const Spec& spec = call.spec;
  Tile tile{call.value, spec.axes, 1, -1};
  std::int64_t numbers[max_axes];
  for (int axis = 0; axis < spec.axes; ++axis) {
    tile.shape[axis] = 1;
    tile.wave_numbers[axis] = &(numbers[axis] = call.wave_numbers[axis]);
  }
  std::vector<std::int64_t> along(call.count);
  std::iota(along.begin(), along.end(), 0);
  const std::int64_t stride = call.step / (spec.width * (spec.arithmetic == float32 ? 4 : 8));
  for (int axis = 0; axis <= spec.axes && spec.form == on_values; ++axis) {
    if (spec.dim_of[axis] != -1) continue;
    if (axis == spec.axes) {
      std::tie(tile.fields, tile.field_stride) = std::pair(call.count, stride);
    } else {
      std::tie(tile.shape[axis], tile.strides[axis], tile.wave_numbers[axis]) =
          std::tuple(call.count, stride, along.data());
    }
  }
  op.function(&tile, op.context);
}

using Address = std::function<char*(int buffer)>;

void run(const Launch& launch, const Address& address, const Operators& operators) {
  std::vector<char*> buffers(launch.buffers.size());
  std::transform(launch.buffers.begin(), launch.buffers.end(), buffers.begin(), address);
  run_on_host({launch.spec, launch.arguments, reinterpret_cast<const char*>(launch.tables.data()),
               buffers.data(), launch.blocks, launch.shared_bytes,
               [&](const ExpressionCall& call) { call_function(*operators[launch.operator_slot], call); }},
              1);
}

void run(const Batch& batch, const Address& address, const Operators& /*operators*/) {
  run_on_host(batch.layout, batch.inverse, address(batch.from) + batch.from_offset,
              address(batch.to) + batch.to_offset);
}

class EmulatedKernel final : public Kernel {
 public:
  EmulatedKernel(const Stage& stage, std::optional<KernelShape> fused) : stage_(stage), fused_(fused) {}

  void run(std::size_t chunk, Addresses addresses, const Operators& operators) override {
    const KernelSequence steps =
        steps_of(stage_, chunk, {fused_, 227 << 10, alignment_of(stage_, addresses), 0, 1 << 10});
    std::array scratch{std::vector<char>(steps.scratch_bytes[0], -1),
                       std::vector<char>(steps.scratch_bytes[1], -1)};
    const Address address = [&](int buffer) {
      return buffer < 0 ? scratch[scratch_index(buffer)].data() : reinterpret_cast<char*>(addresses[buffer]);
    };
    for (const auto& step : steps.list)
      std::visit([&](const auto& one) { gpu::run(one, address, operators); }, step);
  }

 private:
  const Stage& stage_;
  std::optional<KernelShape> fused_;
};

class Emulator final : public Executor {
 public:
  Emulator(std::optional<KernelShape> fused, Reach reach) : fused_(fused), reach_(reach) {}

  std::unique_ptr<Kernel> compile(const Stage& stage) override {
    return std::make_unique<EmulatedKernel>(stage, fused_);
  }

  // A cluster brings its own memory and checks no arguments.
  Memory allocate(std::int64_t /*bytes*/, Use /*use*/) override { return nullptr; }
  void zero(void* /*memory*/, std::int64_t /*bytes*/) override {}
  std::int64_t finish(std::int64_t /*most*/) override { return 0; }
  void check_array(const char* /*what*/, const void* /*data*/) override {}
  Reach reach_of(const Operator& /*op*/) override { return reach_; }

 private:
  std::optional<KernelShape> fused_;
  Reach reach_;  // Of the expression that a function stands for.
};

}  // namespace
}  // namespace repencil::core::gpu

std::unique_ptr<repencil::core::Executor> repencil::test::make_emulator(
    std::optional<core::gpu::KernelShape> fused, bool by_lines) {
  return std::make_unique<core::gpu::Emulator>(fused, by_lines ? core::Reach::lines : core::Reach::value);
}
