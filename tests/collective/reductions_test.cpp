#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "collective/ways.hpp"

namespace repencil::test {
namespace {

// Past the length at which MPI libraries change to their vector code.
constexpr int length = 150;

std::uint64_t noise(int rank, int i) {
  std::uint64_t x = (rank * 1000 + i + 1) * 0x9E3779B97F4A7C15;
  x = (x ^ (x >> 31)) * 0xBF58476D1CE4E5B9;
  return x ^ (x >> 29);
}

/// Floats are small integers, whose sums and products are exact in any order. Other integers use all their
/// bits.
template <class T>
T operand(Reduction reduction, int rank, int i) {
  const std::uint64_t bits = noise(rank, i);
  const int small = static_cast<int>(bits % 5) - 2;
  if constexpr (requires(T x) { x.location; }) {
    return {static_cast<decltype(T::value)>(small), static_cast<std::int64_t>(bits >> 20)};
  } else if constexpr (requires(T x) { x.imag(); }) {
    return T(small, static_cast<int>(bits / 5 % 3) - 1);
  } else if constexpr (std::is_same_v<T, bool>) {
    return bits % 7 < static_cast<unsigned>(i % 8);
  } else {
    const bool may_overflow = std::is_signed_v<T> && sizeof(T) >= 4 && reduction <= Reduction::product;
    if (std::is_floating_point_v<T> || may_overflow) return static_cast<T>(small);
    return static_cast<T>(bits % 4 == 0 ? 0 : bits >> 3 | bits << 61);
  }
}

template <class T>
T fold(Reduction reduction, T a, T b) {
  if constexpr (requires { a.location; }) {
    if (a.value == b.value) return a.location < b.location ? a : b;
    return (reduction == Reduction::min_location ? a.value < b.value : a.value > b.value) ? a : b;
  } else if constexpr (std::is_integral_v<T>) {
    const auto x = std::uint64_t(a);  // NOLINT(bugprone-signed-char-misuse): it wraps as the type does.
    const auto y = std::uint64_t(b);  // NOLINT(bugprone-signed-char-misuse)
    const std::uint64_t results[] = {x + y,  x * y,    a < b ? x : y, a < b ? y : x, x && y,
                                     x || y, !x != !y, x & y,         x | y,         x ^ y};
    return static_cast<T>(results[static_cast<int>(reduction)]);
  } else {
    if constexpr (std::is_floating_point_v<T>) {
      if (reduction >= Reduction::min) return reduction == Reduction::min ? std::min(a, b) : std::max(a, b);
    }
    return reduction == Reduction::sum ? a + b : a * b;
  }
}

/// Whether `result` is the reduction over the first `ranks` ranks; for none, whether it changes no operand.
template <class T>
bool is_result(Reduction reduction, int ranks, int i, const void* result) {
  const bool logical = reduction >= Reduction::logical_and && reduction <= Reduction::logical_xor;
  T expected = operand<T>(reduction, 0, i);
  T actual = *static_cast<const T*>(result);
  if (ranks == 0) actual = fold(reduction, actual, expected);
  if (logical) expected = fold(Reduction::logical_or, expected, expected);
  for (int rank = 1; rank < ranks; ++rank)
    expected = fold(reduction, expected, operand<T>(reduction, rank, i));
  return actual == expected;
}

struct Type {
  template <class T>
  explicit Type(T /*sample*/)
      : datatype(Datatype::of<T>()),
        make([](Reduction reduction, int i, void* at) {
          *static_cast<T*>(at) = operand<T>(reduction, world_rank(), i);
        }),
        is_right(is_result<T>) {}

