// Fourier, cosine and sine transforms of a distributed array.
#pragma once

#include <repencil/export.h>
#include <repencil/plan.hpp>

#include <complex>
#include <type_traits>

namespace repencil::inline REPENCIL_ABI {

namespace detail {
template <class T>
using RealOf = decltype(std::real(T{}));
}

/// `Field` and `Spectrum` are float, double or their complex types. A real field has a complex spectrum if
/// one axis is `rfft`; with only cosine and sine kinds it has a real one, as in Fft<double, double>.
template <class Field, class Spectrum = std::complex<detail::RealOf<Field>>>
class Fft : public Plan {
 public:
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

  /// Forward, `function`, backward, without storing the spectrum. For CPU plans. The function takes one of:
  ///   (Mode, Spectrum&)          each value;
  ///   (Mode, Strided<Spectrum>)  each line along `line_axis` if the plan has one, else a mode of all fields;
  ///   (const Tile&)              all that is in cache.
  /// If it throws on any rank, all ranks throw and `out` is left as it was.
  template <class Function>
  void apply(const Fields<const Field>& in, const Fields<Field>& out, Function function) {
    Plan::apply(in, out, {.function = detail::run_on_tile<Spectrum, Function>, .context = &function});
  }

  template <class T>
  void apply(const Fields<const Field>& in, const Fields<Field>& out, Multiplier<T> multiplier) {
    static_assert(std::is_same_v<T, Spectrum> || std::is_same_v<T, detail::RealOf<Spectrum>>);
    using Form = Operator::Form;
    const Form form = Element::of<T>().complex ? Form::complex_multiplier : Form::real_multiplier;
    Plan::apply(in, out, {.form = form, .multiplier = multiplier.values});
  }

  /// For GPU plans.
  void apply(const Fields<const Field>& in, const Fields<Field>& out, const Expression& expression) {
    Plan::apply(in, out, {.form = Operator::Form::expression, .expression = expression.source.c_str()});
  }

 private:
  using Plan::start;
};

}  // namespace repencil::inline REPENCIL_ABI
