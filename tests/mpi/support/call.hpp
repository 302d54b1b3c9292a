// Runs any call of a transform, from m fields to n, and compares it with the reference. All of it is
// collective.
#pragma once

#include "mpi/support/action.hpp"

namespace repencil::test {

enum class Verb { forward, backward, apply, product };
inline constexpr Verb all_verbs[] = {Verb::forward, Verb::backward, Verb::apply, Verb::product};

/// An action on the spectra at one end of a product.
struct EndCase {
  Action action;
  int fields = 0;  ///< On the product's side, as in ProductEnds.
};

struct CallCase {
  Verb verb = Verb::forward;
  int inputs = 1;
  int outputs = 1;
  Action action;  ///< Only `forward` and `backward` can do without.
  EndCase before;
  EndCase after;
};

/// Calls the plan's function for `verb`, and waits. `op` is null for a plain transform.
void run_call(Plan& plan, Verb verb, const Buffers& in, const Buffers& out, const Operator* op,
              const ProductEnds& ends = {});
/// Arrays of the layout and type that such a call reads, or writes.
Mirror inputs_for(const Plan& plan, const FftCase& test, Verb verb, int fields);
Mirror outputs_for(const Plan& plan, const FftCase& test, Verb verb, int fields);

/// With `test.in_place`, each input that has an output at its position is that output.
void check_call(Plan& plan, const FftCase& test, const CallCase& call,
                const Mirror::Allocator& allocator = {});
/// Runs them in turn on one plan.
void check_calls(const FftCase& test, const std::vector<CallCase>& calls);

/// Any counts and operators that are valid for a plan of `test`.
CallCase draw_call(Dice& dice, const FftCase& test, Verb verb);

}  // namespace repencil::test
