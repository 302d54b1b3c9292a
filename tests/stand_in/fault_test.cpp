// A GPU that runs out of memory, and a network that fails under NCCL. NCCL stays failed until the process
// ends, so each test is a job of its own.
#include "cuda/nccl.hpp"
#include "gpu/support.hpp"
#include "stand_in/setting.hpp"

namespace repencil::test {
namespace {

using Fault = OnGpu;
using stand_in::Setting;
using stand_in::Settings;

bool on_any_rank(bool holds) { return Communicator::world().allreduce(holds ? 1 : 0, max) == 1; }

TEST_F(Fault, AnAllocationThatFailsOnOneRankIsAnErrorOnAllAndLeaksNothing) {
  for (const char* transport : {"auto", "ipc", "p2p", "nccl"}) {
    for (const char* engine : {"cufft", "fused"}) {
      const FftCase test{.shape = {6, 11, 4},
                         .transform = {{Kind::rfft}},
                         .options = with({{"transport", transport}, {"engine", engine}})};
      const auto run = [&] {
        Plan plan = test.plan();
        const Array<double> field = plan.allocate<double>(plan.input_layout());
        const Buffer array{field.data()};
        plan.apply({&array, 1}, {&array, 1},
                   {.form = Operator::Form::expression, .expression = "value *= 2"});
      };
      const auto holdings_after_clearing = [&] {
        FftCase{{4, 4}}.plan().close();
        cudaDeviceSynchronize();
        return stand_in::holdings();
      };
      run();
      const stand_in::Holdings before = holdings_after_clearing();
      int errors = 0;
      for (int nth = 1;; ++nth) {
        SCOPED_TRACE(fmt::format("allocation {} with {} and {}", nth, transport, engine));
        stand_in::settings().fail_allocation = is_last() ? nth : 0;
        const std::optional<Error> error = core::attempt(run);
        if (on_any_rank(stand_in::settings().fail_allocation.exchange(0) > 0)) break;
        // A plan may also find another way.
        if (on_any_rank(error.has_value())) {
          ++errors;
          expect_error([&] { error ? throw Error(*error) : void(); }, {last_rank(), "memory"});
        }
        EXPECT_TRUE(holdings_after_clearing() == before);
      }
      EXPECT_GT(errors, 2);
      check_fft(test);
    }
  }
}

TEST_F(Fault, AFailureOfNcclFreesTheStreamsAndBecomesAnErrorOnAllRanks) {
  const FftCase test{.shape = {8, 8, 4}, .options = with({{"transport", "nccl"}})};
  Plan plan = test.plan();
  Communicator comm = Communicator::world().duplicate();
  comm.set_device_route(DeviceRoute::nccl);
  const Remote<int> value({1});
  const auto add = [&] { comm.on(Device::cuda, stream()).allreduce(value.span, value.span, sum); };
  add();
  const Mirror field(plan.input_layout(), complex128);
  const Mirror spectrum(plan.output_layout(), complex128);

  const Setting fault(&Settings::fail_nccl, is_last() ? 2 : 0);
  gpu_synchronize(stream());
  forward(plan, field, spectrum);
  // The other ranks may have got their data. The next call tells them.
  core::attempt([&] { forward(plan, field, spectrum); });
  if (is_last())
    expect_local_error([] { gpu_synchronize(stream()); }, ErrorCode::external, "NCCL has failed");
  expect_error([&] { forward(plan, field, spectrum); }, {"NCCL has failed"});
  expect_error(add, {"NCCL has failed"});
  expect_error([&] { plan.close(); }, {"NCCL has failed"});
  expect_error([&] { test.plan(); }, {"NCCL has failed"});

  core::attempt([] { gpu_synchronize(stream()); });
  check_fft({{8, 8, 4}});
}

TEST_F(Fault, ClosingAPlanReportsAFailureOfNcclThatCameAfterItsLastCall) {
  Plan plan = FftCase{.shape = {8, 8, 4}, .options = with({{"transport", "nccl"}})}.plan();
  const Mirror field(plan.input_layout(), complex128);
  const Mirror spectrum(plan.output_layout(), complex128);
  Communicator comm = Communicator::world().duplicate();
  const Remote<int> value({1});
  const auto add = [&] { comm.on(Device::cuda, stream()).allreduce(value.span, value.span, sum); };
  add();
  gpu_synchronize(stream());
  // Two communicators then hold the stream.
  const Setting fault(&Settings::fail_nccl, is_last() ? 1 : 0);
  delay_stream(200);
  forward(plan, field, spectrum);
  core::attempt(add);  // On a slow host, the fault may be known by now.
  expect_error([&] { plan.close(); }, {"NCCL has failed"});
}

TEST_F(Fault, AnExceptionEndsAnNcclGroup) {
  const auto post = [] { throw Error(ErrorCode::external, "no peer"); };
  expect_local_error([&] { core::gpu::in_group(post); }, ErrorCode::external, "no peer");
  check_fft({.shape = {8, 8}, .options = with({{"transport", "nccl"}})});
}

}  // namespace
}  // namespace repencil::test
