// Moves an array from one layout to another.
#pragma once

#include <repencil/export.h>
#include <repencil/plan.hpp>

namespace repencil::inline REPENCIL_ABI {

template <class T>
class Redistribution : public Plan {
 public:
  Redistribution(MPI_Comm comm, const Layout& from, const Layout& to, const Options& options = {})
      : Redistribution(comm, from, to, 1, options) {}
  /// For calls that take `fields` separate arrays.
  Redistribution(MPI_Comm comm, const Layout& from, const Layout& to, int fields, const Options& options = {})
      : Plan(comm, RedistributionProblem{Element::of<T>(), from, to, fields}, options) {}

  void forward(const Fields<const T>& from, const Fields<T>& to) { start_forward(from, to).wait(); }
  void backward(const Fields<const T>& to, const Fields<T>& from) { start_backward(to, from).wait(); }

  Request start_forward(const Fields<const T>& from, const Fields<T>& to) {
    return start(Direction::forward, from, to);
  }
  Request start_backward(const Fields<const T>& to, const Fields<T>& from) {
    return start(Direction::backward, to, from);
  }

 private:
  using Plan::apply;
  using Plan::start;
};

}  // namespace repencil::inline REPENCIL_ABI
