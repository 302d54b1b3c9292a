#include "run/operators.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "run/arrays.hpp"

namespace repencil::core {
namespace {

/// What an operator works on.
struct Operand {
  const char* name;
  const Layout& layout;
  const Datatype& element;
};

/// Adds it to the operator's form, and gives the address of its factor for the first cell of the box.
std::byte* add_multiplier(const AnyMultiplier& multiplier, const Operand& operand, Executor& executor,
                          CallForm::Operator& form) {
  const Layout& layout = operand.layout;
  const bool single = is_single(operand.element);
  const bool complex = multiplier.element.complex;
  require(multiplier.element == element_of(floating_type(single, complex)),
          "a multiplier must be real or complex in the plan's precision, which is {}",
          single ? "float32" : "float64");
  require(!complex || is_complex(operand.element), "a real {} takes a real multiplier", operand.name);
  const bool has_strides = !multiplier.strides.empty();
  require(!has_strides || multiplier.strides.size() == layout.axes(),
          "the strides {} of a multiplier must have an entry for each of the {} axes", multiplier.strides,
          layout.axes());
  require(
      std::ranges::all_of(multiplier.strides, [](auto stride) { return stride >= 0 && stride <= max_cells; }),
      "the strides {} of a multiplier must lie between 0 and 2^50", multiplier.strides);
  form.multipliers.push_back({has_strides ? multiplier.strides : layout.strides(), complex});
  if (layout.box().empty()) return nullptr;
  require(multiplier.values != nullptr, "the multiplier is null");
  const std::int64_t needed = span_of(layout.box().shape(), form.multipliers.back().strides);
  require(multiplier.count < 0 || multiplier.count == needed,
          "the multiplier has {} factors, but this rank's part of the {} needs {}; it may be another plan's",
          multiplier.count, operand.name, needed);
  executor.check_array("the multiplier", multiplier.values);
  const std::int64_t ghosts = has_strides ? 0 : layout.offset(layout.box().lower);
  return writable(multiplier.values) + ghosts * multiplier.element.bytes;
}

}  // namespace

void count_fields(const CallOperators& given, int inputs, int outputs, int most, CallForm& form) {
  if (given.at[at_turn] == nullptr) {
    require(given.has_any() || inputs == outputs,
            "the call takes {} fields and gives {}, which only one with an operator can", inputs, outputs);
    const int transformed = given.at[on_loading] != nullptr ? outputs : inputs;
    form.fields = {inputs, transformed, transformed, outputs};
    return;
  }
  const auto inner = [&](int count, int outer, Slot slot, const char* name, const char* end) {
    require(count >= 0 && count <= most, "the product has {} {}, but the plan has {} fields", count, name,
            most);
    require(count == 0 || count == outer || given.at[slot] != nullptr,
            "the product has {} {} and the call {}, but there is no operator {} it", count, name, outer, end);
    return count == 0 ? outer : count;
  };
  form.fields = {inputs, inner(given.inputs, inputs, on_loading, "inputs", "before"),
                 inner(given.outputs, outputs, on_storing, "outputs", "after"), outputs};
}

void bind_operators(const Operators& operators, Operation operation, const Job& job, const Schedule& schedule,
                    Executor& executor, std::span<std::byte*> addresses, CallForm& form) {
  for (const Slot slot : {on_loading, at_turn, on_storing}) {
    CallForm::Operator& own = form.operators[slot];
    own.present = operators[slot] != nullptr;
    own.reach = Reach::value;
    own.multipliers.clear();
    if (!own.present) continue;
    using enum Operator::Form;
    const Operator& op = *operators[slot];
    const bool is_on_field = operation == Operation::product && slot == at_turn;
    if (op.form == function || op.form == expression) {
      own.reach = executor.reach_of(op);
      require(op.form == function || !(is_on_field ? job.scrambled_field : job.scrambled_spectrum),
              "an expression cannot work on a scrambled {}; give a multiplier",
              is_on_field ? "field" : "spectrum");
      continue;
    }
    const Operand operand = is_on_field ? Operand{"field", schedule.input, job.input_element}
                                        : Operand{"spectrum", schedule.operator_layout, job.output_element};
    const AnyMultiplier only(
        op.multiplier, element_of(floating_type(is_single(operand.element), op.form == complex_multiplier)));
    const std::span<const AnyMultiplier> list = op.form == multipliers ? op.multipliers : std::span(&only, 1);
    const int inputs = form.fields[slot];
    const int outputs = form.fields[slot + 1];
    require(inputs == outputs || inputs == 1,
            "multipliers take one field or as many as they give, not {} for {}", inputs, outputs);
    require(list.size() == 1 || std::ssize(list) == outputs,
            "there are {} multipliers for {} outputs; give one, or one for each", list.size(), outputs);
    for (int i = 0; i < std::ssize(list); ++i)
      addresses[schedule.multiplier_buffer(slot, i)] = add_multiplier(list[i], operand, executor, own);
  }
}

std::int64_t signature_of(const CallForm& form) {
  std::int64_t signature = 0;
  for (const int fields : form.fields) signature = signature * (max_fields + 1) + fields;
  for (const CallForm::Operator& op : form.operators) signature = 2 * signature + (op.present ? 1 : 0);
  return signature;
}

}  // namespace repencil::core
