// Fourier, cosine and sine transforms of a distributed array.
#pragma once

#include <repencil/export.h>
#include <repencil/gpu.hpp>
#include <repencil/plan.hpp>

#include <algorithm>
#include <complex>
#include <type_traits>
#include <vector>

namespace repencil::inline REPENCIL_ABI {

namespace detail {
template <class T>
using RealOf = decltype(std::real(T{}));
/// Throws, on this rank alone, unless the CPU can use `array` as one of that layout.
REPENCIL_API void require_host_array(const Buffer& array, const Layout& layout, Device device);
}  // namespace detail

/// A multiplier that owns its factors, which depend on one axis alone.
template <class T>
struct AxisFactors {
  Array<T> values;
  Index strides;

  operator AnyMultiplier() const { return {values.data(), Element::of<T>(), strides, values.size()}; }
};

/// `Field` and `Spectrum` are float, double or their complex types. A real field has a complex spectrum if
/// one axis is `rfft`; with only cosine and sine kinds it has a real one, as in Fft<double, double>.
template <class Field, class Spectrum = std::complex<detail::RealOf<Field>>>
class Fft : public Plan {
 public:
  using SpectrumOperator = OperatorOn<Spectrum, Mode>;
  using FieldOperator = OperatorOn<Field, Index>;
  /// As ProductEnds. It refers to its operators, so `product` takes only one that is written in the call.
  struct Ends {
    SpectrumOperator before = SpectrumOperator();
    int inputs = 0;
    int outputs = 0;
    SpectrumOperator after = SpectrumOperator();
  };

  /// The plan splits the field over the ranks.
  Fft(MPI_Comm comm, const Shape& shape, const Transform& transform = {}, const Options& options = {})
      : Plan(comm, FftProblem{Element::of<Field>(), Element::of<Spectrum>(), shape, transform}, options) {}
  /// The caller has split it. (The template keeps a braced shape from matching this constructor.)
  template <std::same_as<Layout> FieldLayout>
  Fft(MPI_Comm comm, const FieldLayout& field, const Transform& transform = {}, const Options& options = {})
      : Plan(comm, FftProblem{Element::of<Field>(), Element::of<Spectrum>(), field, transform}, options) {}

  const Layout& field_layout() const { return input_layout(); }
  const Layout& spectrum_layout() const { return output_layout(); }

  /// This rank's part, zeroed, on the plan's device. Not collective.
  Array<Field> make_field() const { return Array<Field>(field_layout(), device()); }
  Array<Spectrum> make_spectrum() const { return Array<Spectrum>(spectrum_layout(), device()); }

  /// The input is left as it is, unless one buffer, large enough for both layouts, is passed as both.
  void forward(const Fields<const Field>& in, const Fields<Spectrum>& out) { start_forward(in, out).wait(); }
  void backward(const Fields<const Spectrum>& in, const Fields<Field>& out) {
    start_backward(in, out).wait();
  }

  Request start_forward(const Fields<const Field>& in, const Fields<Spectrum>& out) {
    return start(Direction::forward, in, out);
  }
  Request start_backward(const Fields<const Spectrum>& in, const Fields<Field>& out) {
    return start(Direction::backward, in, out);
  }

  // A call with an operator may give more or fewer fields than it takes. If a function throws on any rank,
  // all ranks throw. `apply` then leaves `out` as it was, and the other calls leave it undefined.

  /// The operator works on the spectrum just before that is stored, or just after it is loaded.
  void forward(const Fields<const Field>& in, const Fields<Spectrum>& out, const SpectrumOperator& op) {
    transform(Direction::forward, in, out, op.erased());
  }
  void backward(const Fields<const Spectrum>& in, const Fields<Field>& out, const SpectrumOperator& op) {
    transform(Direction::backward, in, out, op.erased());
  }