  Datatype datatype;
  void (*make)(Reduction, int, void*);
  bool (*is_right)(Reduction, int, int, const void*);
};

template <class... T>
std::vector<Type> real_types() {
  return {Type(T{})..., Type(Located<T>{})..., Type(bool{}), Type(std::complex<float>{}),
          Type(std::complex<double>{})};
}

void check_reduction(const Way& way, const Type& type, Reduction reduction, Verb verb, int count,
                     bool in_place) {
  const int rank = world_rank();
  const int root = world_size() / 2;
  const std::int64_t unit = type.datatype.bytes;
  std::vector<char> in(count * unit);
  for (int i = 0; i < count; ++i) type.make(reduction, i, &in[i * unit]);
  std::vector<char> out = in_place ? in : std::vector<char>(in.size(), 1);
  const std::vector<char> before = out;
  way({verb,
       root,
       type.datatype,
       {reduction},
       {in_place ? out.data() : in.data(), count},
       {out.data(), count}});
  const int ranks = verb == Verb::scan ? rank + 1 : verb == Verb::exscan ? rank : world_size();
  int wrong = 0;
  for (int i = 0; i < count; ++i) wrong += type.is_right(reduction, ranks, i, &out[i * unit]) ? 0 : 1;
  EXPECT_TRUE(verb == Verb::reduce && rank != root ? out == before : wrong == 0)
      << "verb " << static_cast<int>(verb) << ", reduction " << static_cast<int>(reduction) << ", number "
      << static_cast<int>(type.datatype.number) << ", count " << count << ", in place " << in_place;
}

constexpr std::array reducing_verbs{Verb::reduce, Verb::allreduce, Verb::scan, Verb::exscan};

TEST(Reductions, EveryDefinedPairMatchesASerialFold) {
  Communicator comm = Communicator::world();
  comm.set_checks(false);
  int pairs = 0;
  for (const Type& type : real_types<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                                     std::uint16_t, std::uint32_t, std::uint64_t, float, double>()) {
    for (int number = 0; number < static_cast<int>(Reduction::custom); ++number) {
      const auto reduction = static_cast<Reduction>(number);
      if (!is_defined(reduction, type.datatype)) continue;
      ++pairs;
      for (const Verb verb : reducing_verbs) {
        check_reduction([&](const Collective& call) { comm.run(call); }, type, reduction, verb, length,
                        pairs % 2 == 0);
      }
    }
  }
  // Integers, floats, complex numbers, bool, and located values.
  EXPECT_EQ(pairs, 8 * 10 + 2 * 4 + 2 * 2 + 8 + 10 * 2);
}

TEST(Reductions, GiveOneResultInEveryWay) {
  each_way([](const Way& way) {
    for (const Verb verb : reducing_verbs) {
      for (const bool in_place : {false, true}) {
        check_reduction(way, Type(double{}), Reduction::sum, verb, 4 * length, in_place);
        check_reduction(way, Type(Located<float>{}), Reduction::max_location, verb, 13, in_place);
      }
      check_reduction(way, Type(int{}), Reduction::logical_xor, verb, 0, false);
    }
  });
}

/// x -> scale * x + shift. Composition is associative but does not commute.
struct Affine {
  std::int64_t scale = 1;
  std::int64_t shift = 0;

  bool operator==(const Affine&) const = default;
};

TEST(Reductions, ApplyAFunctionInRankOrder) {
  const Communicator comm = Communicator::world();
  std::int64_t modulus = 1009;  // Not a constant, so that the function has state.
  const auto then = [modulus](const Affine& a, const Affine& b) {
    return Affine{a.scale * b.scale % modulus, (a.shift * b.scale + b.shift) % modulus};
  };
  const auto up_to = [&](int ranks) {
    Affine result;
    for (int rank = 0; rank < ranks; ++rank) result = then(result, {rank + 2, 3 * rank + 1});
    return result;
  };
  const int rank = comm.rank();
  const Affine mine{rank + 2, 3 * rank + 1};
  EXPECT_EQ(comm.allreduce(mine, then), up_to(comm.size()));
  EXPECT_EQ(comm.start().allreduce(std::vector(900, mine), then).wait(),
            std::vector(900, up_to(comm.size())));
  EXPECT_EQ(comm.reduce(mine, then, comm.size() - 1).value_or(up_to(rank + 1)), up_to(rank + 1));
  EXPECT_EQ(comm.scan(mine, then), up_to(rank + 1));
  EXPECT_EQ(comm.exscan(mine, then), up_to(rank));
  Affine both = mine;
  comm.start().exscan(both, both, then).wait();
  EXPECT_EQ(both, rank == 0 ? mine : up_to(rank));
}

TEST(Reductions, LocateTheFirstNaN) {
  const Communicator comm = Communicator::world();
  const int first = comm.size() / 2;
  const Located<double> mine{comm.rank() >= first ? std::nan("") : -1.0, comm.rank()};
  EXPECT_EQ(comm.allreduce(mine, min_location).location, first);
  EXPECT_EQ(comm.allreduce(mine, max_location).location, first);
}

template <class T, class Op>
constexpr bool compiles = requires(Communicator comm, T value, Op op) {
  comm.allreduce(value, op);
};

static_assert(compiles<std::complex<float>, decltype(product)> &&
              !compiles<std::complex<float>, decltype(max)>);
static_assert(compiles<std::vector<long long>, decltype(bit_or)> &&
              !compiles<std::vector<double>, decltype(bit_or)>);
static_assert(compiles<bool, decltype(logical_and)> && !compiles<bool, decltype(sum)>);
static_assert(compiles<Located<int>, decltype(min_location)> && !compiles<Located<int>, decltype(min)>);
static_assert(!compiles<int, decltype(max_location)> && !compiles<Affine, decltype(sum)>);
static_assert(!compiles<double*, decltype(sum)> && !compiles<std::vector<std::string>, std::plus<>>);

}  // namespace
}  // namespace repencil::test
