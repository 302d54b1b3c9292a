// Makes a plan, runs it both ways, and compares every cell with the reference. All of it is collective.
#pragma once

#include <gtest/gtest.h>

#include <repencil/repencil.hpp>

#include <optional>
#include <random>
#include <string>

#include "mpi/support/mirror.hpp"
#include "support/errors.hpp"

namespace repencil::test {

inline constexpr Element real64 = Element::of<double>();
inline constexpr Element complex128 = Element::of<Value>();

/// `options()` with those settings.
inline Options with(std::initializer_list<std::pair<const char*, std::string>> settings) {
  Options result = options();
  for (const auto& [name, value] : settings) result.set(name, value);
  return result;
}

struct FftCase {
  Shape shape;
  Transform transform{.kinds = {Kind::fft}};
  std::optional<Layout> field;  ///< Chosen by the plan if left out.
  bool single = false;
  bool complex = false;  ///< Makes the field complex even if the kinds do not need it.
  bool in_place = false;
  Options options = test::options();

  FftProblem problem() const;
  /// The transform's `lengths` and `modes`, with their defaults.
  Shape lengths() const { return transform.lengths.empty() ? shape : transform.lengths; }
  Shape modes() const { return transform.modes.empty() ? lengths() : transform.modes; }
  Shape spectrum_shape() const;
  Plan plan() const { return {MPI_COMM_WORLD, problem(), options}; }
};

/// For a failure's trace.
std::string text(const Index& index);
std::string text(const FftCase& fft);

void check_fft(const FftCase& fft);
void check_fft(Plan& plan, const FftCase& fft, const Mirror::Allocator& allocator = {});

void check_redistribution(const RedistributionProblem& problem, const Options& options = test::options());
void check_redistribution(Plan& plan, const RedistributionProblem& problem,
                          const Mirror::Allocator& allocator = {});

/// Checks both filling and adding.
void check_halo(const HaloProblem& problem, const Options& options = test::options());
/// What each cell holds once the ghosts of `fields` have been filled.
Values filled(const HaloProblem& problem, const Batch& fields);

/// What the refusal of too small a cap names; 0 if the plan needs no workspace.
std::int64_t least_workspace(const Problem& problem, Options options);

/// Slabs along one axis.
Layout slabs(const Shape& shape, int axis, const Storage& storage = {});
/// The most even grid over the first `split_axes` axes.
Index grid_over(int split_axes, int axes);

/// Draws the same on all ranks.
class Dice {
 public:
  explicit Dice(int seed) : generator_(seed) {}

  /// From `least` to `most`, inclusive.
  int roll(int least, int most) { return least + static_cast<int>(generator_() % (most - least + 1)); }
  bool flip() { return roll(0, 1) == 1; }
  Shape shape(int axes, int most);
  /// Uneven boxes, some empty, in no order. Each rank has its own memory order and padding.
  Layout layout(const Shape& shape, const Index& ghosts);
  Layout layout(const Shape& shape) { return layout(shape, Index::filled(shape.size(), roll(0, 1))); }
  /// Any mix of kinds that is defined for the shape, with a norm.
  FftCase fft(const Shape& shape);
  /// One axis of kind `fft` or `rfft`, alone or in a batch of few lines, with ends that may be scrambled.
  FftCase line();
  /// Sometimes gives a case `lengths`, and sometimes `modes`.
  void resize(FftCase& fft);

 private:
  std::mt19937 generator_;
};

}  // namespace repencil::test
