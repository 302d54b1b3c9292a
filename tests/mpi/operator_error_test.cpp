// A bad call with an operator is one error on all ranks, and leaves the outputs alone and the plan usable.
#include "mpi/support/call.hpp"

namespace repencil::test {
namespace {

/// A real plan of three fields, on which every rank owns cells.
class Refusals {
 public:
  explicit Refusals(const Options& options = test::options())
      : test{.shape = {14, 14, 2}, .transform = {.kinds = {Kind::rfft}, .fields = 3}, .options = options} {}

  /// Expects an error with `words`, and untouched outputs.
  void expect(Verb verb, int inputs, int outputs, const Operator* op,
              std::initializer_list<std::string> words, const ProductEnds& ends = {}) {
    SCOPED_TRACE(testing::Message() << "call " << static_cast<int>(verb) << " from " << inputs << " to "
                                    << outputs);
    const Mirror in = inputs_for(plan, test, verb, inputs);
    const Mirror out = outputs_for(plan, test, verb, outputs);
    expect_error([&] { run_call(plan, verb, in, out, op, ends); }, words);
    out.expect([](int, const Index&) { return std::nullopt; });
  }

  void expect_usable(Verb verb) { check_call(plan, test, {verb, 2, 3, Action::mix()}); }

  const FftCase test;
  Plan plan = test.plan();
  /// A valid operator for any counts and either site, which no test here lets run.
  const Operator any = on_host() ? Operator{.function = [](const Tile*, void*) { ADD_FAILURE() << "it ran"; }}
                                 : Operator{.form = Operator::Form::expression, .expression = "value *= 2"};
};

TEST(Errors, CountsBeyondThePlansAreRefused) {
  Refusals refusals;
  const Operator* any = &refusals.any;
  for (const Verb verb : all_verbs) {
    refusals.expect(verb, 4, 1, any, {"input", "4 fields", "3"});
    refusals.expect(verb, 1, 4, any, {"output", "4 fields", "3"});
    refusals.expect(verb, 0, 1, any, {"input", "no fields"});
    refusals.expect(verb, 1, 0, any, {"output", "no fields"});
    refusals.expect(verb, is_last() ? 4 : 3, 3, any, {last_rank(), "4 fields"});
    refusals.expect_usable(verb);
  }
  for (const int count : {4, -1}) {
    refusals.expect(Verb::product, 1, 1, any, {std::to_string(count)}, {.before = any, .inputs = count});
    refusals.expect(Verb::product, 1, 1, any, {std::to_string(count)}, {.outputs = count, .after = any});
  }
  refusals.expect_usable(Verb::product);
}

TEST(Errors, OnlyAnOperatorChangesTheCount) {
  Refusals refusals;
  refusals.expect(Verb::forward, 2, 1, nullptr, {"2", "1"});
  refusals.expect(Verb::backward, 2, 3, nullptr, {"2", "3"});
  refusals.expect(Verb::forward, 4, 4, nullptr, {"4 fields"});
  refusals.expect(Verb::product, 1, 1, &refusals.any, {"before"}, {.inputs = 2});
  refusals.expect(Verb::product, 1, 1, &refusals.any, {"after"}, {.outputs = 2});
  refusals.expect_usable(Verb::product);
}

TEST(Errors, RedistributionsAndHalosNeedAllFieldsAndTakeNoOperator) {
  const Layout layout = slabs({14, 14}, 0, {.ghosts = {1, 1}});
  const Mirror in(layout, real64, 2);
  const Operator op{.form = Operator::Form::real_multiplier, .multiplier = in.data()};
  for (const Problem& problem : {Problem(RedistributionProblem{real64, layout, layout, 2}),
                                 Problem(HaloProblem{real64, layout, {.fields = 2}})}) {
    Plan plan(MPI_COMM_WORLD, problem, options());
    expect_error([&] { forward(plan, in.first(1), in.first(1)); }, {"1 field", "2"});
    for (const Verb verb : all_verbs) expect_error([&] { run_call(plan, verb, in, in, &op); }, {});
  }
}

TEST(Errors, RanksThatPassOtherCountsAreTold) {
  if (world_size() == 1) GTEST_SKIP() << "one rank always agrees";
  Refusals refusals;
  const Operator* any = &refusals.any;
  const int count = is_last() ? 1 : 2;
  for (const Verb verb : all_verbs) {
    refusals.expect(verb, count, 2, any, {"fields"});
    refusals.expect(verb, 2, count, any, {"fields"});
    refusals.expect(verb, count, 3 - count, any, {"fields"});
    refusals.expect_usable(verb);
  }
  refusals.expect(Verb::forward, count, count, nullptr, {"fields"});
  refusals.expect(Verb::backward, count, count, nullptr, {"fields"});
  refusals.expect(Verb::product, 3, 3, any, {"fields"}, {.before = any, .inputs = count});
  refusals.expect(Verb::product, 3, 3, any, {"fields"}, {.outputs = count, .after = any});
  refusals.expect_usable(Verb::product);
}

TEST(Errors, RanksThatPassOtherOperatorsAreTold) {
  if (world_size() == 1) GTEST_SKIP() << "one rank always agrees";
  Refusals refusals;
  const Operator* any = &refusals.any;
  const Operator* only_last = is_last() ? any : nullptr;
  refusals.expect(Verb::forward, 2, 2, only_last, {"operator"});
  refusals.expect(Verb::backward, 2, 2, only_last, {"operator"});
  refusals.expect(Verb::product, 2, 2, any, {"operator"}, {.before = only_last});
  refusals.expect(Verb::product, 2, 2, any, {"operator"}, {.after = only_last});
  for (const Verb verb : all_verbs) refusals.expect_usable(verb);
  // As with any two different calls, this is the end of the plan.
  refusals.expect(is_last() ? Verb::apply : Verb::product, 2, 2, any,
                  {"different calls", "apply", "product"});
}

TEST(Errors, AnOperatorThatThePlanCannotRunIsRefused) {
  Refusals refusals;
  const Operator empty;
  const Operator foreign = on_host()
                               ? Operator{.form = Operator::Form::expression, .expression = "value *= 2"}
                               : Operator{.function = [](const Tile*, void*) {}};
  for (const Operator* op : {&empty, &foreign}) {
    const Operator* used = is_last() ? op : &refusals.any;
    for (const Verb verb : all_verbs) refusals.expect(verb, 1, 1, used, {last_rank()});
    refusals.expect(Verb::product, 1, 1, &refusals.any, {last_rank()}, {.before = used});
    refusals.expect(Verb::product, 1, 1, &refusals.any, {last_rank()}, {.after = used});
  }
  refusals.expect_usable(Verb::product);
}

TEST(Errors, BadMultipliersAreRefused) {
  Refusals refusals;
  const Mirror array(refusals.plan.operator_layout(), complex128);
  const AnyMultiplier good(array.data(), real64, {0, 0, 0});
  const auto refused = [&](Verb verb, int inputs, int outputs, const std::vector<AnyMultiplier>& list,
                           std::initializer_list<std::string> words) {
    const Operator op{.form = Operator::Form::multipliers, .multipliers = list};
    refusals.expect(verb, inputs, outputs, &op, words);
  };
  for (const Verb verb : all_verbs) {
    refused(verb, 3, 3, {good, good}, {"multiplier", "2", "3"});
    refused(verb, 1, 1, {good, good}, {"multiplier", "2"});
    refused(verb, 1, 1, {}, {"multiplier"});
    refused(verb, 2, 3, {good}, {"multiplier", "2", "3"});
    refused(verb, 2, 1, {good}, {"multiplier", "2"});
    const auto refused_on_last = [&](const AnyMultiplier& bad, const std::string& word) {
      refused(verb, 2, 2, {good, is_last() ? bad : good}, {last_rank(), "multiplier", word});
    };
    refused_on_last({nullptr, real64}, "null");
    refused_on_last({array.data(), Element::of<float>()}, "float");
    refused_on_last({array.data(), Element::of<std::int64_t>()}, "precision");
    refused_on_last({array.data(), real64, {1, 0}}, "strides");
    refused_on_last({array.data(), real64, {0, 0, 0, 1}}, "strides");
    refused_on_last({array.data(), real64, {0, -1, 0}}, "strides");
    refusals.expect_usable(verb);
  }
  refused(Verb::product, 1, 1, {{array.data(), complex128, {0, 0, 0}}}, {"real field", "multiplier"});
}

TEST(Errors, AnOutputMayOverlapOnlyItsOwnInput) {
  Refusals refusals;
  const Layout& larger = refusals.plan.output_layout();
  const Mirror arrays(larger, complex128, 3, 2 * refusals.plan.input_layout().size() * sizeof(Value));
  const Buffer a{arrays.data(0)};
  const Buffer b{arrays.data(1)};
  const Buffer c{arrays.data(2)};
  const Buffer inside_a{static_cast<const Value*>(a.data) + 1};
  for (const Verb verb : all_verbs) {
    const auto refused = [&](const std::vector<Buffer>& in, const std::vector<Buffer>& out) {
      expect_error(
          [&] {
            run_call(refusals.plan, verb, {in.data(), in.size()}, {out.data(), out.size()}, &refusals.any);
          },
          {last_rank(), "overlap"});
    };
    refused({a, b}, {is_last() ? b : c});
    refused({a}, {b, is_last() ? a : c});
    refused({a}, {b, is_last() ? b : c});
    refused({a, b}, {is_last() ? inside_a : c});
    refusals.expect_usable(verb);
  }
}

TEST(Errors, RanksThatRunInRoundsRefuseWhatTheyHaveGivenUp) {
  if (world_size() == 1) GTEST_SKIP() << "one rank has no exchange to run in rounds";
  Refusals two(with({{"choice", "rounds=2"}}));
  for (const Verb verb : all_verbs) two.expect(verb, 2, 2, &two.any, {"workspace"});
  check_fft(two.plan, two.test);

  Refusals one(with({{"choice", "rounds=1"}}));
  for (const Verb verb : {Verb::apply, Verb::product}) one.expect(verb, 2, 2, &one.any, {"workspace"});
  for (const Verb verb : {Verb::forward, Verb::backward}) one.expect_usable(verb);
}

}  // namespace
}  // namespace repencil::test
