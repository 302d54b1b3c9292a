// A call at the wrong time, or on arrays that cannot work, says what is wrong.
#include "mpi/support/checks.hpp"

namespace repencil::test {
namespace {

class Misuse : public testing::Test {
 protected:
  const FftCase test_{{8, 9, 6}};
  const Batch values_ = random_batch(test_.shape, true);
  Plan plan_ = test_.plan();
  Mirror in_{plan_.input_layout(), complex128};
  Mirror out_{plan_.output_layout(), complex128};
};

TEST_F(Misuse, ABusyPlanRefusesAllElseAndFinishesItsCall) {
  in_.set(values_);
  Request request = plan_.start(Direction::forward, in_, out_);
  expect_local_error([&] { forward(plan_, in_, out_); }, ErrorCode::misuse, "busy");
  expect_error([&] { plan_.allocate(8); }, {"busy"});
  expect_error([&] { plan_.close(); }, {"busy"});
  request.wait();
  out_.expect_near(reference_forward(values_, test_.transform));
  check_fft(plan_, test_);
}

TEST_F(Misuse, ADroppedRequestCompletesByTheNextCall) {
  in_.set(values_);
  for (const bool closes : {false, true}) {
    const Mirror out(plan_.output_layout(), complex128);
    {
      Request request = plan_.start(Direction::forward, in_, out);
      if (is_last() && closes) request.wait();
    }
    closes ? plan_.close() : check_fft(plan_, test_);
    out.expect_near(reference_forward(values_, test_.transform));
  }
}

TEST_F(Misuse, ARequestThatAnExceptionDropsIsGivenUp) {
  const auto fails_in_flight = [&] {
    const Request request = plan_.start(Direction::forward, in_, out_);
    throw std::runtime_error("the caller's own");
  };
  EXPECT_THROW(fails_in_flight(), std::runtime_error);
  expect_local_error([&] { forward(plan_, in_, out_); }, ErrorCode::misuse, "an exception dropped");
  plan_.close();
  check_fft(test_);
}

TEST_F(Misuse, AnOperatorCannotCallItsOwnPlan) {
  Fft<double> fft(MPI_COMM_WORLD, test_.shape);
  Array<double> u = fft.make_field();
  auto spectrum = fft.make_spectrum();
  const std::function<void()> calls[] = {[&] { fft.close(); }, [&] { fft.Plan::allocate(8); },
                                         [&] { fft.deallocate(nullptr); }, [&] { fft.forward(u, spectrum); }};
  for (const auto& call : calls) {
    bool tried = !is_last();
    fft.apply(u, u, [&](const Mode& /*mode*/, Value& /*value*/) {
      if (!std::exchange(tried, true)) expect_local_error(call, ErrorCode::misuse, "its own operator");
    });
    EXPECT_TRUE(tried);
  }
  fft.close();
}

TEST_F(Misuse, PartlyOverlappingArraysAreRefused) {
  const Mirror room(plan_.input_layout(), complex128, 1, 2 * sizeof(Value) * test_.shape.product());
  for (const int shift : {1, 16}) {
    const Buffer shifted{static_cast<char*>(room.data()) + shift};
    const Buffers other = is_last() ? Buffers(&shifted, 1) : out_;
    expect_error([&] { plan_.start(Direction::forward, room, other).wait(); }, {last_rank(), "overlap"});
  }
  check_fft(plan_, test_);
}

TEST_F(Misuse, MisalignedArraysWork) {
  for (const int skew : {1, 4, 8, 24}) {
    check_fft(plan_, test_, [&](std::size_t bytes) {
      const std::shared_ptr<void> memory = backend().allocate(bytes + skew);
      return std::shared_ptr<void>(memory, static_cast<char*>(memory.get()) + skew);
    });
  }
}

TEST_F(Misuse, EveryCallOnAClosedPlanSaysSo) {
  plan_.close();
  const std::function<void()> calls[] = {[&] { backward(plan_, out_, in_); },
                                         [&] { plan_.apply(in_, in_, {}); },
                                         [&] { plan_.allocate(8); },
                                         [&] { plan_.deallocate(nullptr); },
                                         [&] { plan_.report(); },
                                         [&] { plan_.wave_numbers(0); }};
  for (const auto& call : calls) expect_local_error(call, ErrorCode::misuse, "closed");
}

}  // namespace
}  // namespace repencil::test
