// What the planner promises for large jobs. TEST_CASES sets how many are drawn.
#include <gtest/gtest.h>

#include <cstdlib>
#include <random>

#include "base/options.hpp"
#include "base/text.hpp"
#include "geometry/grid.hpp"
#include "plan/build.hpp"
#include "run/devices.hpp"
#include "run/report.hpp"
#include "transport/arena.hpp"
#include "transport/registry.hpp"

namespace repencil::test {
namespace {

using namespace core;

constexpr double mebibyte = 1 << 20;

struct Cube {
  std::int64_t side;
  bool real = true;
  bool single = false;

  FftProblem problem() const {
    const Element complex = single ? Element::of<std::complex<float>>() : Element::of<std::complex<double>>();
    return {real ? Element{complex.bytes / 2, complex.scalar} : complex, complex, Shape{side, side, side}};
  }

  Schedule plan(const NodeMap& nodes, const std::string& choice = "") const {
    Job job = make_job(problem());
    job.set_nodes(nodes);
    return build(job, read_choice(choice, estimated_choice(with_variables({}))), 0);
  }

  double local_bytes(const Schedule& schedule) const {
    return static_cast<double>(std::max(schedule.input.size() * problem().field_element.bytes,
                                        schedule.output.size() * problem().spectrum_element.bytes));
  }
};

NodeMap round_robin(int ranks, int nodes) {
  std::vector<int> labels(ranks);
  for (int rank = 0; rank < ranks; ++rank) labels[rank] = rank % nodes;
  return NodeMap(labels);
}

void expect_promises(const Cube& cube, const NodeMap& nodes) {
  const Schedule schedule = cube.plan(nodes);
  SCOPED_TRACE(fmt::format("{}^3, {}, {}, on {} ranks, {} on the first of {} nodes: {}", cube.side,
                           cube.real ? "real" : "complex", cube.single ? "single" : "double", nodes.ranks(),
                           nodes.size(0), nodes.count(), schedule.reason));
  const NodeTraffic traffic = node_traffic_of(schedule);
  const double local = cube.local_bytes(schedule);
  const double planes = static_cast<double>(cube.side) * nodes.size(nodes.count() - 1) / nodes.ranks();
  const bool even = cube.side % nodes.count() == 0 && nodes.size(nodes.count() - 1) == nodes.largest();
  if (even || planes >= 8) {
    EXPECT_LE(traffic.bytes, local * nodes.size(0));
  }

  if (traffic.bytes < traffic.messages * (64 << 10)) {
    for (const int number : schedule.program(Operation::forward).exchanges) {
      const Exchange& exchange = schedule.exchanges[number];
      for (const Message* message : served_by("p2p", exchange.sends)) {
        if (message->bytes() >= 64 << 10) continue;
        EXPECT_TRUE(exchange.config.chunks == 1 && message->lanes.size() == (nodes.largest() == 1 ? 0 : 1));
        break;
      }
    }
  }
  for (const Partition& partition : schedule.partitions) {
    if (cube.side * cube.side < std::int64_t{64} * nodes.ranks()) break;
    EXPECT_LE(partition.imbalance(), 1.25);
    EXPECT_FALSE(partition.balance().idle);
  }
  EXPECT_LE(buffer_bytes(schedule), 2.3 * local + 4 * mebibyte) << buffer_bytes(schedule) / local;
}

TEST(Routes, LargeJobsCrossOnceInLargeMessagesAndStayBalancedAndLean) {
  const char* const cases = std::getenv("TEST_CASES");
  std::mt19937 random;
  const auto pick = [&](const std::vector<int>& values) { return values[random() % values.size()]; };
  const auto between = [&](int least, int most) {  // Evenly on a logarithmic scale.
    return static_cast<int>(least * std::pow(most / least, static_cast<double>(random() % 1000) / 999));
  };
  for (int i = 0; i < (cases != nullptr ? std::stoi(cases) : 150); ++i) {
    const int side = random() % 4 == 0 ? between(512, 8192)
                                       : pick({512, 768, 1000, 1024, 1536, 2048, 3072, 4096, 6144, 8192});
    const int size = pick({1, 2, 4, 7, 8, 24, 36, 48, 56, 64, 96, 112, 128, 192, 256, 1 << 17});
    const int any = between(128, 1 << 17);
    const int ranks = pick(
        {any, static_cast<int>(std::bit_floor<unsigned>(any)), std::min<int>(round_up(any, size), 1 << 17)});
    expect_promises({side, random() % 2 == 0, random() % 4 == 0}, {ranks, size});
  }
}

TEST(Routes, ThatHoldsForNodesInTurnAndOfUnequalSizes) {
  expect_promises({2048}, round_robin(8192, 64));
  expect_promises({1024}, round_robin(1024, 8));
  expect_promises({1024, false}, round_robin(1000, 12));
  std::vector<int> labels;
  for (int node = 0; node < 40; ++node) labels.insert(labels.end(), node % 3 == 0 ? 128 : 48, node);
  expect_promises({2048}, NodeMap(labels));
}

TEST(Routes, BoxesAndOwnersAgree) {
  for (const NodeMap& nodes : {NodeMap(131, 24), round_robin(200, 7), NodeMap(300, 2)}) {
    for (const char* choice : {"grid=nodes", "pencils", ""}) {
      for (const Partition& partition : Cube{30}.plan(nodes, choice).partitions) {
        const Box region{{3, 5, 7}, {11, 29, 9}};
        std::vector<int> owners;
        std::int64_t cells = 0;
        std::int64_t largest = 0;
        bool idle = false;
        for (int rank = 0; rank < nodes.ranks(); ++rank) {
          const Box box = partition.box(rank);
          if (overlap(box, region)) owners.push_back(rank);
          cells += box.size();
          largest = std::max(largest, box.size());
          idle = idle || box.empty();
        }
        EXPECT_EQ(partition.owners(region), owners);
        EXPECT_EQ(cells, partition.shape().product());
        EXPECT_EQ(partition.largest(), largest);
        EXPECT_EQ(partition.balance().idle, idle);
      }
    }
  }
}

TEST(Routes, SlabsOnOneNodeTakeTwoStagesAndOneArrayForAnyPlane) {
  for (const Cube& cube : {Cube{768, false}, Cube{2048}, Cube{8192, false}}) {
    const Schedule schedule = cube.plan({128, 128});
    EXPECT_EQ(schedule.partitions.size(), 2U);
    EXPECT_LE(buffer_bytes(schedule), 1.1 * cube.local_bytes(schedule));
  }
}

TEST(Routes, ComplexSlabsFitIntoAQuarterWithAnyNumberOfPlanes) {
  for (const auto& [ranks, per_node] : {std::pair{2, 2}, {128, 32}, {256, 256}, {512, 128}, {1024, 1024}}) {
    const std::int64_t quarter = (std::int64_t{4} << 30) / ranks;
    // The scratch of a strip follows the caches, and matters beside so small an array.
    EXPECT_NO_THROW(detail::preview_summary(
        Cube{1024, false}.problem(), ranks,
        {.ranks_per_node = per_node, .workspace = quarter + (ranks > 256 ? 4 << 20 : 0)}))
        << ranks;
  }
}

TEST(Routes, LayoutsDependOnNeitherPrecisionNorBatch) {
  for (const int per_node : {1, 8, 128}) {
    FftProblem other = Cube{512, false, true}.problem();
    other.transform.fields = 3;
    const Preview usual = preview(Cube{512, false}.problem(), 4096, {.ranks_per_node = per_node});
    EXPECT_TRUE(preview(other, 4096, {.ranks_per_node = per_node}).decompositions == usual.decompositions);
  }
}

TEST(Routes, ASoundGridKeepsTheField) {
  EXPECT_EQ(Cube{1024}.plan({1024, 128}).input.box(), block_of({1024, 1024, 1024}, {1024, 1, 1}, 0));
  EXPECT_EQ(Cube{2048}.plan({8192, 128}).input.box(), block_of({2048, 2048, 2048}, {64, 128, 1}, 0));
  EXPECT_TRUE(Cube{2048}.plan({32768, 128}).choice.by_nodes) << "its nodes hold halves of planes";
}

// These boxes are those of release 0.1.
TEST(Routes, AGridMeansTheLayoutsThatItAlwaysHas) {
  const Schedule pinned = Cube{2048}.plan({32768, 128}, "grid=128x256x1");
  EXPECT_EQ(pinned.input.box(), Box::whole({16, 8, 2048}));
  EXPECT_EQ(pinned.output.box(), Box::whole({2048, 1, 65}));
  EXPECT_NO_THROW(detail::preview_summary(Cube{2048}.problem(), 32768,
                                          {.ranks_per_node = 128, .choice = "grid=128x256x1"}));

  FftProblem with_idle_ranks = Cube{3}.problem();
  with_idle_ranks.field = Shape{2, 3, 3};
  with_idle_ranks.transform = {.kinds = {Kind::fft, Kind::rfft, Kind::fft}, .grid = {4, 7, 3}};
  EXPECT_EQ(preview(with_idle_ranks, 84).decompositions.back()[21], (Box{{0, 0, 2}, {2, 1, 3}}));
}

TEST(Routes, APrintedChoiceGivesTheSamePlan) {
  for (const NodeMap& nodes :
       {NodeMap(768, 128), NodeMap(32768, 128), NodeMap(4099, 96), round_robin(8192, 64)}) {
    const Schedule first = Cube{2048}.plan(nodes);
    const Schedule again = Cube{2048}.plan(nodes, to_text(first.choice));
    EXPECT_EQ(to_text(again.choice), to_text(first.choice));
    EXPECT_TRUE(std::ranges::equal(again.partitions, first.partitions, std::mem_fn(&Partition::matches)));
  }
}

FftProblem complex_problem(const Shape& shape, const std::vector<Kind>& kinds) {
  const Element element = Element::of<std::complex<double>>();
  return {element, element, shape, {.kinds = kinds}};
}

TEST(Routes, AChoiceThatKeepsTheLinesOfABatchWholeCanBePinned) {
  const FftProblem problem = complex_problem({2, 8192}, {Kind::none, Kind::fft});
  EXPECT_EQ(preview(problem, 4).report.stages.size(), 4U);
  EXPECT_EQ(preview(problem, 4, {.choice = "grid=4x1"}).report.stages.size(), 1U);
}

TEST(Routes, ManyLongLinesAreSplitWithoutABufferForTheArray) {
  const FftProblem problem = complex_problem({64, 1 << 20}, {Kind::none, Kind::fft});
  const Report report = preview(problem, 2, {.choice = "tile=6291456", .workspace = 200 << 20}).report;
  EXPECT_EQ(report.stages.size(), 1U);
  EXPECT_NE(report.route.find("axis 1 is split"), std::string::npos) << report.route;
}

TEST(Routes, ALeanPlanOfSeveralAxesIsNotSplitAndSoKeepsItsOperators) {
  const FftProblem problem = complex_problem({32768, 64}, {Kind::fft});
  EXPECT_NE(preview(problem, 2).report.route.find("is split"), std::string::npos);
  EXPECT_EQ(preview(problem, 2, {.choice = "rounds=1"}).report.route.find("is split"), std::string::npos);
}

}  // namespace
}  // namespace repencil::test
