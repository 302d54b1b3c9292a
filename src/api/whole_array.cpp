#include <repencil/whole_array.hpp>

#include "base/text.hpp"
#include "mpi/agree.hpp"
#include "mpi/mpi.hpp"

namespace repencil::inline REPENCIL_ABI {

Layout whole_on(MPI_Comm comm, const Shape& shape, int root, const Storage& storage) {
  const core::CallScope scope(comm, "whole_on");
  core::require_same(comm, {{"the root", std::to_string(root)}, {"the shape", core::shape_text(shape)}});
  const int ranks = core::size_of(comm);
  core::require(root >= 0 && root < ranks, "the root is {}, but the ranks are 0 to {}", root, ranks - 1);
  return {shape, core::rank_in(comm) == root ? Box::whole(shape) : Box{}, storage};
}

void move_whole(MPI_Comm comm, Direction direction, const Element& element, const Buffer& whole,
                const Layout& layout, const Buffer& part, int root, const Options& options) {
  const bool scatter = direction == Direction::forward;
  const core::CallScope scope(comm, scatter ? "scatter_array" : "gather_array", options.timeout);
  const Layout gathered = whole_on(comm, layout.shape(), root);
  // A plan accepts an array that is too long, but here that means a wrong shape.
  core::agree(comm, [&] {
    core::require(gathered.size() == 0 || whole.size < 0 || whole.size == gathered.size(),
                  "the whole array has {} elements, but shape {} has {}", whole.size,
                  core::shape_text(layout.shape()), gathered.size());
  });
  Plan plan(comm, RedistributionProblem{element, scatter ? gathered : layout, scatter ? layout : gathered},
            options);
  plan.start(Direction::forward, {scatter ? &whole : &part, 1}, {scatter ? &part : &whole, 1}).wait();
  plan.close();
}

}  // namespace repencil::inline REPENCIL_ABI
