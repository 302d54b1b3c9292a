// What may run side by side on GPUs is not made to take turns. The streams' logs show that without a clock.
#include <set>

#include "gpu/support.hpp"
#include "stand_in/setting.hpp"

namespace {

std::set<MPI_Request> persistent_sends;
std::function<void()> on_send;
int votes = 0;

}  // namespace

extern "C" int MPI_Send_init(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                             MPI_Request* request) {
  const int status = PMPI_Send_init(data, count, type, peer, tag, comm, request);
  if (on_send) persistent_sends.insert(*request);
  return status;
}

extern "C" int MPI_Start(MPI_Request* request) {
  if (on_send && persistent_sends.contains(*request)) on_send();
  return PMPI_Start(request);
}

extern "C" int MPI_Iallreduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op,
                              MPI_Comm comm, MPI_Request* request) {
  ++votes;
  return PMPI_Iallreduce(in, out, count, type, op, comm, request);
}

namespace repencil::test {
namespace {

using Overlap = OnGpu;
using stand_in::Setting;
using stand_in::Settings;

TEST_F(Overlap, AStageNeverWaitsForTheSameStageOfAPeer) {
  const Setting slow(&Settings::host_delay, 3000);
  for (const int split : {1, 2}) {
    // Every rank launches the same kernels, so their counts tell the stages apart.
    FftCase test{{12, 12, 12}, {.kinds = {Kind::fft}, .grid = grid_over(split, 3)}};
    test.options = with({{"transport", "ipc"}, {"engine", "fused"}, {"check", "off"}});
    Plan plan = test.plan();
    const Mirror field(plan.input_layout(), complex128);
    const Mirror spectrum(plan.output_layout(), complex128);
    stand_in::start_log(stream());
    for (int turn = 0; turn < 50; ++turn) {
      forward(plan, field, spectrum);
      backward(plan, spectrum, field);
    }
    const auto waits = stand_in::log_of(stream()).waits;
    EXPECT_GE(waits.size(), 100);
    EXPECT_EQ(std::ranges::count_if(waits, [](auto wait) { return wait.their_kernels != wait.own_kernels; }),
              0);
    plan.close();
  }
}

TEST_F(Overlap, ApplyVotesOnlyAtItsStartAndOnlyIfItChecks) {
  for (const bool check : {true, false}) {
    FftCase test{{8, 8, 4}};
    test.options.transport = "p2p";  // With shared memory, votes would not go through MPI.
    test.options.check = check;
    Plan plan = test.plan();
    const Mirror field(plan.input_layout(), complex128);
    votes = 0;
    plan.apply(field, field, {.form = Operator::Form::expression, .expression = "value *= 2"});
    EXPECT_EQ(votes, check ? 1 : 0);
  }
}

TEST_F(Overlap, EachChunkIsSentBeforeTheNextHasRun) {
  const Setting lazy(&Settings::lazy, 1);
  constexpr int chunks = 4;
  std::set<std::int64_t> run_at_sends;
  on_send = [&] { run_at_sends.insert(stand_in::log_of(stream()).kernels_run); };
  const Shape shape{chunks * world_size(), world_size(), 5};
  const RedistributionProblem problem{real64, slabs(shape, 0), slabs(shape, 1)};
  Plan plan(MPI_COMM_WORLD, problem, with({{"transport", "p2p"}, {"chunks", std::to_string(chunks)}}));
  const Mirror from(problem.from, real64);
  const Mirror to(problem.to, real64);
  stand_in::start_log(stream());
  forward(plan, from, to);
  on_send = nullptr;
  EXPECT_EQ(run_at_sends, (std::set<std::int64_t>{1, 2, 3, 4}));
}

}  // namespace
}  // namespace repencil::test
