// Which program a call runs, and when the ranks vote, as a table.
#include "run/variant.hpp"

#include <gtest/gtest.h>

namespace repencil::core {
namespace {

using enum Variant;

struct Row {
  const char* name;
  PlanFacts plan;
  CallFacts call;
  Variant variant;
  bool votes;
};

constexpr Row rows[] = {
    {"only one program", {}, {.awaited = true}, separate, true},
    {"no checks", {.checks = false}, {.awaited = true}, separate, false},
    {"a timeout alone", {.checks = false, .has_timeout = true}, {}, separate, false},
    {"in place", {.has_in_place = true}, {.in_place = true}, in_place, true},
    {"in place, which the usual program allows", {}, {.in_place = true}, separate, true},
    {"out of place", {.has_in_place = true}, {}, separate, true},

    {"a function in a lone stage", {.has_guarded = true}, {.operator_can_throw = true}, guarded, true},
    {"a multiplier in a lone stage", {.has_guarded = true}, {}, separate, true},

    {"an operator on a split line",
     {.has_in_place = true, .has_unfolded = true},
     {.in_place = true, .has_operator = true},
     unfolded,
     true},
    {"a split line alone", {.has_unfolded = true}, {}, separate, true},

    {"mapped outputs",
     {.has_direct = true, .has_mapped_arrays = true},
     {.all_outputs_mapped = true},
     direct,
     true},
    {"mapped outputs without checks",
     {.has_direct = true, .checks = false, .has_mapped_arrays = true},
     {.all_outputs_mapped = true},
     direct,
     true},
    {"mapped outputs under a timeout",
     {.has_direct = true, .has_timeout = true, .has_mapped_arrays = true},
     {.all_outputs_mapped = true},
     direct,
     true},
    {"one output that is not mapped", {.has_direct = true, .has_mapped_arrays = true}, {}, separate, true},
    {"nothing allocated", {.has_direct = true, .checks = false}, {}, separate, false},
    {"mapped outputs in place",
     {.has_in_place = true, .has_direct = true, .has_mapped_arrays = true},
     {.in_place = true, .all_outputs_mapped = true},
     in_place,
     true},

    {"datatypes", {.has_unpacked = true}, {.awaited = true}, unpacked, true},
    {"datatypes without checks", {.has_unpacked = true, .checks = false}, {.awaited = true}, unpacked, false},
    {"datatypes in a request that may be dropped", {.has_unpacked = true}, {}, separate, true},
    {"datatypes in place", {.has_unpacked = true}, {.in_place = true, .awaited = true}, separate, true},
    {"datatypes in a halo",
     {.has_unpacked = true, .is_halo = true},
     {.in_place = true, .awaited = true},
     unpacked,
     true},
    {"datatypes under a timeout",
     {.has_unpacked = true, .checks = false, .has_timeout = true},
     {.awaited = true, .all_awaited = true},
     unpacked,
     true},
    {"datatypes under a timeout, while a peer does not wait",
     {.has_unpacked = true, .has_timeout = true},
     {.awaited = true},
     separate,
     true},
};

TEST(Variant, FollowsTheTable) {
  for (const Row& row : rows) {
    EXPECT_EQ(select_variant(row.plan, row.call), row.variant) << row.name;
    EXPECT_EQ(needs_vote(row.plan), row.votes) << row.name;
  }
}

TEST(Variant, IsAlwaysAProgramThatExistsAndNeverDependsOnChecks) {
  for (unsigned bits = 0; bits < 1U << 10U; ++bits) {
    const auto bit = [&](unsigned i) { return (bits >> i & 1U) != 0; };
    PlanFacts plan{bit(0), bit(1), bit(2), bit(3), true, bit(4), bit(5)};
    const CallFacts call{bit(6), bit(7), bit(8), bit(9)};
    const Variant variant = select_variant(plan, call);
    EXPECT_TRUE(variant == separate || (variant == in_place && plan.has_in_place) ||
                (variant == direct && plan.has_direct) || (variant == unpacked && plan.has_unpacked));
    plan.checks = false;
    EXPECT_EQ(select_variant(plan, call), variant);
  }
}

}  // namespace
}  // namespace repencil::core
