// What is particular to each MPI transport, and compression. The MPI suite checks their results at large.
#include <cmath>
#include <numeric>

#include "spy.hpp"
#include "transport/handles.hpp"

namespace repencil::test {
namespace {

using enum Kind;

const Shape shape{18, 16, 20};

Layout bricks() { return Layout::split(MPI_COMM_WORLD, shape, grid_over(3, 3), {.ghosts = {1, 1, 2}}); }
Layout turned() { return slabs(shape, 2, {.order = {2, 1, 0}}); }

void check_every_job(const Options& options) {
  check_fft({.shape = shape, .transform = {.kinds = {rfft}, .grid = grid_over(2, 3)}, .options = options});
  check_fft({.shape = shape,
             .transform = {.kinds = {dct2}, .spectrum = turned(), .fields = 2},
             .field = bricks(),
             .options = options});
  check_fft({.shape = shape,
             .transform = {.kinds = {fft}, .spectrum = bricks()},
             .field = turned(),
             .options = options});
  check_redistribution({real64, bricks(), turned(), 3}, options);
  check_halo({real64, bricks(), {{true}}}, options);
}

TEST(Ways, EachExchangeAndDirectionMayHaveItsOwn) {
  for (const char* choice :
       {"forward=datatype:receive backward=datatype:send", "forward=datatype backward=datatype:receive",
        "forward=alltoall/3,rma/2,datatype:send backward=rma,p2p/5,alltoall tile=4096",
        "forward=shared+datatype:receive,shared+rma backward=shared+alltoall,datatype:send"}) {
    SCOPED_TRACE(choice);
    check_every_job(with({{"choice", choice}, {"ranks_per_node", "2"}}));
  }
}

TEST(Ways, CountsPastTheLimitOfAnIntAreCutUp) {
  const std::int64_t limit = std::exchange(core::most_count, 13);
  for (const char* transport : {"alltoall", "datatype"}) check_every_job(with({{"transport", transport}}));
  core::most_count = 1000;
  for (const char* transport : {"p2p", "rma"}) check_every_job(with({{"transport", transport}}));
  core::most_count = limit;
}

TEST(Ways, DisjointGroupsMayMakeWindowsAtTheSameTime) {
  const Communicator half = Communicator::world().split(world_rank() % 2);
  const FftCase test{{6, 5, 4}};
  const Batch values = random_batch(test.shape, true);
  const Batch spectra = reference_forward(values, test.transform);
  for (int plans = 0; plans < 44; ++plans) {
    MPI_Barrier(MPI_COMM_WORLD);
    Plan plan(
        half, test.problem(),
        plans < 40 ? with({{"transport", "rma"}}) : with({{"effort", "measure"}, {"tune_iterations", "1"}}));
    Mirror in(plan.input_layout(), complex128);
    const Mirror out(plan.output_layout(), complex128);
    in.set(values);
    forward(plan, in, out);
    out.expect_near(spectra);
    plan.close();
  }
}

TEST(Ways, SenselessOnesAreRefused) {
  const auto refused = [](const Options& options, std::initializer_list<std::string> words) {
    expect_error([&] { FftCase{.shape = shape, .options = options}.plan(); }, words);
  };
  refused(with({{"choice", "forward=shared"}}), {"shared+p2p"});
  refused(with({{"choice", "forward=rma+p2p"}}), {"rma", "plus"});
  refused(with({{"choice", "forward=p2p:send"}}), {"datatype", "side"});
  refused(with({{"choice", "forward=datatype/4"}}), {"datatype", "chunks"});
  refused(with({{"transport", "datatype"}, {"compression", "float"}}), {"datatype", "compression float"});
  refused(with({{"compression", "gzip"}}), {"gzip", "zfp-rate"});
  refused(with({{"compression", "float:3"}}), {"no number"});
  refused(with({{"engine", "abacus"}}), {"abacus", "builtin"});
}

class Exchanging : public testing::Test {
 protected:
  void SetUp() override {
    if (world_size() == 1) GTEST_SKIP() << "one rank sends nothing";
    spy = {};
  }
};

TEST_F(Exchanging, RequestsAndCollectivesPersist) {
  for (const char* transport : {"p2p", "alltoall", "datatype"}) {
    spy = {};
    check_fft({.shape = shape, .options = with({{"transport", transport}})});
    EXPECT_GT(spy.starts, 0) << transport;
  }
}

TEST_F(Exchanging, PencilsMeetOnlyTheirRowsAndEqualPartsUseThePlainCall) {
  if (world_size() != 4) GTEST_SKIP() << "this runs on four ranks";
  const Options options = with({{"transport", "alltoall"}, {"choice", "pencils"}, {"tune_grid", "on"}});
  check_fft({.shape = {2, 6, 8}, .transform = {.kinds = {fft}, .grid = {2, 2, 1}}, .options = options});
  EXPECT_EQ(spy.widest_team, 2);
  EXPECT_EQ(spy.equal_calls, 0);
  check_fft({.shape = {8, 12, 5}, .options = with({{"transport", "alltoall"}})});
  EXPECT_EQ(spy.widest_team, 4);
  EXPECT_GT(spy.equal_calls, 0);
}

bool lies_in(const Mirror& array, const void* address) {
  const auto* const first = static_cast<const std::byte*>(array.data());
  return address >= first && address < first + array.download().size();
}

TEST_F(Exchanging, DatatypesReachIntoTheCallersArraysUnlessTheCallCouldBeDropped) {
  const Batch values = random_batch(shape, false);
  Plan plan(MPI_COMM_WORLD, RedistributionProblem{real64, slabs(shape, 0), turned()},
            with({{"transport", "datatype"}}));
  // An even rank waits, and an odd one polls.
  Mirror in(plan.input_layout(), real64);
  const Mirror out(plan.output_layout(), real64);
  in.set(values);
  Request request = plan.start(Direction::forward, in, out);
  const bool waits = world_rank() % 2 == 0;
  if (waits) request.wait();
  while (!request.test()) {
  }
  out.expect_exactly(values);
  EXPECT_EQ(lies_in(in, spy.read), waits);
  EXPECT_EQ(lies_in(out, spy.written), waits);

  Plan halo(MPI_COMM_WORLD, HaloProblem{real64, bricks(), {{true}}}, with({{"transport", "datatype"}}));
  const Mirror array(bricks(), real64);
  forward(halo, array, array);
  EXPECT_TRUE(lies_in(array, spy.read) && lies_in(array, spy.written));
}

TEST_F(Exchanging, DatatypesFollowABatchWhoseArraysMove) {
  const RedistributionProblem problem{complex128, bricks(), turned(), 3};
  Plan plan(MPI_COMM_WORLD, problem, with({{"transport", "datatype"}}));
  for (const std::size_t spare : {0, 4096, 64}) {
    check_redistribution(plan, problem, [&](std::size_t bytes) { return backend().allocate(bytes + spare); });
  }
}

class Compression : public Exchanging {
 protected:
  static void require_zfp() {
    if (!system_info().compressions.back().found) GTEST_SKIP() << "this build lacks ZFP";
  }

