#include "mpi/support/call.hpp"

namespace repencil::test {
namespace {

/// The layout and type of a field or of a spectrum.
struct ArrayForm {
  ArrayForm(const Plan& plan, const FftCase& test, bool spectrum)
      : layout(spectrum ? plan.output_layout() : plan.input_layout()),
        element(spectrum ? test.problem().spectrum_element : test.problem().field_element) {}

  std::size_t bytes() const { return layout.size() * element.bytes; }

  Layout layout;
  Element element;
};

bool reads_spectra(Verb verb) { return verb == Verb::backward || verb == Verb::product; }
bool writes_spectra(Verb verb) { return verb == Verb::forward || verb == Verb::product; }

std::string describe(const Action& action) {
  constexpr const char* names[] = {"none", "each", "mix", "multipliers"};
  std::string result = names[static_cast<int>(action.form)];
  for (const FactorCase& factor : action.factors)
    result += (factor.complex ? " complex" : " real") + (factor.axes ? " along " + text(*factor.axes) : "");
  return result;
}

std::string describe(const CallCase& call) {
  constexpr const char* names[] = {"forward", "backward", "apply", "product"};
  std::string result = names[static_cast<int>(call.verb)] + (" from " + std::to_string(call.inputs)) +
                       " to " + std::to_string(call.outputs) + ", operator " + describe(call.action);
  if (call.verb != Verb::product) return result;
  return result + ", before " + describe(call.before.action) + ", counts " +
         text(Index{call.before.fields, call.after.fields}) + ", after " + describe(call.after.action);
}

Action draw_action(Dice& dice, const FftCase& test, Site site, int inputs, int outputs) {
  const int form = dice.roll(0, inputs == outputs || inputs == 1 ? 4 : 2);
  // An expression that names `values` gets a line, if the plan has them.
  const bool can_mix = on_host() || site == Site::field || !test.transform.line_axis;
  if (form <= 2) return form > 0 && can_mix ? Action::mix() : Action::each();
  const FftProblem problem = test.problem();
  const bool complex = (site == Site::field ? problem.field_element : problem.spectrum_element).complex;
  std::vector<FactorCase> factors(dice.flip() ? 1 : outputs);
  for (FactorCase& factor : factors) {
    factor.complex = complex && dice.flip();
    if (dice.flip()) factor.axes.emplace();
    for (int axis = 0; factor.axes && axis < test.shape.size(); ++axis) {
      if (dice.flip()) factor.axes->push_back(axis);
    }
  }
  return Action::times(factors);
}

}  // namespace

void run_call(Plan& plan, Verb verb, const Buffers& in, const Buffers& out, const Operator* op,
              const ProductEnds& ends) {
  if (verb == Verb::apply) return plan.apply(in, out, *op);
  if (verb == Verb::product) return plan.product(in, out, *op, ends);
  const Direction direction = verb == Verb::forward ? Direction::forward : Direction::backward;
  op != nullptr ? plan.transform(direction, in, out, *op) : plan.start(direction, in, out).wait();
}

Mirror inputs_for(const Plan& plan, const FftCase& test, Verb verb, int fields) {
  const ArrayForm form(plan, test, reads_spectra(verb));
  return {form.layout, form.element, fields};
}

Mirror outputs_for(const Plan& plan, const FftCase& test, Verb verb, int fields) {
  const ArrayForm form(plan, test, writes_spectra(verb));
  return {form.layout, form.element, fields};
}

void check_call(Plan& plan, const FftCase& test, const CallCase& call, const Mirror::Allocator& allocator) {
  SCOPED_TRACE(describe(call));
  const bool from_spectra = reads_spectra(call.verb);
  const bool to_spectra = writes_spectra(call.verb);
  const int taken = call.before.fields > 0 ? call.before.fields : call.inputs;
  const int made = call.after.fields > 0 ? call.after.fields : call.outputs;
  const Site site = call.verb == Verb::product ? Site::field : Site::spectrum;
  const ReadyAction before(call.before.action, plan, test, Site::spectrum, call.inputs, taken);
  const ReadyAction action(call.action, plan, test, site, taken, made);
  const ReadyAction after(call.after.action, plan, test, Site::spectrum, made, call.outputs);

  const auto forth = [&](const Batch& fields) { return reference_forward(fields, test.transform); };
  const auto back = [&](const Batch& spectra) {
    return reference_backward(spectra, test.shape, test.transform);
  };
  const bool complex = test.problem().field_element.complex;
  const Batch given = from_spectra ? forth(random_batch(test.lengths(), complex, call.inputs))
                                   : random_batch(test.shape, complex, call.inputs);
  Batch expected = from_spectra ? given : forth(given);
  if (call.verb == Verb::product) {
    expected = after.reference(forth(action.reference(back(before.reference(expected)))));
  } else {
    expected = action.reference(expected);
  }
  if (!to_spectra) expected = back(expected);

  const ArrayForm from(plan, test, from_spectra);
  const ArrayForm to(plan, test, to_spectra);
  const Mirror all(from.layout, from.element, std::max(call.inputs, test.in_place ? call.outputs : 0),
                   test.in_place ? to.bytes() : 0, allocator);
  Mirror in = all.first(call.inputs);
  const Mirror out = !test.in_place               ? Mirror(to.layout, to.element, call.outputs, 0, allocator)
                     : from_spectra == to_spectra ? all.first(call.outputs)
                                                  : all.as(to.layout, to.element).first(call.outputs);
  in.set(given);
  const int overwritten = test.in_place ? call.outputs : 0;
  std::vector<std::vector<std::byte>> kept;
  for (int field = overwritten; field < call.inputs; ++field) kept.push_back(in.download(field));
  run_call(plan, call.verb, in, out, action.op(),
           {before.op(), call.before.fields, call.after.fields, after.op()});
  out.expect_near(expected, 10);
  for (int field = overwritten; field < call.inputs; ++field)
    EXPECT_TRUE(in.download(field) == kept[field - overwritten]) << "input " << field << " changed";
}

void check_calls(const FftCase& test, const std::vector<CallCase>& calls) {
  SCOPED_TRACE(text(test));
  Plan plan = test.plan();
  for (const CallCase& call : calls) check_call(plan, test, call);
  plan.close();
}

CallCase draw_call(Dice& dice, const FftCase& test, Verb verb) {
  const auto count = [&] { return dice.roll(1, test.transform.fields); };
  CallCase call{verb, count(), count()};
  if (reads_spectra(verb) != writes_spectra(verb) && dice.roll(0, 3) == 0)
    return {verb, call.inputs, call.inputs};
  int taken = call.inputs;
  int made = call.outputs;
  if (verb == Verb::product && dice.flip()) {
    if (dice.flip()) taken = call.before.fields = count();
    call.before.action = draw_action(dice, test, Site::spectrum, call.inputs, taken);
  }
  if (verb == Verb::product && dice.flip()) {
    if (dice.flip()) made = call.after.fields = count();
    call.after.action = draw_action(dice, test, Site::spectrum, made, call.outputs);
  }
  call.action = draw_action(dice, test, verb == Verb::product ? Site::field : Site::spectrum, taken, made);
  return call;
}

}  // namespace repencil::test