  /// Forward, the operator, backward, without storing the spectrum.
  void apply(const Fields<const Field>& in, const Fields<Field>& out, const SpectrumOperator& op) {
    Plan::apply(in, out, op.erased());
  }
  template <detail::in_any_form<Spectrum, Mode> Function>
  void apply(const Fields<const Field>& in, const Fields<Field>& out, Function function) {
    Plan::apply(in, out, SpectrumOperator(function).erased());
  }
  template <class T>
  void apply(const Fields<const Field>& in, const Fields<Field>& out, Multiplier<T> multiplier) {
    Plan::apply(in, out, SpectrumOperator(multiplier).erased());
  }
  void apply(const Fields<const Field>& in, const Fields<Field>& out, const Expression& expression) {
    Plan::apply(in, out, SpectrumOperator(expression).erased());
  }

  /// Backward, the operator, forward, without storing the fields.
  void product(const Fields<const Spectrum>& in, const Fields<Spectrum>& out, const FieldOperator& op,
               Ends&& ends = {}) {
    Plan::product(in, out, op.erased(),
                  {ends.before.unless_none(), ends.inputs, ends.outputs, ends.after.unless_none()});
  }

  /// The multiplier that takes a derivative along `axis`, on a domain that is `size` long. Not collective.
  AxisFactors<Spectrum> derivative(int axis, int order = 1, double size = two_pi) const {
    std::vector<Spectrum> own;
    for (const std::complex<double>& factor : derivative_factors(axis, order, size, operator_layout())) {
      if constexpr (Element::of<Spectrum>().complex) {
        own.emplace_back(factor);
      } else {
        own.push_back(static_cast<Spectrum>(factor.real()));
      }
    }
    const Box& box = operator_layout().box();
    if (box.empty()) own.clear();
    const Shape length{std::ssize(own)};
    AxisFactors<Spectrum> factors{Array<Spectrum>({length, Box::whole(length)}, device()),
                                  Index::filled(box.axes(), 0)};
    factors.strides[axis] = 1;
    if (device() == Device::cpu) std::copy(own.begin(), own.end(), factors.values.data());
    if (device() != Device::cpu && !own.empty())
      gpu_copy(factors.values.data(), own.data(), own.size() * sizeof(Spectrum));
    return factors;
  }

  /// Calls `visit(mode, values...)` for each of this rank's modes, with its value in each of the stored
  /// `spectra`, which are in host memory. Not collective.
  template <class Visit, class... Spectra>
  void each_mode(Visit&& visit, Spectra&&... spectra) const {
    [[maybe_unused]] const auto start_of = [&](auto& spectrum) {
      const Layout& layout = spectrum_layout();
      detail::require_host_array(Fields<const Spectrum>(spectrum)[0], layout, device());
      const std::int64_t skipped = layout.box().empty() ? 0 : layout.offset(layout.box().lower);
      if constexpr (std::is_pointer_v<std::remove_cvref_t<decltype(spectrum)>>) {
        return spectrum + skipped;
      } else {
        return spectrum.data() + skipped;
      }
    };
    [&](auto*... starts) {
      detail::each_place<Mode>(spectrum_tile(), -1, [&](const Mode& mode, [[maybe_unused]] std::int64_t at) {
        visit(mode, starts[at]...);
      });
    }(start_of(spectra)...);
  }

  /// From the spectra of u and v, the sum of Re(conj(u) v) over all cells and fields. Collective.
  double parseval(const Fields<const Spectrum>& a, const Fields<const Spectrum>& b) {
    return Plan::parseval(a, b);
  }
  /// The parts of that sum that lie in each shell of wave numbers. Collective.
  std::vector<double> shell_spectrum(const Fields<const Spectrum>& a, const Fields<const Spectrum>& b,
                                     const Shells& shells = {}) {
    return Plan::shell_spectrum(a, b, shells);
  }

 private:
  using Plan::start;
};

}  // namespace repencil::inline REPENCIL_ABI
