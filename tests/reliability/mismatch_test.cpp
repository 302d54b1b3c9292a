// Ranks that are in different collective calls get one error that names both.
#include "calls.hpp"

namespace repencil::test {
namespace {

using Mismatch = EveryCall;

TEST_F(Mismatch, AnyTwoCallsAreNamedAndTheNextCallWorks) {
  for (const Call& first : calls_) {
    for (const Call& second : calls_) {
      if (&first == &second) continue;
      SCOPED_TRACE(std::string(first.name) + " and " + second.name);
      expect_error([&] { (is_last() ? second : first).make(MPI_COMM_WORLD); },
                   {std::string("rank 0 is in ") + first.name, last_rank() + " is in " + second.name});
      second.make(MPI_COMM_WORLD);
    }
  }
}

TEST_F(Mismatch, IsNamedBeforeAFaultInTheArguments) {
  expect_error(
      [&] { is_last() ? void(Layout::split(MPI_COMM_WORLD, {-1})) : void(npy_info(MPI_COMM_WORLD, "")); },
      {"npy_info", "Layout::split"});
  check_fft({shape_});
}

TEST_F(Mismatch, CallsOfOnePlanAreNamed) {
  Plan plan = FftCase{shape_}.plan();
  const Mirror in(plan.input_layout(), complex128);
  const Mirror out(plan.output_layout(), complex128);
  expect_error([&] { is_last() ? plan.close() : forward(plan, in, out); },
               {"rank 0 is in forward", last_rank() + " is in close"});
  check_fft({shape_});
}

}  // namespace
}  // namespace repencil::test
