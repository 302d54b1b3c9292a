// Checks the operators and the counts of fields of one call against the plan, and finds the call's form.
#pragma once

#include <algorithm>
#include <span>

#include "device/executor.hpp"
#include "plan/call_form.hpp"
#include "plan/job.hpp"

namespace repencil::core {

struct CallOperators {
  Operators at{};
  /// The fields that the operator at the turn takes and gives; 0 for as many as the call does.
  int inputs = 0;
  int outputs = 0;

  bool has_any() const { return at != Operators{}; }
  bool has_function() const {
    return std::ranges::any_of(
        at, [](auto* op) { return op != nullptr && op->form == Operator::Form::function; });
  }
};

// These two throw on this rank alone.

/// Sets `form.fields`, for a call from `inputs` arrays to `outputs`, on a plan that has `most` fields.
void count_fields(const CallOperators& given, int inputs, int outputs, int most, CallForm& form);

/// Then sets `form.operators`, and the addresses of the multipliers.
void bind_operators(const Operators& operators, Operation operation, const Job& job, const Schedule& schedule,
                    Executor& executor, std::span<std::byte*> addresses, CallForm& form);

/// One number for all of a form that the ranks must agree on.
std::int64_t signature_of(const CallForm& form);

}  // namespace repencil::core
