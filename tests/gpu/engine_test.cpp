// How often each engine sweeps memory, and that the tuner weighs them.
#include "gpu/support.hpp"

namespace repencil::test {
namespace {

using enum Kind;
using GpuEngine = OnGpu;

TEST_F(GpuEngine, SweepsAreFewAt512Cubed) {
  const auto sweeps = [](const char* engine, int ranks, const Transform& transform) {
    const Options options = with({{"engine", engine}, {"transport", "ipc"}});
    const Report report = preview(FftCase{{512, 512, 512}, transform}.problem(), ranks, options).report;
    return std::pair{report.forward_sweeps, report.backward_sweeps};
  };
  for (const Kind kind : {fft, rfft}) {
    EXPECT_EQ(sweeps("cufft", 1, {{kind}}), std::pair(3, 4));
    EXPECT_EQ(sweeps("cufft", 1, {.kinds = {kind}, .fields = 3}), std::pair(3, 4));
    EXPECT_EQ(sweeps("cufft", 8, {{kind}}), std::pair(5, 5));
    for (const int ranks : {1, 8}) EXPECT_EQ(sweeps("fused", ranks, {{kind}}), std::pair(3, 3));
  }
  EXPECT_EQ(sweeps("cufft", 1, {.kinds = {fft}, .norm = Norm::none}), std::pair(3, 3));
}

TEST_F(GpuEngine, TheTunerTriesTheOtherEngineAndTransportsAndItsWinnerIsRight) {
  const FftCase test{
      .shape = {12, 10, 8},
      .options = with(
          {{"effort", "measure"}, {"tune_iterations", "1"}, {"engine", "auto"}, {"tune_seconds", "600"}})};
  Plan plan = test.plan();
  std::string tried;
  for (const Trial& trial : plan.report().tuning.trials)
    tried += trial.iterations > 0 ? trial.choice + '\n' : "";
  std::vector<std::string> expected{"engine=fused"};  // The default has no name in a choice.
  if (world_size() > 1) expected.insert(expected.end(), {"ipc", "p2p", "alltoall"});
  for (const std::string& words : expected)
    EXPECT_NE(tried.find(words), tried.npos) << words << " is not in\n" << tried;
  check_fft(plan, test);
}

}  // namespace
}  // namespace repencil::test
