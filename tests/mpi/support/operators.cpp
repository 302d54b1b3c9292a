#include "mpi/support/operators.hpp"

namespace repencil::test {

using enum Kind;

Index wave_numbers(const FftCase& test, const Shape& modes, Index cell) {
  const std::vector<Kind> kinds = kinds_of(test.transform, cell.size());
  cell = unscrambled(test.transform, Site::spectrum, modes, cell);
  for (int axis = 0; axis < cell.size(); ++axis) {
    const bool is_signed = kinds[axis] == fft || kinds[axis] == r2hc || kinds[axis] == dht;
    if (is_signed && 2 * cell[axis] >= modes[axis]) cell[axis] -= modes[axis];
    if (kinds[axis] == rfft) cell[axis] = std::min(cell[axis], modes[axis] - cell[axis]);
  }
  return cell;
}

double weight(const Index& k) {
  double sum = 1;
  for (int axis = 0; axis < k.size(); ++axis) sum += static_cast<double>((axis + 1) * std::abs(k[axis]));
  return 1 / sum;
}

void check_apply(const FftCase& test, Plan& plan,
                 const std::function<void(const Mirror&, const Mirror&)>& run,
                 const std::function<void(Batch&)>& change) {
  const Element element = test.problem().field_element;
  const Batch fields = random_batch(test.shape, element.complex, test.transform.fields);
  Mirror in(plan.input_layout(), element, test.transform.fields);
  const Mirror out = test.in_place ? in : Mirror(plan.input_layout(), element, test.transform.fields);
  in.set(fields);
  run(in, out);
  Batch spectra = reference_forward(fields, test.transform);
  change(spectra);
  out.expect_near(reference_backward(spectra, test.shape, test.transform));
  if (!test.in_place) in.expect_exactly(fields);
}

std::function<void(Batch&)> times(const FftCase& test, const std::function<Value(const Index&)>& factor) {
  return [=](Batch& spectra) {
    for (Whole& spectrum : spectra) {
      spectrum.each([&](const Index& cell, Value& value) {
        value *= factor(wave_numbers(test, spectrum.shape(), cell));
      });
    }
  };
}

void check_multiplier(const FftCase& test, bool complex, const std::function<Value(const Index&)>& factor) {
  Plan plan = test.plan();
  const Element single = complex ? Element::of<std::complex<float>>() : Element::of<float>();
  Mirror multiplier(plan.operator_layout(), test.single ? single : complex ? complex128 : real64);
  const Shape modes = test.modes();
  multiplier.set([&](int, const Index& cell) { return factor(wave_numbers(test, modes, cell)); });
  const Operator op{.form = complex ? Operator::Form::complex_multiplier : Operator::Form::real_multiplier,
                    .multiplier = multiplier.data()};
  check_apply(
      test, plan, [&](const Mirror& in, const Mirror& out) { plan.apply(in, out, op); }, times(test, factor));
  plan.close();
}

}  // namespace repencil::test
