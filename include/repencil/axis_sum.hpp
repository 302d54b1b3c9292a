// Sums an array over some of its axes, into any layout of the others.
#pragma once

#include <repencil/export.h>
#include <repencil/plan.hpp>

namespace repencil::inline REPENCIL_ABI {

/// `to` has the shape of `from` without `axes`, or {1} if none is left. Its boxes may overlap: each rank gets
/// the sums of its own box, so the result is replicated if every rank names the whole of it.
template <class T>
class AxisSum : public Plan {
 public:
  AxisSum(MPI_Comm comm, const Layout& from, const Index& axes, const Layout& to, const Options& options = {})
      : AxisSum(comm, from, axes, to, 1, options) {}
  /// For calls that take `fields` separate arrays.
  AxisSum(MPI_Comm comm, const Layout& from, const Index& axes, const Layout& to, int fields,
          const Options& options = {})
      : Plan(comm, RedistributionProblem{Element::of<T>(), from, to, fields, axes}, options) {}

  void forward(const Fields<const T>& from, const Fields<T>& to) { start_forward(from, to).wait(); }
  Request start_forward(const Fields<const T>& from, const Fields<T>& to) {
    return start(Direction::forward, from, to);
  }

 private:
  using Plan::apply;
  using Plan::start;
};

}  // namespace repencil::inline REPENCIL_ABI
