// NVRTC compiles every kind of kernel, and its cache on disk is sound. No GPU is needed.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <set>

#include "base/error.hpp"
#include "cuda/compiler.hpp"
#include "cuda/engines.hpp"
#include "cuda/steps.hpp"
#include "plan/build.hpp"
#include "plan/call_form.hpp"

namespace repencil::test {
namespace {

namespace fs = std::filesystem;
namespace gpu = core::gpu;
using enum Kind;

constexpr int hopper = 90;

struct Case {
  Shape shape;
  Transform transform;
  Element field = Element::of<std::complex<double>>();
  int ranks = 1;
  gpu::OperatorForm form = gpu::no_operator;
  int alignment = 16;
  core::Choice choice{.engine = "fused"};
  core::Operation operation = core::Operation::apply;
};

std::string source_of(gpu::Launch launch, const std::string& expression = "") {
  launch.spec.buffers = 32;
  return gpu::source_of(launch.spec, expression);
}

/// Of both directions, or with an operator of `apply`.
std::set<std::string> sources_of(Case test, const std::string& expression = "value /= 1 + k.norm2()") {
  Element spectrum = test.field;
  if (test.transform.kinds[0] == rfft) spectrum = {2 * spectrum.bytes, spectrum.scalar, true};
  core::Job job = core::make_job(FftProblem{test.field, spectrum, test.shape, test.transform});
  job.set_nodes({test.ranks, test.ranks});
  test.choice.guarded = test.choice.splits_long_lines = false;
  test.choice.tile_bytes = INT64_MAX;
  test.choice.configs.fill({{"ipc", "p2p"}});
  const core::Schedule schedule = core::build(job, test.choice, 0);
  const gpu::LaunchConfig config{gpu::fused_shape(test.choice), 227 << 10, test.alignment};
  core::CallForm form = core::CallForm::plain(job.fields);
  core::CallForm::Operator& op = form.operators[core::at_turn];
  op = {test.form != gpu::no_operator, test.form == gpu::on_values ? core::Reach::lines : core::Reach::value};
  if (test.form == gpu::by_real || test.form == gpu::by_complex)
    op.multipliers = {{schedule.operator_layout.strides(), test.form == gpu::by_complex}};
  if (test.operation == core::Operation::product) form.fields = {1, 1, job.fields, job.fields};
  std::set<std::string> sources;
  using enum core::Operation;
  for (const auto operation :
       test.form == gpu::no_operator ? std::vector{forward, backward} : std::vector{test.operation}) {
    const core::Program program = core::program_for(form, schedule, schedule.program(operation));
    for (const core::Stage& stage : program.stages) {
      for (const auto& step : gpu::steps_of(stage, 0, config).list) {
        if (const auto* launch = std::get_if<gpu::Launch>(&step))
          sources.insert(source_of(*launch, expression));
      }
    }
  }
  return sources;
}

class Compile : public testing::Test {
 protected:
  void SetUp() override { setenv("REPENCIL_KERNEL_CACHE", folder_.c_str(), 1); }
  void TearDown() override { fs::remove_all(folder_); }

  static void expect_compiled(const std::set<std::string>& sources, int architecture = hopper) {
    EXPECT_FALSE(sources.empty());
    for (const std::string& source : sources)
      EXPECT_TRUE(gpu::code_of(source, architecture).starts_with("\177ELF"));
  }

