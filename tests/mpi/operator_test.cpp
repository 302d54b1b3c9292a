// Operators on a spectrum, from m fields to n, and calls with fewer fields than the plan has.
#include "mpi/support/call.hpp"

namespace repencil::test {
namespace {

using enum Kind;

/// The three calls whose operator is on the spectrum.
std::vector<CallCase> on_spectrum(int inputs, int outputs, const Action& action) {
  return {{Verb::forward, inputs, outputs, action},
          {Verb::backward, inputs, outputs, action},
          {Verb::apply, inputs, outputs, action}};
}

TEST(Operators, TheySeeTheStoredSpectrumInEveryNorm) {
  for (const Norm norm : {Norm::backward, Norm::forward, Norm::ortho, Norm::none}) {
    for (const Kind kind : {fft, rfft, dct1}) {
      check_calls({.shape = {5, 4, 6}, .transform = {{kind}, norm}, .single = norm == Norm::ortho},
                  on_spectrum(1, 1, Action::each()));
    }
  }
}

TEST(Operators, TheyGoFromAnyCountOfFieldsToAnyOther) {
  for (const bool in_place : {false, true}) {
    for (const Kind kind : {fft, rfft}) {
      const FftCase test{
          .shape = {5, 6, 4}, .transform = {.kinds = {kind}, .fields = 4}, .in_place = in_place};
      Plan plan = test.plan();
      for (const auto& [inputs, outputs] : {std::pair{4, 1}, {1, 4}, {2, 2}, {3, 2}, {2, 3}}) {
        for (const CallCase& call : on_spectrum(inputs, outputs, Action::mix())) check_call(plan, test, call);
      }
    }
  }
}

TEST(Operators, TheyKeepToTheOperatorLayoutWhereverTheSpectrumIsStored) {
  const Shape shape{6, 7, 8};
  for (int axis = 0; axis < 3; ++axis) {
    FftCase test{
        shape, {.kinds = {rfft}, .modes = {4, 7, 6}, .fields = 2}, slabs(shape, 0, {.ghosts = {1, 1, 2}})};
    test.transform.spectrum = slabs(test.spectrum_shape(), axis, {.ghosts = {0, 1, 1}, .order = {2, 0, 1}});
    check_calls(test, on_spectrum(2, 1, Action::mix()));
    check_calls(test, on_spectrum(1, 2, Action::times({{true}, {false, Index{1}}})));
  }
}

TEST(Operators, AGradientTakesOneField) {
  const Action gradient = Action::times({{true, Index{0}}, {true, Index{1}}, {true, Index{2}}});
  for (const bool single : {false, true}) {
    for (const Kind kind : {fft, rfft}) {
      check_calls({.shape = {6, 5, 8},
                   .transform = {.kinds = {kind}, .fields = 3},
                   .single = single,
                   .in_place = single},
                  on_spectrum(1, 3, gradient));
    }
  }
}

TEST(Operators, MultipliersBroadcastAlongAnyAxes) {
  for (const Kind kind : {rfft, dct2}) {
    const FftCase test{{6, 5, 7}, {.kinds = {kind}, .grid = grid_over(2, 3), .fields = 2}};
    std::vector<CallCase> calls;
    for (const Index& axes : {Index{}, {0}, {1}, {2}, {0, 1}, {0, 2}, {1, 2}, {0, 1, 2}}) {
      const Verb verb = all_verbs[calls.size() % 3];
      calls.push_back({verb, 2, 2, Action::times({{kind == rfft, axes}})});
      calls.push_back({verb, 2, 2, Action::times({{}, {false, axes}})});
    }
    calls.push_back({Verb::apply, 1, 2, Action::times({{}})});
    check_calls(test, calls);
  }
}

TEST(Operators, APlanWithALineAxisTakesEveryOperator) {
  for (int axis = 0; axis < 3; ++axis) {
    FftCase test{{6, 5, 8}, {.kinds = {dct2, dct2, dct2}, .fields = 2, .line_axis = axis}};
    test.transform.kinds[axis] = none;
    test.transform.kinds[(axis + 1) % 3] = axis == 1 ? dst1 : rfft;
    Plan plan = test.plan();
    // An expression that mixes fields would get lines.
    for (const Action& action : {Action::times({{}, {false, Index{axis}}}), Action::each(),
                                 on_host() ? Action::mix() : Action::each()}) {
      for (const Verb verb : all_verbs) check_call(plan, test, {verb, 1, 2, action});
    }
    check_call(plan, test, {Verb::product, 2, 1, Action::mix(), {Action::each()}});
  }
}

TEST(Operators, RandomCallsTakeTurnsOnRandomPlans) {
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Dice dice(seed);
    const int axes = on_host() ? dice.roll(1, 4) : 3;  // Each count has expressions of its own to compile.
    FftCase test = dice.fft(dice.shape(axes, 9 - axes));
    dice.resize(test);
    if (dice.flip()) test.field = dice.layout(test.shape);
    if (dice.flip()) test.transform.spectrum = dice.layout(test.spectrum_shape());
    test.transform.fields = dice.roll(1, 3);
    test.in_place = dice.roll(0, 2) == 0;
    test.options.ranks_per_node = dice.roll(1, 4);
    std::vector<CallCase> calls;
    for (const Verb verb : all_verbs) calls.push_back(draw_call(dice, test, verb));
    check_calls(test, calls);
  }
}

TEST(FewerFields, AnyCountsTakeTurnsOnOnePlan) {
  std::vector<CallCase> calls;
  for (const int count : {1, 4, 2, 3, 1}) {
    calls.push_back({Verb::forward, count, count});
    calls.push_back({Verb::backward, 5 - count, 5 - count});
  }
  for (const Options& options :
       {options(), with({{"ranks_per_node", "2"}, {"chunks", "3"}}), with({{"check", "off"}})}) {
    FftCase test{.shape = {6, 7, 4}, .transform = {.kinds = {rfft}, .fields = 4}, .options = options};
    check_calls(test, calls);
    test.transform.grid = grid_over(2, 3);
    test.transform.spectrum = slabs(test.spectrum_shape(), 0);
    test.in_place = true;
    check_calls(test, calls);
  }
}

TEST(FewerFields, APlanThatRunsInRoundsTakesThem) {
  check_calls({.shape = {12, 12, 3},
               .transform = {.kinds = {fft}, .fields = 3},
               .options = with({{"choice", "rounds=3"}})},
              {{Verb::forward, 1, 1}, {Verb::backward, 2, 2}, {Verb::forward, 3, 3}, {Verb::backward, 1, 1}});
}

}  // namespace
}  // namespace repencil::test
