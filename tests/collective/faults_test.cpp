#include <repencil/repencil.hpp>

#include <array>
#include <functional>
#include <span>
#include <stdexcept>

#include "collective/ways.hpp"

namespace repencil::test {
namespace {

/// The last rank is at fault, so that the error has to travel.
class Faults : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_EQ(comm.allreduce(1, sum), ranks) << "the communicator must stay usable";
  }

  Communicator comm = Communicator::world();
  const int ranks = comm.size();
  const int last = ranks - 1;
  const int odd = comm.rank() == last ? 1 : 0;
  Ints one = Ints(1);
  Ints all = Ints(ranks);
};

class Disagreements : public Faults {
 protected:
  void SetUp() override {
    if (ranks == 1) GTEST_SKIP() << "one rank cannot disagree";
  }
};

TEST_F(Faults, AWrongRoot) {
  expect_error([&] { comm.broadcast(one, odd * ranks); }, {"the root is " + std::to_string(ranks)});
  expect_error([&] { comm.start().gatherv(one, -odd).wait(); }, {"the root is -1"});
}

TEST_F(Faults, ABufferOfTheWrongSize) {
  Ints more(ranks + odd);
  Ints two(1 + odd);
  const std::string has =
      " has " + std::to_string(ranks + 1) + " elements, but the call needs " + std::to_string(ranks);
  expect_error([&] { comm.gather(one, more, last); }, {"the output" + has});
  expect_error([&] { comm.allgather(one, more); }, {"the output" + has});
  expect_error([&] { comm.alltoall(all, more); }, {"the output" + has});
  expect_error([&] { comm.gatherv(one, more, last); }, {"the output" + has});
  expect_error([&] { comm.start().allgatherv(one, more).wait(); }, {"the output" + has});
  expect_error([&] { comm.scatter(more, one, last); }, {"the input" + has});
  expect_error([&] { comm.scatterv(more, one, last); }, {"the input" + has});
  expect_error([&] { comm.allreduce(one, two, sum); }, {"the output has 2 elements, but the call needs 1"});
  expect_error([&] { comm.scan(std::span(odd != 0 ? nullptr : one.data(), 1), sum); }, {"null pointer"});
  EXPECT_EQ(more, Ints(ranks + odd));
}

TEST_F(Faults, BadCountsAndOffsets) {
  expect_error([&] { comm.gatherv(one, all, last, {Counts(ranks + 1, 1)}); }, {"counts, but there are"});
  expect_error([&] { comm.gatherv(one, all, last, {Counts(ranks, 2)}); },
               {"count for rank 0 is 2", "sends 1"});
  expect_error([&] { comm.scatterv(all, one, last, {Counts(ranks, 0)}); }, {"has an output of 1"});
  expect_error([&] { comm.scatterv(all, last, {Counts(ranks, -1)}); }, {"negative"});
  expect_error([&] { comm.scatterv(all, last, {Counts(ranks, INT64_MAX)}); }, {"too many"});
  expect_error(
      [&] {
        comm.scatterv(all, last, {Counts(ranks, 1), Counts(ranks, ranks)});
      },
      {"the input has"});
  expect_error([&] { comm.scatterv(all, last, {.offsets = Counts(ranks, ranks + 1)}); }, {"must rise"});
  expect_error([&] { comm.alltoallv(all, {}, {Counts(ranks, 1 + odd)}); }, {"count for rank 0 is 2"});
}

TEST_F(Faults, ARunTimeDescriptionIsChecked) {
  Collective call = call_on(Verb::allreduce, 0, one, all);
  call.datatype = Datatype::of<std::complex<float>>();
  call.operation.reduction = Reduction::max;
  expect_error([&] { comm.run(call); }, {"max is not defined for complex64"});
  call.operation.reduction = Reduction::custom;
  expect_error([&] { comm.run(call); }, {"needs a function"});
  call.datatype.bytes = 3;
  expect_error([&] { comm.run(call); }, {"cannot have 3 bytes"});
}

TEST_F(Faults, ARequestRaisesItsErrorEachTimeAndHoldsUpNoOther) {
  auto bad = comm.start().reduce(1, sum, ranks);
  auto good = comm.start().allreduce(1, sum);
  EXPECT_EQ(good.wait(), ranks);
  EXPECT_THROW(bad.wait(), Error);
  EXPECT_THROW(bad.test(), Error);
}

TEST_F(Faults, WithoutChecksARankStillRefusesWhatItSeesAlone) {
  comm.set_checks(false);
  expect_error([&] { comm.broadcast(one, ranks); }, {"the root is"});
  expect_error([&] { comm.start().gatherv(one, ranks).wait(); }, {"the root is"});
}

TEST_F(Disagreements, OnArguments) {
  const std::string who = "rank " + std::to_string(last) + ": ";
  Ints uneven(1 + odd);
  expect_error([&] { comm.broadcast(one, odd); }, {who + "the root is 1, but 0 on rank 0"});
  expect_error([&] { comm.broadcast(uneven, 0); }, {who + "the count is 2, but 1 on rank 0"});
  expect_error([&] { comm.start().allgather(uneven).wait(); }, {who + "the count is 2, but 1"});
  expect_error([&] { comm.scatter(all, uneven, 0); }, {who + "the count is 2, but 1"});
  expect_error([&] { odd != 0 ? comm.scan(1, min) : comm.scan(1, max); }, {"the reduction is min, but max"});
  expect_error([&] { odd != 0 ? comm.barrier() : comm.broadcast(one, 0); },
               {"the call is barrier, but broadcast"});
  expect_error([&] { comm.allgatherv(one, {Counts(odd * ranks, 1)}); }, {"the output is given counts"});
  expect_error([&] { comm.alltoall(Ints(ranks + odd)); }, {who, "cannot be split evenly"});
  expect_error([&] { comm.gatherv(one, all, 0, {.offsets = Counts(ranks)}); }, {"overlap at offset 0"});
}

TEST_F(Disagreements, OnTheKindOfCall) {
  const Array<double> part(Layout::split(MPI_COMM_WORLD, {8, 8}));
  const std::array<std::function<void()>, 3> calls{[&] { comm.allreduce(1, sum); },
                                                   [&] { reproducible_sum(MPI_COMM_WORLD, part); },
                                                   [&] {
                                                     Fft<double>(MPI_COMM_WORLD, {8, 8});
                                                   }};
  for (std::size_t usual = 0; usual < calls.size(); ++usual) {
    for (const int step : {1, 2})
      expect_error(calls[(usual + odd * step) % calls.size()], {"different collective calls"});
  }
}

TEST_F(Disagreements, OnTypesOfOneSize) {
  struct Mass {
    float value;
  } mass{};
  struct Charge {
    float value;
  } charge{};
  float real = 0;
  expect_error([&] { odd != 0 ? comm.broadcast(real, 0) : comm.broadcast(one, 0); },
               {"is float32, but int32"});
  expect_error([&] { odd != 0 ? comm.broadcast(mass, 0) : comm.broadcast(charge, 0); },
               {"Mass, but", "Charge"});
}

TEST_F(Disagreements, AThrowingFunctionFailsEveryRank) {
  const auto refuse = [](int, int) -> int { throw std::runtime_error("no sum today"); };
  expect_error([&] { comm.reduce(1, refuse, 0); }, {"no sum today"});
  expect_error([&] { comm.start().allreduce(1, refuse).wait(); }, {"no sum today"});
}

}  // namespace
}  // namespace repencil::test
