// Describes the lines of a box, their pieces and their line plan to the kernels that work line by line.
#pragma once

#include "cuda/launch.hpp"
#include "plan/line_plan.hpp"

namespace repencil::core::gpu {

/// Fills in a launch.
class Lines {
 public:
  /// The lines run along `axis`, or are single cells if that is -1. With `by_parts`, the real and imaginary
  /// parts of complex data are lines of their own.
  Lines(const Place& from, const Place& to, int axis, bool by_parts, const Index& order, int alignment);

  /// Whether neighbouring lines lie closer together than the points of one.
  bool lie_across(const Place& place) const;

  /// A bit for each dimension of the box of lines that is one of those axes.
  int dims_of(AxisSet axes) const;

  void set_place(SideName name, const Place& place);
  /// A buffer of `length` complex values for each line, with neighbouring lines or points adjacent.
  Batch::Array set_work(SideName name, int buffer, Long length, bool across);
  void set_line_plan(SideName name, const Pairing& pairing, const Mix& mix);
  /// The mix between the half spectrum of an even `length` and the complex transform of half that length.
  void set_half_spectrum(SideName name, Long length);
  /// Those of a column of a split line in `box`, if `transform` has any and `name` is its spectrum's side.
  void set_twiddles(SideName name, const AxisTransform& transform, const Box& box);
  void set_operator(const OperatorSite& site, const Box& box);

  /// Appends numbers to the tables, in the lines' precision.
  Long add_reals(const std::vector<double>& reals);

  Long real_bytes() const { return launch.spec.arithmetic == float32 ? 4 : 8; }

  Launch launch;

 private:
  static constexpr int parts_axis = -2;

  Long stride(const Place& place, int axis) const;
  Record record_of(const Place& place, const Piece& piece);
  void set_grid(Side& side, const Place& place);

  int axis_;
  std::vector<int> axes_;  // Of each dimension, the fastest first.
};

}  // namespace repencil::core::gpu
