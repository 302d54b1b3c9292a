// Turns a call of FFTW's planner into repencil's problems.
#pragma once

#include <repencil/plan.hpp>

#include <compare>
#include <optional>
#include <vector>

#include "blocks.hpp"
#include "call.hpp"

namespace repencil::fftw_mpi {

/// How the field or the spectrum is spread and stored.
struct Side {
  int axis;  ///< The one that is cut into blocks: 0 or 1.
  ptrdiff_t block;
  bool swapped;  ///< Whether axis 1 is the slowest in memory.
  bool scrambled = false;

  auto operator<=>(const Side&) const = default;
};

/// One of repencil's problems, in a form that is the same on all ranks.
struct Pass {
  Precision precision;
  bool complex_field;
  std::vector<ptrdiff_t> shape;
  std::vector<Kind> kinds;  ///< Empty for a transpose.
  Side field;
  Side spectrum;

  Problem problem(Place place) const;
  double bytes() const;  ///< Of the whole field.
  auto operator<=>(const Pass&) const = default;
};

/// A call and its inverse have the same passes, so they can share repencil's plans.
struct Passes {
  Direction direction;
  /// In the order of running. Only an array of more than `max_axes` axes has several.
  std::vector<Pass> list;
};

/// Nothing if FFTW has no plan for the call.
std::optional<Passes> passes_of(const Call& call, Place place);

}  // namespace repencil::fftw_mpi
