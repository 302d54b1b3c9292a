// Sums over axes on more ranks than a test can start.
#include <gtest/gtest.h>

#include <repencil/array.hpp>

#include "base/options.hpp"
#include "cluster.hpp"
#include "geometry/grid.hpp"
#include "plan/build.hpp"
#include "run/devices.hpp"

namespace repencil::test {
namespace {

/// From blocks on a grid, over the last axes, to blocks on another grid that the ranks take in turn.
std::vector<Problem> density_problems(const Shape& shape, const Index& grid, const Index& result_grid) {
  const Shape rest(std::span(shape.begin(), result_grid.size()));
  Index axes;
  for (int axis = rest.size(); axis < shape.size(); ++axis) axes.push_back(axis);
  std::vector<Problem> problems;
  problems.reserve(grid.product());
  for (int rank = 0; rank < grid.product(); ++rank) {
    const Box wanted = core::block_of(rest, result_grid, static_cast<int>(rank % result_grid.product()));
    problems.emplace_back(RedistributionProblem{Element::of<double>(),
                                                Layout(shape, core::block_of(shape, grid, rank)),
                                                Layout(rest, wanted), 1, axes});
  }
  return problems;
}

TEST(Sum, TeamsOfUnequalSizeAddAndSpreadInSeveralRounds) {
  for (const auto& [shape, grid, result_grid] :
       std::vector<std::tuple<Shape, Index, Index>>{{{5, 290}, {1, 290}, {1}},
                                                    {{90, 130, 37}, {2, 1, 37}, {1, 1}},
                                                    {{70, 60, 20}, {1, 3, 19}, {2, 1}}}) {
    const std::vector<Problem> problems = density_problems(shape, grid, result_grid);
    const std::int64_t terms = shape.back();
    const Layout whole(shape, Box::whole(shape));
    std::vector<Array<double>> in;
    std::vector<Array<double>> out;
    for (const Problem& problem : problems) {
      in.emplace_back(std::get<RedistributionProblem>(problem).from)
          .each([&](const Index& cell, double& value) { value = static_cast<double>(whole.offset(cell)); });
      out.emplace_back(std::get<RedistributionProblem>(problem).to);
    }
    std::vector<int> nodes(problems.size());
    for (int rank = 0; rank < std::ssize(nodes); ++rank) nodes[rank] = rank / 8 * 8;
    Cluster(problems, {}, "", nodes)
        .run(
            core::Operation::forward, core::Variant::separate, [&](int rank, int) { return in[rank].data(); },
            [&](int rank, int) { return out[rank].data(); });
    std::int64_t wrong = 0;
    for (const Array<double>& sums : out) {
      sums.each([&](Index cell, double value) {
        cell.push_back(0);
        const std::int64_t expected = terms * whole.offset(cell) + terms * (terms - 1) / 2;
        wrong += value == static_cast<double>(expected) ? 0 : 1;
      });
    }
    EXPECT_EQ(wrong, 0);
  }
}

TEST(Sum, NoneOf8192RanksMovesManyCopiesOfTheResult) {
  struct Case {
    Shape shape;
    Index grid, result_grid;
    std::int64_t copies, messages;  // The most that a rank may send, or receive.
  };
  for (const Case& test : {Case{{512, 512, 128, 128}, {1, 1, 64, 128}, {1, 1}, 3, 80},
                           Case{{512, 512, 128, 128}, {16, 16, 4, 8}, {1, 1}, 2, 80},
                           Case{{512, 512, 128, 128}, {64, 128, 1, 1}, {1, 1}, 2, 160},
                           Case{{16, 8192}, {1, 8192}, {1}, 50, 50}}) {
    const std::vector<Problem> problems = density_problems(test.shape, test.grid, test.result_grid);
    std::array<std::vector<std::int64_t>, 2> records;
    for (const Problem& problem : problems) {
      core::Placements::pack(std::get<RedistributionProblem>(problem).from, records[0]);
      core::Placements::pack(std::get<RedistributionProblem>(problem).to, records[1]);
    }
    for (const int rank : {0, 4111, 8191}) {
      core::Job job = core::make_job(problems[rank]);
      job.inputs = core::Placements(job.input_shape, records[0], records[0].size() / problems.size());
      job.outputs = core::Placements(job.output_shape, records[1], records[1].size() / problems.size());
      job.set_nodes({8192, 128});
      const core::Schedule schedule =
          core::build(job, core::estimated_choice(core::with_variables({})), rank);
      for (const auto side : {&core::Exchange::sends, &core::Exchange::receives}) {
        std::int64_t cells = 0;
        std::int64_t messages = 0;
        for (const core::Exchange& exchange : schedule.exchanges) {
          for (const core::Message& message : exchange.*side) {
            cells += message.peer == rank ? 0 : message.pieces[0].box.size();
            messages += message.peer == rank ? 0 : 1;
          }
        }
        EXPECT_LE(cells, test.copies * job.output_shape.product());
        EXPECT_LE(messages, test.messages);
      }
    }
  }
}

}  // namespace
}  // namespace repencil::test
