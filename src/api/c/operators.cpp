// The C functions that take operators.
#include <array>
#include <functional>

#include "api/c/plans.hpp"

using namespace repencil;
using namespace repencil::core;
using namespace repencil::core::c;

namespace {

/// It refers to itself, so it stays where it is.
class ConvertedOperator {
 public:
  ConvertedOperator() = default;
  ConvertedOperator(const ConvertedOperator&) = delete;

  const Operator& get() const { return op_; }

  /// Null for a null pointer.
  const Operator* convert(const repencil_operator* op, const repencil_plan& plan) {
    if (op == nullptr) return nullptr;
    using Form = Operator::Form;
    given_ = sized(op, "the operator");
    // A rank that has no part of the spectrum may have a null multiplier.
    op_ = {.form = Form::real_multiplier};
    int forms = 0;
    const auto offer = [&](bool set, const Operator& form) {
      forms += set ? 1 : 0;
      if (set) op_ = form;
    };
    offer(given_.function, {.function = detail::run_c_function, .context = &given_});
    offer(given_.real_multiplier, {.form = Form::real_multiplier, .multiplier = given_.real_multiplier});
    offer(given_.complex_multiplier,
          {.form = Form::complex_multiplier, .multiplier = given_.complex_multiplier});
    offer(given_.expression, {.form = Form::expression, .expression = given_.expression});
    convert_multipliers(plan);
    offer(given_.multipliers, {.form = Form::multipliers, .multipliers = multipliers_});
    require(forms <= 1, "the operator must be one of a function, a multiplier and an expression");
    return &op_;
  }

 private:
  void convert_multipliers(const repencil_plan& plan) {
    const std::int64_t count = given_.multiplier_count;
    require(given_.multipliers != nullptr || count == 0, "the list of multipliers is null");
    require(count >= 0 && count <= std::ssize(plan.buffers) / 2,
            "there are {} multipliers, but the plan has {} fields", count, plan.buffers.size() / 2);
    for (const repencil_multiplier& one : std::span(given_.multipliers, count))
      multipliers_.emplace_back(one.values, element_of(one.type),
                                index_of(one.strides, plan.plan.input_layout().axes()));
  }

  repencil_operator given_{};
  std::vector<AnyMultiplier> multipliers_;
  Operator op_;
};

/// Calls `run(plan, inputs, outputs, op)`.
template <class Run>
repencil_status with_operator(repencil_plan* plan, int inputs, const void* const* in, int outputs,
                              void* const* out, const repencil_operator* op, Run run) {
  ConvertedOperator own;
  return with_buffers(
      plan, inputs, in, outputs, out, [&] { own.convert(&needed(op, "the operator"), *plan); },
      [&](const Buffers& from, const Buffers& to) { run(plan->plan, from, to, own.get()); });
}

auto transform_with(Direction direction) {
  return [direction](Plan& plan, const Buffers& in, const Buffers& out, const Operator& op) {
    plan.transform(direction, in, out, op);
  };
}

}  // namespace

void repencil::detail::run_c_function(const Tile* tile, void* context) {
  const auto& op = *static_cast<const repencil_operator*>(context);
  const repencil_tile view = view_of(*tile);
  const int status = op.function(&view, op.context);
  raise_refusal();
  require(status == 0, "it returned {}", status);
}

repencil_status repencil_apply(repencil_plan* plan, int fields, const void* const* in, void* const* out,
                               const repencil_operator* op) {
  return repencil_apply_with(plan, fields, in, fields, out, op);
}

repencil_status repencil_apply_with(repencil_plan* plan, int inputs, const void* const* in, int outputs,
                                    void* const* out, const repencil_operator* op) {
  return with_operator(plan, inputs, in, outputs, out, op, std::mem_fn(&Plan::apply));
}

repencil_status repencil_forward_with(repencil_plan* plan, int inputs, const void* const* in, int outputs,
                                      void* const* out, const repencil_operator* op) {
  return with_operator(plan, inputs, in, outputs, out, op, transform_with(Direction::forward));
}

repencil_status repencil_backward_with(repencil_plan* plan, int inputs, const void* const* in, int outputs,
                                       void* const* out, const repencil_operator* op) {
  return with_operator(plan, inputs, in, outputs, out, op, transform_with(Direction::backward));
}

repencil_status repencil_product(repencil_plan* plan, int inputs, const void* const* in, int outputs,
                                 void* const* out, const repencil_operator* op,
                                 const repencil_product_ends* ends) {
  std::array<ConvertedOperator, 3> own;
  ProductEnds own_ends;
  const auto convert = [&] {
    const repencil_product_ends given = sized(ends, "the ends of the product");
    own[0].convert(&needed(op, "the operator"), *plan);
    own_ends = {own[1].convert(given.before, *plan), given.inputs, given.outputs,
                own[2].convert(given.after, *plan)};
  };
  return with_buffers(plan, inputs, in, outputs, out, convert, [&](const Buffers& from, const Buffers& to) {
    plan->plan.product(from, to, own[0].get(), own_ends);
  });
}
