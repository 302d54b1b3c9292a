#include "cpu/executor.hpp"

#include <cstring>

#include "base/error.hpp"
#include "cpu/copy.hpp"
#include "cpu/sum.hpp"
#include "cpu/transform.hpp"
#include "device/host_memory.hpp"

namespace repencil::core {
namespace {

class CopyKernel final : public Kernel {
 public:
  CopyKernel(const Stage& stage, CpuResources& resources)
      : resources_(resources),
        element_(stage.element_in),
        sums_(summations_of(stage)),
        chunks_(stage.chunks.size()) {
    if (stage.sums) return;
    std::int64_t cells = 0;
    std::vector<std::vector<std::pair<Piece, Piece>>> moves;
    for (std::size_t chunk = 0; chunk < chunks_.size(); ++chunk) {
      for (const auto& move : moves.emplace_back(moves_of(stage, chunk))) cells += move.first.box.size();
    }
    const bool large = cells * stage.element_in.bytes > cached_bytes;
    for (std::size_t chunk = 0; chunk < chunks_.size(); ++chunk) {
      for (const auto& [from, to] : moves[chunk]) {
        chunks_[chunk].emplace_back(from, to, stage.element_in, stage.add, large, resources.widest());
      }
    }
  }

  void run(std::size_t chunk, Addresses addresses, const Operators& /*operators*/) override {
    for (const Summation& sum : sums_) {
      resources_.share(sum.cells(), [&](Worker&, std::int64_t first, std::int64_t last) {
        run_summation(sum, element_, addresses, first, last);
      });
    }
    for (const Copy& copy : chunks_[chunk]) {
      resources_.share(copy.blocks(), [&](Worker&, std::int64_t first, std::int64_t last) {
        copy.run(addresses, first, last);
      });
    }
  }

 private:
  CpuResources& resources_;
  Datatype element_;
  std::vector<Summation> sums_;
  std::vector<std::vector<Copy>> chunks_;
};

class CpuExecutor final : public Executor {
 public:
  explicit CpuExecutor(const Options& options) : resources_(options) {}

  Memory allocate(std::int64_t bytes, Use /*use*/) override { return allocate_host(bytes); }
  void zero(void* memory, std::int64_t bytes) override { std::memset(memory, 0, bytes); }

  /// Each direction of an axis has a program, and each thread its pointers to the rows of every pass.
  double expected_bytes(const Schedule& schedule) const override {
    const double bytes_per_entry = 400 + 400 * resources_.threads();
    double entries = 0;
    for (const Stage& stage : schedule.program(Operation::forward).stages) {
      for (const AxisTransform& transform : stage.transforms)
        entries += stage.box.empty() ? 0 : static_cast<double>(transform.length);
    }
    return bytes_per_entry * entries;
  }

  std::unique_ptr<Kernel> compile(const Stage& stage) override {
    if (stage.only_moves() || stage.box.empty()) return std::make_unique<CopyKernel>(stage, resources_);
    return make_transform_kernel(stage, resources_);
  }

  std::int64_t finish(std::int64_t most) override { return resources_.finish(most); }

  void check_array(const char* /*what*/, const void* /*data*/) override {}

  Reach reach_of(const Operator& op) override {
    require(op.form != Operator::Form::expression,
            "an expression needs a GPU plan; give a CPU plan a function");
    require(op.function != nullptr, "the operator is null");
    return op.pointwise ? Reach::fields : Reach::lines;
  }

 private:
  CpuResources resources_;
};

}  // namespace

std::unique_ptr<Executor> make_cpu_executor(const Options& options) {
  return std::make_unique<CpuExecutor>(options);
}

std::vector<std::string> instruction_sets(const std::optional<std::string>& widest) {
  std::vector<std::string> names;
  for (const Kernels* kernels : available_kernels(widest)) names.push_back(name_of(*kernels));
  return names;
}

}  // namespace repencil::core
