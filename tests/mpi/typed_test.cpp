// The typed classes take arrays in every form, on the host.
#include <numbers>

#include "mpi/support/checks.hpp"

namespace repencil::test {
namespace {

class Typed : public testing::Test {
 protected:
  void SetUp() override {
    if (!on_host()) GTEST_SKIP() << "these arrays are in host memory";
  }
};

TEST_F(Typed, TheForwardSignIsNegativeAndArraysOutliveTheirPlan) {
  Array<Value> spectrum;
  {
    Fft<double> fft(MPI_COMM_WORLD, {8, 6, 10}, {}, options());
    Array<double> field = fft.make_field();
    spectrum = fft.make_spectrum();
    field.each([](const Index& i, double& value) {
      value = std::sin(0.2 * std::numbers::pi * static_cast<double>(i[2]));
    });
    fft.forward(field, spectrum);
  }
  EXPECT_EQ(spectrum.layout().shape(), (Shape{8, 6, 6}));
  spectrum.each([](const Index& k, Value value) {
    EXPECT_LT(std::abs(value - Value(0, k == Index{0, 0, 1} ? -240 : 0)), 1e-12);
  });
}

TEST_F(Typed, StructsMoveBetweenVectorsPointersAndAllocatedArrays) {
  struct Cell {
    std::int16_t row, column, field;
  };
  const Shape shape{9, 7};
  const Layout rows = slabs(shape, 0);
  const Layout columns = slabs(shape, 1, {.order = {1, 0}});
  std::vector<Cell> first(rows.size());
  std::vector<Cell> second(rows.size());
  each(rows, first.data(), [&](const Index& i, Cell& cell) {
    cell = second[rows.offset(i)] = {static_cast<std::int16_t>(i[0]), static_cast<std::int16_t>(i[1]), 1};
    cell.field = 0;
  });
  std::vector<Array<Cell>> moved;
  Redistribution<Cell> move(MPI_COMM_WORLD, rows, columns, 2, options());
  moved.push_back(move.allocate<Cell>(columns));
  moved.emplace_back(columns);
  move.forward({first, second.data()}, moved);
  move.close();
  for (int field = 0; field < 2; ++field) {
    moved[field].each([&](const Index& i, Cell cell) {
      EXPECT_EQ((Index{cell.row, cell.column, cell.field}), (Index{i[0], i[1], field}));
    });
  }
}

TEST_F(Typed, AnArrayOfAnotherLayoutIsRefused) {
  const Layout layout = slabs({14, 14}, 0, {.ghosts = {1, 1}});
  Halo<int> halo(MPI_COMM_WORLD, layout, {}, options());
  Array<int> other(slabs({14, 14}, 0, {.ghosts = {1, 1}, .order = {1, 0}}));
  expect_error([&] { halo.fill(other); }, {"layout"});
}

}  // namespace
}  // namespace repencil::test
