// Small checked calls, whose data travels with their check.
#include <repencil/fft.hpp>

#include <bit>

#include "mpi/relay.hpp"
#include "ways.hpp"

namespace repencil::test {
namespace {

/// Each test starts on a communicator that has no relay.
class Carried : public testing::Test {
 protected:
  void SetUp() override {
    if (ranks == 1) GTEST_SKIP() << "one rank sends nothing";
  }

  const Communicator comm = Communicator::world().duplicate();
  const int rank = comm.rank();
  const int ranks = comm.size();
};

TEST_F(Carried, ResultsAreRightOnBothSidesOfTheLimit) {
  const int most = core::Cargo::most_bytes / sizeof(int);
  for (const int count : {1, most / ranks, most / ranks + 1, most, most + 1}) {
    Ints expected = run_of(0, count);
    for (int& value : expected) value = value * ranks + ranks * (ranks - 1) / 2;
    EXPECT_EQ(comm.allreduce(run_of(rank, count), sum), expected);
    for (int root = 0; root < ranks; ++root) {
      Ints data = run_of(rank == root ? 5 : -9000, count);
      comm.broadcast(data, root);
      EXPECT_EQ(data, run_of(5, count));
      comm.scatter(run_of(3, rank == root ? count * ranks : 0), data, root);
      EXPECT_EQ(data, run_of(3 + rank * count, count));
    }
  }
  EXPECT_NE(core::relay_of(comm), MPI_COMM_NULL);
}

TEST_F(Carried, ASumHasTheSameBitsOnAllRanksFromTheFirstCallOn) {
  const auto bits = [&] {
    return std::bit_cast<std::uint64_t>(comm.allreduce(1.0 / (3 + rank * rank), sum));
  };
  const std::uint64_t first = bits();
  EXPECT_EQ(bits(), first);
  EXPECT_EQ(comm.allgather(first), std::vector<std::uint64_t>(ranks, first));
}

TEST_F(Carried, AnOutputIsAllocatedOnce) {
  Ints out;
  const Ints in{1};
  Collective call = call_on(Verb::allreduce, 0, in, out);
  call.out.context = &out;
  call.out.allocate = [](std::int64_t /*bytes*/, void* list) -> void* {
    return &static_cast<Ints*>(list)->emplace_back();
  };
  comm.run(call);
  EXPECT_EQ(out, Ints{ranks});
}

TEST_F(Carried, AFaultIsNamedAndLeavesTheOutputsAlone) {
  EXPECT_EQ(comm.allreduce(1, sum), ranks);
  Ints out(is_last() ? 3 : 2, -1);
  expect_error([&] { comm.allreduce(run_of(0, std::ssize(out)), out, sum); },
               {last_rank(), "the count is 3"});
  expect_error([&] { comm.allreduce(run_of(0, 2), out, sum); }, {last_rank(), "the output has 3"});
  Ints large(is_last() ? 5000 : 2);
  expect_error([&] { comm.allreduce(large, large, sum); }, {last_rank(), "the count is 5000"});
  EXPECT_EQ(out, Ints(out.size(), -1));
  EXPECT_EQ(comm.allreduce(1, sum), ranks);
}

TEST_F(Carried, ACallMeetsARankThatMakesAPlan) {
  EXPECT_EQ(comm.allreduce(1, sum), ranks);
  const auto call = [&] {
    if (!is_last()) return void(comm.allreduce(1, sum));
    const Fft<double> fft(comm, {8, 8});
  };
  expect_error(call, {"rank 0 is in allreduce", last_rank() + " is in plan creation"});
}

TEST_F(Carried, AReceiveOfTheCallersTakesNoneOfItsMessages) {
  int received = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
  for (int call = 0; call < 3; ++call) EXPECT_EQ(comm.allreduce(1, sum), ranks);
  MPI_Send(&rank, 1, MPI_INT, (rank + 1) % ranks, 0, comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(received, (rank + ranks - 1) % ranks);
}

}  // namespace
}  // namespace repencil::test
