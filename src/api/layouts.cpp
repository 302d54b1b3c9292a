// Layouts that come from a communicator.
#include <repencil/communicator.hpp>
#include <repencil/layout.hpp>

#include <array>

#include "base/text.hpp"
#include "geometry/grid.hpp"
#include "mpi/agree.hpp"
#include "mpi/mpi.hpp"

namespace repencil::inline REPENCIL_ABI {

using namespace core;

Layout Layout::split(MPI_Comm comm, const Shape& shape, const Index& grid, const Storage& storage) {
  const CallScope scope(comm, "Layout::split");
  Layout layout;
  agree(comm, [&] {
    require_same(comm, {{"shape", to_text(shape)}, {"grid", to_text(grid)}});
    const Layout none(shape, {}, storage);
    none.validate();
    Index order = none.order();  // Ranks may differ in it, but need one grid.
    Communicator::wrap(comm).broadcast(order, 0);
    const Index complete =
        complete_grid(shape, grid.empty() ? Index::filled(shape.size(), 0) : grid, size_of(comm), order);
    layout = Layout(shape, block_of(shape, complete, rank_in(comm)), storage);
    layout.validate();
  });
  return layout;
}

Layout Layout::cartesian(MPI_Comm comm, const Shape& shape, const Storage& storage) {
  const CallScope scope(comm, "Layout::cartesian");
  Index grid = Index::filled(shape.size(), 1);
  agree(comm, [&] {
    check_shape(shape);
    int topology = MPI_UNDEFINED;
    int dimensions = 0;
    check_mpi(MPI_Topo_test(comm, &topology), "MPI_Topo_test");
    require(topology == MPI_CART, "the communicator is not Cartesian");
    check_mpi(MPI_Cartdim_get(comm, &dimensions), "MPI_Cartdim_get");
    require(dimensions <= shape.size(), "the Cartesian communicator has {} dimensions, more than shape {}",
            dimensions, shape);
    std::array<int, max_axes> ranks{}, periods{}, coordinates{};
    check_mpi(MPI_Cart_get(comm, dimensions, ranks.data(), periods.data(), coordinates.data()),
              "MPI_Cart_get");
    std::copy_n(ranks.begin(), dimensions, grid.begin());
  });
  return split(comm, shape, grid, storage);  // MPI numbers a Cartesian grid's ranks as `split` does.
}

}  // namespace repencil::inline REPENCIL_ABI
