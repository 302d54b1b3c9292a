// The pointwise work of the fused calls, as their operator and as a program's own loop over stored arrays.
#pragma once

#include <repencil/repencil.hpp>

#include <functional>
#include <optional>

#include "workload/workload.hpp"

namespace repencil::cli {

/// A cross product takes the components of two vectors, and leaves its own in place of the first.
inline constexpr int cross_inputs = 6;
inline constexpr int cross_outputs = 3;
Operator cross_product(Element field, Device device);

/// Cuts the numbers below `count` into one range for each thread, and calls `work(first, end)` for those.
void in_parallel(int threads, std::int64_t count,
                 const std::function<void(std::int64_t, std::int64_t)>& work);

/// Loops over whole arrays of one layout, which has no gaps. Only the library can run code on a GPU for this
/// program, so there a loop is the operator of a plan that transforms nothing. All members are collective.
class Loops {
 public:
  Loops(const Workload& workload, const AnyArray& like, int fields);

  void cross(const Batch& fields);
  /// `factors` are real.
  void multiply(const Batch& arrays, const AnyArray& factors);

 private:
  int threads_;
  std::optional<Plan> gpu_plan_;
};

}  // namespace repencil::cli
