#include <repencil/whole_array.hpp>

#include "collective/ways.hpp"

namespace repencil::test {
namespace {

TEST(WholeArray, GoesBetweenOneRankAndAnyLayout) {
  const int ranks = world_size();
  const int root = ranks / 2;
  const bool is_root = world_rank() == root;
  // With seven ranks, the second layout leaves some of them empty.
  for (const Layout& layout :
       {Layout::split(MPI_COMM_WORLD, {23}, {ranks}),
        Layout::split(MPI_COMM_WORLD, {3, 5, 2, 4}, {1, ranks, 1, 1},
                      {.ghosts = {1, 2, 0, 1}, .order = {3, 0, 2, 1}, .padding = {0, 1, 2, 0}})}) {
    const int cells = static_cast<int>(layout.shape().product());
    const Layout c_order(layout.shape(), Box::whole(layout.shape()));
    Array<int> expected(layout);
    expected.each([&](const Index& cell, int& value) { value = static_cast<int>(c_order.offset(cell)) + 1; });

    Array<int> part(layout);
    scatter_array(MPI_COMM_WORLD, run_of(1, is_root ? cells : 0), part, root);
    EXPECT_EQ(Ints(part.data(), part.data() + part.size()),
              Ints(expected.data(), expected.data() + part.size()));

    const Array<int> whole = gather_array(MPI_COMM_WORLD, expected, root);
    EXPECT_EQ(Ints(whole.data(), whole.data() + whole.size()), run_of(1, is_root ? cells : 0));
    Ints own(cells, -1);
    gather_array(MPI_COMM_WORLD, layout, expected.data(), own.data(), root);
    EXPECT_EQ(own, is_root ? run_of(1, cells) : Ints(cells, -1));
  }
}

TEST(WholeArray, FaultsAreTheSameOnAllRanks) {
  const int ranks = world_size();
  const Layout layout = Layout::split(MPI_COMM_WORLD, {8, 2}, {ranks, 1});
  Ints part(layout.size());
  expect_error([&] { scatter_array(MPI_COMM_WORLD, Ints(16), layout, part, ranks); }, {"the root is"});
  expect_error([&] { scatter_array(MPI_COMM_WORLD, Ints(17), layout, part, 0); },
               {"has 17 elements, but shape 8x2"});
  expect_error([&] { gather_array(MPI_COMM_WORLD, layout, Ints(1), Ints(16), 0); }, {"holds 1 elements"});
  if (ranks == 1) return;
  expect_error([&] { gather_array(MPI_COMM_WORLD, layout, part, Ints(16), world_rank()); },
               {"but 0 on rank 0"});
}

}  // namespace
}  // namespace repencil::test
