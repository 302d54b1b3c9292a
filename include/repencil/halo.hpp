// Exchanges the ghost cells of a layout.
#pragma once

#include <repencil/export.h>
#include <repencil/plan.hpp>

namespace repencil::inline REPENCIL_ABI {

/// Ghosts beyond the end of an axis that is not periodic are neither read nor written.
template <class T>
class Halo : public Plan {
 public:
  Halo(MPI_Comm comm, const Layout& layout, const Boundary& boundary = {}, const Options& options = {})
      : Plan(comm, HaloProblem{Element::of<T>(), layout, boundary}, options) {}

  /// Copies each owner's value into the ghosts that mirror it.
  void fill(const Fields<T>& arrays) { start_fill(arrays).wait(); }
  /// Adds each ghost into the cell that it mirrors, in a fixed order. The ghosts keep their values.
  void accumulate(const Fields<T>& arrays) { start_accumulate(arrays).wait(); }

  Request start_fill(const Fields<T>& arrays) { return start(Direction::forward, arrays, arrays); }
  Request start_accumulate(const Fields<T>& arrays) {
    static_assert(Element::of<T>().scalar != Scalar::opaque, "only numbers can be added");
    return start(Direction::backward, arrays, arrays);
  }

 private:
  using Plan::apply;
  using Plan::start;
};

}  // namespace repencil::inline REPENCIL_ABI
