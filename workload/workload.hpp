// A plan with arrays of its own, which can be checked against a known answer and timed.
#pragma once

#include <repencil/repencil.hpp>

#include <string_view>
#include <vector>

#include "workload/any_array.hpp"
#include "workload/ranks.hpp"

namespace repencil::cli {

enum class Op { fft, transpose, apply, halo, product, convolve };
inline const std::vector<std::string_view> op_names = {"fft",  "transpose", "apply",
                                                       "halo", "product",   "convolve"};
/// Whether one call does what would else take several.
inline bool is_fused(Op op) { return op == Op::apply || op == Op::product || op == Op::convolve; }
inline bool is_transform(Op op) { return op == Op::fft || is_fused(op); }

/// `kinds` with an entry for each axis. It throws unless there is one entry, or one for each axis.
std::vector<Kind> kinds_by_axis(const std::vector<Kind>& kinds, int axes);

/// The grid that splits only `axis`.
Index slabs_along(int axis, int axes, MPI_Comm comm);

/// Of entry `i` of the spectrum along an axis of length `n`.
std::int64_t wave_number(Kind kind, std::int64_t n, std::int64_t i);
/// Summed over the transformed axes.
double squared_wave_number(const Index& cell, const Shape& shape, const std::vector<Kind>& kinds);

struct Scenario {
  Op op = Op::fft;
  Shape shape;
  Transform transform{.kinds = {Kind::fft}};  ///< Its grid and fields also serve the other operations.
  bool single = false;
  Options options;

  /// From the values of --shape, --kinds and --precision.
  static Scenario parse(std::string_view shape, std::string_view kinds, std::string_view precision);

  std::vector<Kind> kinds() const { return kinds_by_axis(transform.kinds, shape.size()); }
  /// The grid whose spectrum the plan gives.
  Shape spectral_grid() const;
  /// For a title: the kinds, the precision, and whatever else of the transform is not the default.
  std::vector<std::string> details() const;
  /// In each rank.
  int threads() const;
  /// The field is complex only if the kinds need it to be.
  FftProblem fft() const;
  Element input_element() const { return fft().field_element; }
  Element output_element() const { return is_transform(op) ? fft().spectrum_element : input_element(); }
  /// Collective.
  Problem problem(MPI_Comm comm) const;
};

/// Divides a tile of a spectrum by 1 + k^2.
Operator smoothing(Element spectrum, Device device = Device::cpu);

class Workload {
 public:
  enum class Memory { plain, from_plan };

  /// Collective, as are all members.
  Workload(MPI_Comm comm, const Scenario& scenario, Memory memory = Memory::plain);

  MPI_Comm comm() const { return comm_; }
  const Scenario& scenario() const { return scenario_; }
  Plan& plan() { return plan_; }
  /// One array for each field.
  Batch& inputs() { return inputs_; }
  Batch& outputs() { return outputs_; }

  void forward();
  void backward();

  /// The largest relative L2 error of a forward result, before and after a round trip. With
  /// `Norm::none`, the kinds must be Fourier's.
  double error();

  /// Forward and backward, or one `apply` of `smoothing`, on fresh random data.
  Contender round_trip(const std::string& name);
  /// Copies the local arrays there and back.
  Contender copy(const std::string& name);

 private:
  Batch make_arrays(const Layout& layout, Element element, Memory memory, std::size_t least_bytes = 0);

  MPI_Comm comm_;
  Scenario scenario_;
  Plan plan_;
  Batch inputs_;
  Batch outputs_;
  AnyArray result_;  // Like an input, in the memory of the first output.
};

}  // namespace repencil::cli
