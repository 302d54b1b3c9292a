// Operators that a plan can run on any device, each with its serial reference.
#pragma once

#include "mpi/support/operators.hpp"

namespace repencil::test {

/// One multiplier.
struct FactorCase {
  bool complex = false;
  /// Those along which it varies, through strides of its own. If left out, it is an array in the plan's
  /// layout.
  std::optional<Index> axes;
};

/// What an operator does. `each` and `mix` are functions on the CPU and expressions on a GPU. They add a
/// term, so they tell whether they were given the right scale, and each cell once.
struct Action {
  enum class Form { none, each, mix, multipliers };

  static Action each() { return {Form::each}; }  ///< Changes each value by itself.
  static Action mix() { return {Form::mix}; }    ///< Makes each field from all; in a product, not linearly.
  static Action times(std::vector<FactorCase> factors) { return {Form::multipliers, std::move(factors)}; }

  Form form = Form::none;
  std::vector<FactorCase> factors;
};

/// An action, made ready for one place in a call from `inputs` fields to `outputs`.
class ReadyAction {
 public:
  ReadyAction(const Action& action, const Plan& plan, const FftCase& test, Site site, int inputs,
              int outputs);
  ReadyAction(const ReadyAction&) = delete;

  /// Null for the form `none`.
  const Operator* op() const { return action_.form == Action::Form::none ? nullptr : &op_; }
  Batch reference(Batch given) const;

 private:
  Index place_of(const Index& cell) const;
  Value factor(int number, const Index& cell) const;
  void add_multiplier(int number);
  std::string expression() const;
  void change(double w, std::vector<Value>& values) const;
  void check_tile(const Tile& tile) const;
  template <class T>
  static void run_on(const Tile* tile, void* context);

  Action action_;
  FftCase test_;
  std::vector<Kind> kinds_;
  Site site_;
  Layout layout_;
  int fields_;
  int outputs_;
  std::vector<Mirror> factors_;
  std::vector<AnyMultiplier> multipliers_;
  std::string expression_;
  Operator op_;
};

}  // namespace repencil::test
