// Which of an operation's programs a call runs. No MPI.
#pragma once

#include "plan/schedule.hpp"

namespace repencil::core {

/// What holds for all calls of one operation of a plan. Only `has_in_place` may differ between ranks.
struct PlanFacts {
  bool has_in_place = false;  ///< Which programs exist beside `separate`.
  bool has_direct = false;
  bool has_unpacked = false;
  bool is_halo = false;
  bool checks = true;
  bool has_timeout = false;
  bool has_mapped_arrays = false;  ///< Whether `allocate` has given out memory that peers can store into.
  bool has_guarded = false;
  bool has_unfolded = false;
};

/// What holds for one call on one rank.
struct CallFacts {
  bool in_place = false;
  bool awaited = false;  ///< Whether the caller is in `wait`, and so cannot leave the call unfinished.
  // These come from the vote, and are false without one.
  bool all_outputs_mapped = false;  ///< Whether all ranks' outputs are parts of one such allocation.
  bool all_awaited = false;
  bool operator_can_throw = false;  ///< On any rank; without a vote, on this one.
  /// On this rank. It is false if the vote has failed, as it does if ranks differ in this.
  bool has_operator = false;
};

/// Whether the ranks vote as a call starts: on errors, or because the variant depends on all of them.
constexpr bool needs_vote(const PlanFacts& plan) {
  return plan.checks || (plan.has_direct && plan.has_mapped_arrays) ||
         (plan.has_unpacked && plan.has_timeout);
}

/// Whether the variant still depends on how the caller waits.
constexpr bool may_be_unpacked(const PlanFacts& plan, bool in_place) {
  return plan.has_unpacked && (!in_place || plan.is_halo);
}

constexpr Variant select_variant(const PlanFacts& plan, const CallFacts& call) {
  if (plan.has_guarded && call.operator_can_throw) return Variant::guarded;
  if (plan.has_unfolded && call.has_operator) return Variant::unfolded;
  if (plan.has_direct && call.all_outputs_mapped && !call.in_place) return Variant::direct;
  // An MPI collective cannot be cancelled, so it gets the caller's arrays only in a call that will end: one
  // that cannot be given up here, and under a time limit one that every rank is already waiting for.
  const bool will_end = call.awaited && (!plan.has_timeout || call.all_awaited);
  if (may_be_unpacked(plan, call.in_place) && will_end) return Variant::unpacked;
  return plan.has_in_place && call.in_place ? Variant::in_place : Variant::separate;
}

}  // namespace repencil::core