  const fs::path folder_ = fs::path(testing::TempDir()) / ("repencil kernels " + std::to_string(getpid()));
};

TEST_F(Compile, CopiesOfEveryWord) {
  const Box box = Box::whole({3, 4});
  const std::vector<std::pair<core::Piece, core::Piece>> moves{{{0, box, 0, {4, 1}}, {1, box, 0, {1, 3}}}};
  for (const int bytes : {1, 2, 4, 8, 16})
    expect_compiled({source_of(gpu::copy_launches(moves, {bytes}, false, 1, {})[0])});
  for (const Datatype& element :
       {Datatype::of<std::int8_t>(), Datatype::of<std::int16_t>(), Datatype::of<int>(),
        Datatype::of<std::int64_t>(), Datatype::of<float>(), Datatype::of<std::complex<double>>()})
    expect_compiled({source_of(gpu::copy_launches(moves, element, true, 1, {})[0])});
}

TEST_F(Compile, SumsOfEveryWidth) {
  const core::Summation sum{.to_buffer = 1, .kept = {{3, 4, 1}}, .summed = {{4, 1, 0}}};
  for (const Datatype& element : {Datatype::of<std::int8_t>(), Datatype::of<std::complex<float>>()})
    expect_compiled({source_of(gpu::sum_launch({sum}, element))});
}

TEST_F(Compile, EveryRadixAndKernelShape) {
  expect_compiled(sources_of({{2 * 5 * 7 * 3}, {.kinds = {fft}}}), 80);
  expect_compiled(sources_of({{16 * 15 * 14}, {.kinds = {fft}}, Element::of<std::complex<float>>()}), 100);
  for (const Feature& shape : gpu::kernel_shapes()) {
    Case test{{384, 64}, {.kinds = {fft, none}, .norm = Norm::none}};
    test.choice.kernel = shape.name;
    expect_compiled(sources_of(test));
  }
}

TEST_F(Compile, EveryFormOfRecipeInBothEngines) {
  for (const Feature& engine : gpu::engines()) {
    const core::Choice choice{.engine = engine.name};
    expect_compiled(sources_of({.shape = {12, 12},
                                .transform = {.kinds = {rfft}, .modes = {8, 8}},
                                .field = Element::of<float>(),
                                .ranks = 2,
                                .choice = choice}));
    expect_compiled(
        sources_of({.shape = {8, 8}, .transform = {{dst2, dct4}}, .alignment = 8, .choice = choice}));
  }
}

TEST_F(Compile, TheKernelsOfASplitLine) {
  for (const Feature& engine : gpu::engines())
    expect_compiled(sources_of({.shape = {48},
                                .transform = {{rfft}},
                                .field = Element::of<float>(),
                                .ranks = 2,
                                .choice = {.engine = engine.name}}));
}

TEST_F(Compile, TheKernelsOfAPlainRealTransform) {
  for (const Feature& engine : gpu::engines())
    expect_compiled(sources_of({.shape = {6, 8},
                                .transform = {{rfft}},
                                .field = Element::of<double>(),
                                .choice = {.engine = engine.name}}));
}

TEST_F(Compile, ANewerGpuGetsPtxAndAnOlderOneTheNameOfItsToolkit) {
  const std::string source = *sources_of({{2}, {.kinds = {fft}}}).begin();
  EXPECT_NE(gpu::code_of(source, 990).find(".target sm_"), std::string::npos);
  const Error error = core::attempt([&] { gpu::code_of(source, 35); }).value();
  EXPECT_EQ(error.code(), ErrorCode::unavailable);
  EXPECT_NE(std::string(error.what()).find("CUDA 12.8"), std::string::npos) << error.what();
}

TEST_F(Compile, EveryOperator) {
  for (const auto form : {gpu::by_real, gpu::by_complex, gpu::on_value}) {
    expect_compiled(sources_of({.shape = {24}, .transform = {{fft}}, .form = form}));
    expect_compiled(sources_of({.shape = {11}, .transform = {{fft}}, .form = form}));
  }
  expect_compiled(sources_of({.shape = {4},
                              .transform = {.kinds = {none}, .fields = 2},
                              .field = Element::of<float>(),
                              .form = gpu::on_values},
                             "values[0] = values[1] * exp(-k[0])"));
}

TEST_F(Compile, ProductsAndPadding) {
  const core::Operation product = core::Operation::product;
  expect_compiled(sources_of({.shape = {24},
                              .transform = {.kinds = {fft}, .modes = {16}},
                              .form = gpu::on_value,
                              .operation = product},
                             "value *= Real(index[0] % 2)"));
  expect_compiled(sources_of({.shape = {12},
                              .transform = {.kinds = {rfft}, .fields = 2},
                              .field = Element::of<double>(),
                              .form = gpu::on_values,
                              .operation = product},
                             "values[1] = values[0] * values[0]"));
  expect_compiled(
      sources_of({.shape = {12}, .transform = {.kinds = {fft}, .lengths = {24}}, .form = gpu::by_real}));
}

TEST_F(Compile, AFaultyExpressionIsNamedWithItsLine) {
  const std::string source =
      *sources_of({.shape = {4}, .transform = {{fft}}, .form = gpu::on_value}, "value *= 2;\nvalue *= kappa")
           .begin();
  const std::string message = core::attempt([&] { gpu::code_of(source, hopper); }).value().what();
  for (const char* words : {"the expression does not compile", "expression(2)", "kappa"})
    EXPECT_NE(message.find(words), std::string::npos) << message;
}

TEST_F(Compile, TheCacheSurvivesRacesAndDamage) {
  const std::string source = *sources_of({{2}, {.kinds = {fft}}}).begin();
  const auto compile = [&] { return gpu::code_of(source, hopper); };
  std::array racers{std::async(std::launch::async, compile), std::async(std::launch::async, compile)};
  const std::string code = racers[0].get();
  EXPECT_EQ(racers[1].get(), code);
  ASSERT_EQ(std::distance(fs::directory_iterator(folder_), {}), 1);
  const fs::path entry = *fs::directory_iterator(folder_);
  const auto written = fs::last_write_time(entry);
  EXPECT_EQ(compile(), code);
  EXPECT_EQ(fs::last_write_time(entry), written);
  fs::resize_file(entry, fs::file_size(entry) - 100);
  EXPECT_EQ(compile(), code);
  EXPECT_NE(gpu::code_of(source, 80), code);

  setenv("REPENCIL_KERNEL_CACHE", (entry / "below a file").c_str(), 1);
  EXPECT_EQ(compile(), code);
}

}  // namespace
}  // namespace repencil::test
