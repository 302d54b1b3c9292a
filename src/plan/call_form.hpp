// Fits a program to one call: to how many fields that has, and to its operators.
#pragma once

#include <array>
#include <vector>

#include "plan/schedule.hpp"

namespace repencil::core {

/// All of a call that its kernels depend on, but for addresses.
struct CallForm {
  struct Factors {
    Index strides;
    bool complex = false;

    bool operator==(const Factors&) const = default;
  };
  struct Operator {
    bool present = false;
    Reach reach = Reach::value;
    std::vector<Factors> multipliers = {};

    bool operator==(const Operator&) const = default;
  };

  std::array<int, slots + 1> fields{};  ///< Before each slot, and after the last.
  std::array<Operator, slots> operators{};

  /// That of a call with so many fields and no operators.
  static CallForm plain(int fields) { return {{fields, fields, fields, fields}}; }
  bool operator==(const CallForm&) const = default;
};

/// A program of that schedule with the form's operators at their sites, and only the form's fields in its
/// boxes. Its buffers and chunks stay, so no other rank needs to know.
Program program_for(const CallForm& form, const Schedule& schedule, Program program);

/// The calls that a plan is ready for from the start: `forward`, `backward` and `apply`, with all fields.
std::vector<std::pair<const Program*, CallForm>> usual_calls(const Schedule& schedule);

}  // namespace repencil::core
