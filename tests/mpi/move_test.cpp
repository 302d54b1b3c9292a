// Redistributions and halos put every element in its place, bit for bit.
#include "mpi/support/checks.hpp"

namespace repencil::test {
namespace {

TEST(Redistribution, SlabsTurnIntoEveryOtherSlabAndOrder) {
  const Shape shape{11, 9, 10};
  for (int axis = 0; axis < 3; ++axis) {
    Index order{0, 1, 2};
    do {
      check_redistribution({complex128, slabs(shape, 0), slabs(shape, axis, {.order = order})});
    } while (std::next_permutation(order.begin(), order.end()));
  }
}

TEST(Redistribution, ElementsOfAnySizeMove) {
  const Shape shape{35, 3, 41};
  for (const std::int64_t bytes : {1, 2, 3, 4, 8, 12, 16, 24, 100}) {
    check_redistribution({{bytes}, slabs(shape, 0), slabs(shape, 2, {.order = {2, 1, 0}})});
  }
}

TEST(Redistribution, GathersToOneRankAndScattersBack) {
  const Shape shape{6, 7, 8};
  const Layout root(shape, world_rank() == 0 ? Box::whole(shape) : Box{});
  check_redistribution({real64, Layout::split(MPI_COMM_WORLD, shape, grid_over(3, 3)), root});
}

TEST(Redistribution, TakesTheGridOfACartesianCommunicator) {
  const Index grid = grid_over(2, 2);
  const int extents[] = {static_cast<int>(grid[0]), static_cast<int>(grid[1])};
  const int periods[] = {0, 0};
  MPI_Comm cartesian = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, 2, extents, periods, 0, &cartesian);
  const Shape shape{9, 8, 5};
  const Layout pencils = Layout::cartesian(cartesian, shape);
  MPI_Comm_free(&cartesian);
  EXPECT_TRUE(pencils == Layout::split(MPI_COMM_WORLD, shape, grid_over(2, 3)));
  check_redistribution({real64, pencils, slabs(shape, 2)});
}

TEST(Redistribution, RanksMaySplitWithDifferentOrders) {
  for (const Shape& shape : {Shape{12, 12, 12}, Shape{4, 30, 9}, Shape{7, 7}}) {
    Index reversed;
    while (reversed.size() < shape.size()) reversed.push_back(shape.size() - 1 - reversed.size());
    const Layout own =
        Layout::split(MPI_COMM_WORLD, shape, {}, {.order = world_rank() == 1 ? reversed : Index{}});
    EXPECT_TRUE(own.box() == Layout::split(MPI_COMM_WORLD, shape).box());
    check_redistribution({real64, own, slabs(shape, 1)});
  }
}

TEST(Redistribution, ExplicitStridesLeaveTheGapsAlone) {
  const Shape shape{7, 6};
  check_redistribution(
      {real64, slabs(shape, 0, {.strides = {20, 3}}), slabs(shape, 1, {.strides = {2, 17}})});
}

TEST(Redistribution, InPlaceIsRight) {
  const Shape shape{20, 18, 22};
  const Layout from = slabs(shape, 0);
  const Layout to = slabs(shape, 2, {.order = {2, 0, 1}});
  Options small_tiles = options();
  small_tiles.tile_bytes = 1 << 12;
  Plan plan(MPI_COMM_WORLD, RedistributionProblem{real64, from, to}, small_tiles);
  const Batch values = random_batch(shape, false);
  Mirror array(from, real64, 1, to.size() * sizeof(double));
  array.set(values);
  forward(plan, array, array);
  array.as(to, real64).expect_exactly(values);
  backward(plan, array, array);
  array.as(from, real64).expect_exactly(values);
}

TEST(Redistribution, RandomLayoutsAreRight) {
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Dice dice(seed);
    const int axes = dice.roll(1, max_axes);
    const Shape shape = dice.shape(axes, axes > 4 ? 3 : 10);
    const Index ghosts = Index::filled(axes, axes > 4 ? 0 : dice.roll(0, 2));
    check_redistribution(
        {{1 << dice.roll(0, 4)}, dice.layout(shape, ghosts), dice.layout(shape, ghosts), dice.roll(1, 3)});
  }
}

TEST(Halo, EveryBoundaryIsServedWithAndWithoutCorners) {
  const Layout bricks = Layout::split(MPI_COMM_WORLD, {9, 8, 7}, grid_over(3, 3), {.ghosts = {1, 2, 1}});
  for (const std::vector<bool>& periodic :
       {std::vector<bool>{}, {true}, {true, false, true}, {false, true, false}}) {
    for (const bool corners : {true, false}) check_halo({real64, bricks, {periodic, corners}});
  }
}

TEST(Halo, GhostsMayBeWiderThanTheNeighbourAndTheArray) {
  for (const bool periodic : {true, false}) {
    check_halo({real64, slabs({8, 3}, 0, {.ghosts = {3, 0}}), {{periodic}}});
    check_halo({real64, slabs({3, 2}, 0, {.ghosts = {7, 5}}), {{periodic}}});
  }
  check_halo({real64, slabs({1, 1, 1, 1}, 0, {.ghosts = {3, 3, 3, 3}}), {{true}}});
  check_halo({complex128, slabs({5, 2, 3}, 0, {.ghosts = {2, 9, 4}}), {{true, true, false}, true, 2}});
}

TEST(Halo, EveryNumberTypeAddsAndAnyTypeFills) {
  const Layout layout = slabs({9, 6}, 0, {.ghosts = {2, 1}});
  for (const Element element :
       {Element::of<float>(), Element::of<std::complex<float>>(), complex128, Element::of<std::int8_t>(),
        Element::of<std::uint16_t>(), Element::of<std::int32_t>(), Element::of<std::int64_t>(), Element{3}}) {
    check_halo({element, layout, {{true}}});
  }
}

TEST(Halo, RandomLayoutsAreRight) {
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Dice dice(seed);
    const Shape shape = dice.shape(dice.roll(1, 4), 7);
    Boundary boundary{.corners = dice.flip(), .fields = dice.roll(1, 2)};
    Index ghosts;
    while (ghosts.size() < shape.size()) {
      ghosts.push_back(dice.roll(0, shape.size() < 4 ? 3 : 1));
      boundary.periodic.push_back(dice.flip());
    }
    check_halo({real64, dice.layout(shape, ghosts), boundary});
  }
}

}  // namespace
}  // namespace repencil::test
