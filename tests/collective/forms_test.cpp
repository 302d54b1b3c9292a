#include <repencil/mpi_guard.hpp>
#include <repencil/redistribution.hpp>

#include <span>

#include "collective/ways.hpp"
#include "mpi/progress.hpp"

namespace repencil::test {
namespace {

class Typed : public testing::Test {
 protected:
  Communicator comm = Communicator::world();
  const int rank = comm.rank();
  const int ranks = comm.size();
  const int last = ranks - 1;
  const int triangle = ranks * (ranks + 1) / 2;  ///< The sum of rank + 1.
};

template <class T>
bool carries(const Communicator& comm, Number number) {
  const int last = comm.size() - 1;
  T value = static_cast<T>(comm.rank() == last);
  const std::vector<T> all = comm.allgather(value);
  comm.broadcast(value, last);
  return Datatype::of<T>().number == number && std::ssize(all) == comm.size() &&
         all[0] == static_cast<T>(last == 0) && all[last] == static_cast<T>(1) && value == static_cast<T>(1);
}

TEST_F(Typed, TypesComeFromTheArguments) {
  EXPECT_TRUE(carries<bool>(comm, Number::boolean));
  EXPECT_TRUE(carries<std::int8_t>(comm, Number::int8) && carries<std::uint8_t>(comm, Number::uint8));
  EXPECT_TRUE(carries<short>(comm, Number::int16) && carries<unsigned short>(comm, Number::uint16));
  EXPECT_TRUE(carries<int>(comm, Number::int32) && carries<unsigned>(comm, Number::uint32));
  EXPECT_TRUE(carries<long long>(comm, Number::int64) && carries<std::size_t>(comm, Number::uint64));
  EXPECT_TRUE(carries<float>(comm, Number::float32) && carries<double>(comm, Number::float64));
  EXPECT_TRUE(carries<std::complex<float>>(comm, Number::complex64));
  EXPECT_TRUE(carries<std::complex<double>>(comm, Number::complex128));
  EXPECT_TRUE(carries<std::byte>(comm, Number::opaque));
}

TEST_F(Typed, MovesReturnTheirResults) {
  EXPECT_EQ(comm.scatter(rank == last ? run_of(0, 2 * ranks) : Ints{}, last), run_of(2 * rank, 2));
  EXPECT_EQ(comm.gather(rank, last), run_of(0, rank == last ? ranks : 0));
  EXPECT_EQ(comm.allgather(run_of(3 * rank, 3)), run_of(0, 3 * ranks));
  EXPECT_EQ(comm.alltoall(Ints(ranks, rank)), run_of(0, ranks));
  const Ints mine = run_of(rank * (rank - 1) / 2, rank);
  EXPECT_EQ(comm.gatherv(mine, last), run_of(0, rank == last ? triangle - ranks : 0));
  Counts found;
  EXPECT_EQ(comm.allgatherv(mine, {.found = &found}), run_of(0, triangle - ranks));
  EXPECT_EQ(comm.scatterv(run_of(0, triangle - ranks), last, {found}), mine);
  EXPECT_EQ(comm.alltoallv(run_of(0, triangle - ranks), {found}).size(), ranks * mine.size());
}

TEST_F(Typed, ScattervWorksOutItsCounts) {
  EXPECT_EQ(comm.scatterv(run_of(0, 2 * ranks + 1), last),
            rank == 0 ? run_of(0, 3) : run_of(2 * rank + 1, 2));
  Counts offsets(ranks);
  std::iota(offsets.begin(), offsets.end(), 4);
  EXPECT_EQ(comm.scatterv(run_of(0, ranks + 6), last, {.offsets = offsets}),
            run_of(4 + rank, rank == last ? 3 : 1));
}

TEST_F(Typed, MovesFillTheCallersBuffers) {
  int one = -1;
  comm.scatter(run_of(10, ranks), one, last);
  EXPECT_EQ(one, 10 + rank);
  const Ints untouched(ranks, -1);
  Ints all = untouched;
  comm.gather(one, all, last);
  EXPECT_EQ(all, rank == last ? run_of(10, ranks) : untouched);
  all = untouched;
  comm.gatherv(one, std::span(all), last);
  EXPECT_EQ(all, rank == last ? run_of(10, ranks) : untouched);
  all[rank] = rank;
  comm.allgather(all, all);
  EXPECT_EQ(all, run_of(0, ranks));
  comm.alltoall(all, all);
  EXPECT_EQ(all, Ints(ranks, rank));
  comm.alltoallv(all, all, {});
  EXPECT_EQ(all, run_of(0, ranks));
  comm.allgatherv(one, all);
  EXPECT_EQ(all, run_of(10, ranks));
  comm.scatterv(run_of(20, ranks), std::span(&one, 1), last);
  EXPECT_EQ(one, 20 + rank);
}

TEST_F(Typed, ReductionsKeepTheFormOfTheirInput) {
  EXPECT_EQ(comm.allreduce(rank + 1, sum), triangle);
  EXPECT_EQ(comm.allreduce(Ints{rank, -rank}, max), (Ints{last, 0}));
  EXPECT_EQ(comm.allreduce(rank == last, logical_or), true);
  EXPECT_EQ(comm.reduce(rank + 1, sum, last), rank == last ? std::optional(triangle) : std::nullopt);
  EXPECT_EQ(comm.scan(1, sum), rank + 1);
  EXPECT_EQ(comm.exscan(1, sum), rank);
  Ints both{rank + 1};
  comm.reduce(both, both, sum, last);
  EXPECT_EQ(both, Ints{rank == last ? triangle : rank + 1});
  comm.scan(-rank, both, min);
  EXPECT_EQ(both, Ints{-rank});
}

TEST_F(Typed, ArraysMayHaveSeveralAxes) {
  using Vector = std::array<int, 2>;
  int grid[2][3] = {{1, 2, 3}, {4, 5, rank + 1}};
  comm.allreduce(grid, grid, sum);
  if (rank != last) grid[1][2] = 0;
  comm.broadcast(grid, last);
  EXPECT_EQ(comm.allreduce(grid, max), (Ints{ranks, 2 * ranks, 3 * ranks, 4 * ranks, 5 * ranks, triangle}));
  EXPECT_EQ(comm.allreduce(std::array{Vector{1, 0}, Vector{0, rank}}, max)[1], (Vector{0, last}));
  EXPECT_EQ(comm.allgather(Vector{rank, 7}).at(last), (Vector{last, 7}));
  Ints flat(2 * ranks);
  comm.allgather(Vector{2 * rank, 2 * rank + 1}, flat);
  EXPECT_EQ(flat, run_of(0, 2 * ranks));
  // Counts are in whole elements.
  EXPECT_EQ(comm.scatterv(std::vector(ranks, Vector{3, 4}), 0, {Counts(ranks, 1)}),
            (std::vector{Vector{3, 4}}));
}

TEST_F(Typed, WaitsAdvancePlansInFlight) {
  const Shape shape{ranks, ranks};
  const Layout rows = Layout::split(comm, shape, {ranks, 1});
  const Layout columns = Layout::split(comm, shape, {1, ranks});
  Redistribution<int> plan(comm, rows, columns);
  const Ints in(ranks, rank);
  Ints out(ranks);
  // Rank 0 needs the others' part of the plan while they are inside a collective call.
  Request request = plan.start_forward(in, out);
  if (rank == 0) request.wait();
  EXPECT_EQ(comm.allreduce(1, sum), ranks);
  request.wait();
  EXPECT_EQ(out, run_of(0, ranks));
}

TEST_F(Typed, RequestsKeepTheirBuffersAndMayBeAwaitedInAnyOrder) {
  for (const bool checks : {true, false}) {
    Communicator own = comm.duplicate();
    own.set_checks(checks);
    Ints changing(5000, rank + 1);
    Future<Ints> total = own.start().allreduce(changing, sum);
    changing = run_of(rank, 1);
    Future<Ints> joined = own.start().allgatherv(std::span(changing), Parts{Counts(ranks, 1)});
    changing = {};
    Future<Ints> told = own.start().broadcast(Ints(3, rank), last);
    Future<void> met = own.start().barrier();
    Future<Ints> dealt = own.start().scatterv(run_of(0, ranks), last);
    if (rank % 2 == 1) met.wait();
    EXPECT_EQ(own.allreduce(1, sum), ranks);
    own = {};
    while (rank % 2 == 0 && !dealt.test()) core::idle(100);
    EXPECT_EQ(told.wait(), Ints(3, last));
    EXPECT_EQ(total.wait(), Ints(5000, triangle));
    EXPECT_EQ(joined.wait(), run_of(0, ranks));
    EXPECT_EQ(dealt.wait(), Ints{rank});
    met.wait();
    EXPECT_THROW(total.wait(), Error);
  }
}

TEST_F(Typed, StartingARequestWaitsForNoOne) {
  comm.start().barrier().wait();
  // Each rank starts only when the one before it has returned from starting.
  if (rank > 0) MPI_Recv(nullptr, 0, MPI_INT, rank - 1, 0, comm, MPI_STATUS_IGNORE);
  Future<Ints> all = comm.start().allgatherv(Ints{rank});
  if (rank < last) MPI_Send(nullptr, 0, MPI_INT, rank + 1, 0, comm);
  int count = 1;
  MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, comm);
  EXPECT_EQ(count, ranks);
  EXPECT_EQ(all.wait(), run_of(0, ranks));
}

TEST_F(Typed, ADroppedRequestFinishesAndIsFreed) {
  const auto witness = std::make_shared<int>();
  Future<int> total = comm.start().allreduce(rank + 1, [witness](int a, int b) { return a + b; });
  if (rank != 0) {
    EXPECT_EQ(total.wait(), triangle);
  }
  total = {};
  comm.start().barrier().wait();
  EXPECT_EQ(witness.use_count(), 1);
}

TEST_F(Typed, CommunicatorsSplitAndCompare) {
  comm.set_checks(false);
  const Communicator copy = comm.duplicate();
  EXPECT_FALSE(copy.checks());
  EXPECT_EQ(comm.compare(MPI_COMM_WORLD), Likeness::identical);
  EXPECT_EQ(comm.compare(copy), Likeness::congruent);
  EXPECT_EQ(comm.compare(comm.split_by_node()), Likeness::congruent);
  const Communicator reversed = comm.split(0, -rank);
  EXPECT_EQ(reversed.rank(), last - rank);
  EXPECT_EQ(comm.compare(reversed), ranks > 1 ? Likeness::similar : Likeness::congruent);
  const Communicator odd = comm.split(rank % 2 == 1 ? 5 : -1);
  EXPECT_EQ(comm.compare(odd), Likeness::unequal);
  EXPECT_EQ(odd.empty(), rank % 2 == 0);
  if (odd.empty()) {
    EXPECT_THROW(odd.barrier(), Error);
  } else {
    EXPECT_EQ(odd.allreduce(1, sum), ranks / 2);
  }
}

TEST_F(Typed, CommunicatorsAreFreed) {
  int freed = 0;
  int key = 0;
  const auto count = [](MPI_Comm, int, void* counter, void*) { return ++*static_cast<int*>(counter) * 0; };
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, count, &key, nullptr);
  Communicator copy = comm.duplicate();
  MPI_Comm_set_attr(copy, key, &freed);
  Communicator::wrap(copy).barrier();
  EXPECT_EQ(freed, 0);
  copy = {};
  EXPECT_EQ(freed, 1);
  MPI_Comm_free_keyval(&key);
}

TEST_F(Typed, AGuardLeavesTheApplicationsMpiAlone) {
  int level = 0;
  MPI_Query_thread(&level);
  {
    const MpiGuard guard(ThreadLevel::multiple);
    EXPECT_FALSE(guard.started_mpi());
    EXPECT_EQ(guard.thread_level() == ThreadLevel::funneled, level == MPI_THREAD_FUNNELED);
  }
  EXPECT_EQ(comm.allreduce(1, sum), ranks);
}

}  // namespace
}  // namespace repencil::test