  static std::optional<Value> smooth(int /*field*/, const Index& i) {
    return std::polar(1.0, 0.01 * static_cast<double>(i[0] + 2 * i[1] + 3 * i[2]));
  }

  /// Moves smooth values, expects them within `tolerance`, and gives the bytes that were meant to be sent.
  static std::int64_t move(const char* transport, const char* compression, double tolerance,
                           Element element = complex128) {
    SCOPED_TRACE(std::string(transport) + ' ' + compression);
    const Shape cube{32, 32, 32};
    spy = {};
    Plan plan(MPI_COMM_WORLD,
              RedistributionProblem{element, slabs(cube, 0), slabs(cube, 2, {.order = {2, 1, 0}})},
              with({{"transport", transport}, {"compression", compression}, {"chunks", "2"}}));
    Mirror in(plan.input_layout(), element);
    Mirror out(plan.output_layout(), element);
    in.set(smooth);
    forward(plan, in, out);
    out.expect(smooth, tolerance);
    in.set([](int, const Index&) { return 0; });
    backward(plan, out, in);
    in.expect(smooth, 2 * tolerance);
    return spy.bytes_to_send;
  }
};

TEST_F(Compression, FloatsHalveTheMessagesOfDoublesAndLeaveOthersExact) {
  EXPECT_EQ(2 * move("p2p", "float", 1e-7), move("p2p", "none", 0));
  for (const char* transport : {"alltoall", "rma"}) move(transport, "float", 1e-7);
  move("p2p", "float", 0, Element::of<float>());
  check_halo({Element::of<std::int64_t>(), bricks(), {{true}}},
             with({{"transport", "p2p"}, {"compression", "float"}}));
}

TEST_F(Compression, ZfpKeepsItsPromisesInFewerBytes) {
  if (require_zfp(); IsSkipped()) return;
  const std::int64_t plain = move("p2p", "none", 0);
  EXPECT_LT(move("p2p", "zfp", 0), plain);
  EXPECT_LT(move("p2p", "zfp-accuracy:1e-6", 1.5e-6), plain / 4);
  EXPECT_NEAR(move("p2p", " ZFP-Rate:16 ", 1e-6), plain / 4.0, plain / 50.0);
  move("alltoall", "zfp-rate:16", 1e-6);
  move("rma", "zfp-accuracy:1e-3", 1.5e-3, Element::of<float>());
  const std::int64_t limit = std::exchange(core::most_count, 1000);
  for (const char* transport : {"p2p", "rma"})
    check_every_job(with({{"transport", transport}, {"compression", "zfp"}}));
  core::most_count = limit;
  expect_error([] { move("alltoall", "zfp", 0); }, {"alltoall", "p2p and rma"});
  expect_error([] { move("p2p", "zfp-rate", 0); }, {"zfp-rate:16"});
  expect_error([] { move("p2p", "zfp-accuracy:-1", 0); }, {"positive"});
}

TEST_F(Compression, AnAccuracyHoldsBesideHugeNumbers) {
  if (require_zfp(); IsSkipped()) return;
  Batch values = random_batch(shape, false);
  values[0].each([](const Index& i, Value& value) {
    if ((i[0] * 7 + i[1] * 3 + i[2]) % 97 == 0) value *= 1e12;
  });
  for (const Element element : {real64, Element::of<float>()}) {
    for (const char* transport : {"p2p", "rma"}) {
      Plan plan(MPI_COMM_WORLD, RedistributionProblem{element, slabs(shape, 0), turned()},
                with({{"transport", transport}, {"compression", "zfp-accuracy:1e-9"}}));
      Mirror in(plan.input_layout(), element);
      const Mirror out(plan.output_layout(), element);
      in.set(values);
      forward(plan, in, out);
      out.expect([&](int /*field*/, const Index& cell) { return values[0][cell]; }, 1e-9);
    }
  }
}

TEST_F(Compression, InfinityNeverArrivesAsAFiniteNumber) {
  if (require_zfp(); IsSkipped()) return;
  for (const char* compression : {"zfp", "zfp-rate:20", "zfp-accuracy:1e-6", "float"}) {
    Redistribution<double> plan(MPI_COMM_WORLD, slabs(shape, 0), turned(),
                                with({{"transport", "p2p"}, {"compression", compression}}));
    Array<double> in(slabs(shape, 0));
    Array<double> out(turned());
    const auto is_infinite = [](const Index& i) { return (i[0] + i[1] + i[2]) % 7 == 0; };
    in.each([&](const Index& i, double& value) { value = is_infinite(i) ? INFINITY : 1; });
    plan.forward(in, out);
    int wrong = 0;
    out.each([&](const Index& i, double& value) {
      wrong += std::isfinite(value) && (is_infinite(i) || value != 1);
    });
    EXPECT_EQ(wrong, 0) << compression;
  }
}

TEST(Huge, AMessageOfMoreThanTwoGiBArrives) {
  const Shape line{(std::int64_t{1} << 28) + 12345};
  const auto owned_by = [&](int rank) {
    return Layout(line, Box::whole(world_rank() == rank ? line : Shape{0}));
  };
  std::vector<double> values(line[0]);
  for (const char* transport : {"shared", "p2p", "alltoall", "datatype", "rma"}) {
    std::iota(values.begin(), values.end(), world_rank() == 0 ? 0.0 : 0.5);
    Redistribution<double> plan(MPI_COMM_WORLD, owned_by(0), owned_by(1),
                                with({{"transport", transport}, {"chunks", "1"}}));
    plan.forward(values.data(), values.data());
    plan.close();
    std::int64_t wrong = 0;
    for (std::int64_t i = 0; i < line[0]; ++i) wrong += values[i] != static_cast<double>(i);
    EXPECT_EQ(wrong, 0) << transport;
  }
}

}  // namespace
}  // namespace repencil::test
