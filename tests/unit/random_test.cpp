// Seeded random problems, with the plans of all ranks run in one process.
// TEST_CASES sets how many are drawn, and TEST_SEED the first seed; a failure prints its own.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <random>

#include "base/text.hpp"
#include "cluster.hpp"
#include "cuda/engines.hpp"
#include "definitions.hpp"
#include "emulator.hpp"
#include "geometry/grid.hpp"
#include "plan/exchange.hpp"

namespace repencil::test {
namespace {

using core::Operation;
using core::Variant;
using std::int64_t;

template <class Visit>
void each_cell(const Box& box, Visit visit) {
  if (box.empty()) return;
  Index cell = box.lower;
  do {
    visit(cell);
  } while (detail::next_cell(cell, box, core::natural_order(box.axes()), box.axes()));
}

class Draw {
 public:
  /// Large arrays outgrow the cache, and so take the paths that fetch ahead and stream.
  Draw(int seed, bool large) : random_(seed), large_(large) {}

  int ranks() { return large_ ? number(1, 2) : number(1, one_in(4) ? 16 : 8); }

  int number(int64_t least, int64_t most) { return static_cast<int>(least + random_() % (most - least + 1)); }
  bool one_in(int n) { return number(1, n) == 1; }

  Shape shape() {
    if (large_) return {number(26, 32), number(26, 32), number(26, 32), one_in(2) ? 32 : number(33, 40)};
    const int axes = one_in(8) ? number(5, max_axes) : number(1, 4);
    const int most = std::array{150, 44, 20, 8, 4, 3, 3, 2}[axes - 1];
    Shape result;
    for (int axis = 0; axis < axes; ++axis) result.push_back(number(1, most));
    return result;
  }

  /// A grid, or boxes cut in two again and again; some may be empty.
  std::vector<Layout> layouts(const Shape& shape, int ranks, int most_ghosts) {
    std::vector<Box> boxes{Box::whole(shape)};
    while (std::ssize(boxes) < ranks) {
      const int which = number(0, std::ssize(boxes) - 1);
      const int axis = number(0, shape.size() - 1);
      boxes.push_back(boxes[which]);
      boxes[which].upper[axis] = boxes.back().lower[axis] =
          number(boxes[which].lower[axis], boxes[which].upper[axis]);
    }
    if (one_in(2)) {
      Index grid = Index::filled(shape.size(), 1);
      for (int left = ranks, factor = 2; left > 1; ++factor) {
        for (; left % factor == 0; left /= factor) grid[number(0, shape.size() - 1)] *= factor;
      }
      for (int rank = 0; rank < ranks; ++rank) boxes[rank] = core::block_of(shape, grid, rank);
    }
    std::shuffle(boxes.begin(), boxes.end(), random_);
    std::vector<Layout> result;
    result.reserve(ranks);
    const Storage shared = storage(shape.size(), most_ghosts);
    for (const Box& box : boxes)
      result.emplace_back(shape, box, one_in(4) ? storage(shape.size(), most_ghosts) : shared);
    return result;
  }

  /// On nodes in runs, in turn or at random, with any way of sending between them.
  Cluster cluster(const std::vector<Problem>& problems, std::string choice = "") {
    const int ranks = static_cast<int>(problems.size());
    const int form = number(0, 2);
    const int size = number(1, 6);
    std::vector<int> nodes(ranks);
    for (int rank = 0; rank < ranks; ++rank)
      nodes[rank] = std::array{rank / size, rank % size, number(0, ranks / size) % ranks}[form];
    if (one_in(3)) choice += " aggregate=off";
    if (one_in(4)) choice += fmt::format(" rounds={}", number(1, one_in(2) ? 4 : 12));
    core::least_lane_bytes = one_in(2) ? 1 : 128 << 10;
    return {problems, options(), choice, nodes};
  }

 private:
  Options options() {
    const std::vector<std::string> sets = core::instruction_sets({});
    Options result{.transport = one_in(4) ? "p2p" : "auto",
                   .threads = one_in(16) ? 2 : 1,
                   .chunks = one_in(3) ? 1 : number(2, 6)};
    result.simd = sets[number(0, std::ssize(sets) - 1)];
    if (one_in(3)) result.tile_bytes = number(1, 5000);
    return result;
  }

  Storage storage(int axes, int most_ghosts) {
    Storage result{{}, core::natural_order(axes)};
    if (one_in(2)) std::shuffle(result.order.begin(), result.order.end(), random_);
    for (int axis = 0; axis < axes; ++axis) {
      result.ghosts.push_back(axis < 3 ? number(0, most_ghosts) : 0);
      result.padding.push_back(axis < 3 && one_in(4) ? number(1, 3) : 0);
    }
    return result;
  }

  std::mt19937_64 random_;
  bool large_;
};

/// Every field of every rank, as raw bytes that start at a cache line, 16 bytes past one, or `least_skew`
/// past.
class Arrays {
 public:
  static constexpr std::byte untouched{0x7f};
  static inline int least_skew = 1;

  Arrays(Draw& draw, int ranks, int fields, const std::function<int64_t(int)>& bytes)
      : fields_(fields), skew_(std::array{0, 16, least_skew}[draw.number(0, 2)]) {
    CacheLine blank;
    blank.bytes.fill(untouched);
    for (int i = 0; i < ranks * fields; ++i)
      memory_.emplace_back(bytes(i / fields) / sizeof blank + 2, blank);
  }

  std::byte* at(int rank, int field) {
    return reinterpret_cast<std::byte*>(memory_[rank * fields_ + field].data()) + skew_;
  }
  operator Cluster::Arrays() {
    return [this](int rank, int field) { return at(rank, field); };
  }
  bool operator==(const Arrays&) const = default;

 private:
  struct alignas(64) CacheLine {
    std::array<std::byte, 64> bytes;
    bool operator==(const CacheLine&) const = default;
  };

  int fields_;
  int skew_;
  std::vector<std::vector<CacheLine>> memory_;
};

void for_seeds(int usual_cases, const std::function<void(Draw&)>& test, bool large = false) {
  const char* first = std::getenv("TEST_SEED");
  const char* cases = std::getenv("TEST_CASES");
  const int start = first != nullptr ? std::stoi(first) : 0;
  const int count = cases != nullptr ? std::stoi(cases) : usual_cases;
  for (int seed = start; seed < start + count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("replay with TEST_SEED={} TEST_CASES=1", seed));
    Draw draw(seed, large);
    EXPECT_NO_THROW(test(draw));
  }
}

void redistribution(Draw& draw) {
  const Shape shape = draw.shape();
  const int ranks = draw.ranks();
  const int fields = draw.one_in(3) ? 3 : 1;
  const Element element{std::array{1, 2, 3, 4, 8, 16, 24}[draw.number(0, 6)]};
  const std::array layouts{draw.layouts(shape, ranks, 1), draw.layouts(shape, ranks, 1)};
  std::vector<Problem> problems(ranks);
  for (int rank = 0; rank < ranks; ++rank)
    problems[rank] = RedistributionProblem{element, layouts[0][rank], layouts[1][rank], fields};
  Cluster cluster = draw.cluster(problems);

  const Arrays blank(draw, ranks, fields, [&](int rank) {
    return element.bytes * std::max(layouts[0][rank].size(), layouts[1][rank].size());
  });
  const auto fill = [&](Arrays arrays, int side) {
    for (int i = 0; i < ranks * fields; ++i) {
      const Layout& layout = layouts[side][i / fields];
      each_cell(layout.box(), [&](const Index& cell) {
        std::uint64_t hash = 1 + i % fields;
        for (const int64_t index : cell) hash = (hash + index) * 0x9e3779b97f4a7c15;
        std::byte* value = arrays.at(i / fields, i % fields) + layout.offset(cell) * element.bytes;
        for (int k = 0; k < element.bytes; ++k) value[k] = static_cast<std::byte>((hash >> (56 - 2 * k)));
      });
    }
    return arrays;
  };
  const int from = draw.number(0, 1);
  const bool separate = cluster.schedule(0).program(Operation::forward).needs_separate_arrays;
  const auto variant = separate ? Variant::separate : static_cast<Variant>(draw.number(0, 2));
  Arrays in = fill(blank, from);
  Arrays other = blank;
  Arrays& out = variant == Variant::in_place ? in : other;
  const Arrays expected = fill(out, 1 - from);
  cluster.run(from == 0 ? Operation::forward : Operation::backward, variant, in, out);
  EXPECT_TRUE(out == expected);
  EXPECT_TRUE(&in == &out || in == fill(blank, from));
}

void halo(Draw& draw) {
  const Shape shape = draw.shape();
  const int ranks = draw.ranks();
  Boundary boundary{{}, draw.one_in(2), draw.one_in(3) ? 2 : 1};
  for (int axis = 0; axis < shape.size(); ++axis) boundary.periodic.push_back(draw.one_in(2));
  const std::vector<Layout> layouts = draw.layouts(shape, ranks, draw.number(1, 4));
  std::vector<Problem> problems(ranks);
  for (int rank = 0; rank < ranks; ++rank)
    problems[rank] = HaloProblem{Element::of<int64_t>(), layouts[rank], boundary};
  Cluster cluster = draw.cluster(problems);

  std::vector<std::vector<int64_t>> arrays(ranks * boundary.fields);
  for (int i = 0; i < std::ssize(arrays); ++i) {
    arrays[i].resize(layouts[i / boundary.fields].size());
    for (int64_t& value : arrays[i]) value = draw.number(0, 1000000);
  }
  const bool adds = draw.one_in(2);
  auto expected = arrays;
  for (int i = 0; i < std::ssize(arrays); ++i) {
    const Layout& layout = layouts[i / boundary.fields];
    each_cell(layout.ghosted_box(), [&](const Index& ghost) {
      Index cell = ghost;
      int outside = 0;
      for (int axis = 0; axis < shape.size(); ++axis) {
        outside += ghost[axis] < layout.box().lower[axis] || ghost[axis] >= layout.box().upper[axis] ? 1 : 0;
        if (boundary.periodic[axis]) cell[axis] = (cell[axis] % shape[axis] + shape[axis]) % shape[axis];
      }
      for (int owner = 0; owner < ranks; ++owner) {
        if (outside == 0 || (outside > 1 && !boundary.corners) || !layouts[owner].box().contains(cell))
          continue;
        int64_t& owned = expected[owner * boundary.fields + i % boundary.fields][layouts[owner].offset(cell)];
        int64_t& mirror = expected[i][layout.offset(ghost)];
        (adds ? owned : mirror) = adds ? owned + mirror : owned;
      }
    });
  }
  const auto address = [&](int rank, int field) { return arrays[rank * boundary.fields + field].data(); };
  cluster.run(adds ? Operation::backward : Operation::forward, Variant::in_place, address, address);
  EXPECT_TRUE(arrays == expected);
}

template <class Real>
class TransformCase {
 public:
  explicit TransformCase(Draw& draw) : draw_(draw), shape_(draw.shape()), ranks_(draw.ranks()) {
    const bool complex = draw.one_in(2);
    const int real_axis = complex || draw.one_in(3) ? -1 : draw.number(0, shape_.size() - 1);
    Shape spectrum_shape;
    for (int axis = 0; axis < shape_.size(); ++axis) {
      Kind kind = draw.one_in(4) ? Kind::none : static_cast<Kind>(draw.number(3, 10));
      if ((complex || real_axis >= 0) && draw.one_in(2)) kind = Kind::fft;
      if (kind == Kind::dct1 && shape_[axis] == 1) kind = Kind::dst1;
      if (axis == real_axis) kind = Kind::rfft;
      if (kind == Kind::none && draw.one_in(2)) transform_.line_axis = axis;
      transform_.kinds.push_back(kind);
      transform_.modes.push_back(kind != Kind::none && draw.one_in(4) ? draw.number(1, shape_[axis])
                                                                      : shape_[axis]);
      spectrum_shape.push_back(kind == Kind::rfft ? transform_.modes[axis] / 2 + 1 : transform_.modes[axis]);
    }
    transform_.norm = static_cast<Norm>(draw.number(0, 2));
    transform_.fields = draw.one_in(4) ? 2 : 1;
    const auto element = [](bool is) { return is ? Element::of<std::complex<Real>>() : Element::of<Real>(); };
    elements_ = {element(complex), element(complex || real_axis >= 0)};

    const std::array layouts{draw.layouts(shape_, ranks_, 1), draw.layouts(spectrum_shape, ranks_, 1)};
    const std::array named{!draw.one_in(3), draw.one_in(2)};
    std::vector<Problem> problems;
    for (int rank = 0; rank < ranks_; ++rank) {
      FftProblem problem{elements_[0], elements_[1], shape_, transform_};
      if (named[0]) problem.field = layouts[0][rank];
      if (named[1]) problem.transform.spectrum = layouts[1][rank];
      problems.emplace_back(problem);
    }
    cluster_ =
        draw.cluster(problems, std::array{"", "pencils", named[0] ? "" : "grid=nodes"}[draw.number(0, 2)]);
  }

  TransformCase(Draw& draw, const Shape& shape, const std::vector<int>& nodes)
      : draw_(draw),
        shape_(shape),
        ranks_(static_cast<int>(nodes.size())),
        transform_{.kinds = {Kind::fft, Kind::fft, Kind::rfft}, .modes = shape},
        elements_{Element::of<Real>(), Element::of<std::complex<Real>>()} {
    cluster_.emplace(std::vector<Problem>(ranks_, FftProblem{elements_[0], elements_[1], shape, transform_}),
                     Options{}, "", nodes);
    EXPECT_TRUE(cluster_->schedule(0).is_aggregated());
  }

  /// The backward transform and `apply` are checked through the defining sum of the forward one.
  void check() {
    std::vector<Dense> field(transform_.fields, Dense{shape_});
    for (Dense& one : field) {
      for (Exact& value : one.values)
        value = Exact(draw_.number(-99, 99), elements_[0].complex ? draw_.number(-99, 99) : 0);
    }
    std::vector<Dense> spectrum = by_definition(field);
    expect_close(run(Operation::forward, field), spectrum, "forward");
    std::vector<Dense> smooth = run(Operation::backward, spectrum);
    expect_close(by_definition(smooth), spectrum, "backward");
    if (transform_.modes == shape_) expect_close(smooth, field, "round trip");
    if (cluster_->schedule(0).choice.rounds > 0) return;

    const auto weight = [&](const Index& numbers) {
      Real sum = 1;
      for (int axis = 0; axis < numbers.size(); ++axis) sum += std::abs(numbers[axis]) * (axis + 1) % 3;
      return sum;
    };
    auto weigh = [&](const Mode& mode, auto& value) -> decltype(void(value *= Real{})) {
      value *= weight(mode.numbers);
    };
    const auto weight_at = [&](Index cell) {
      for (int axis = 0; axis < cell.size(); ++axis) {
        if (transform_.kinds[axis] == Kind::fft)
          cell[axis] = std::min(cell[axis], spectrum[0].shape[axis] - cell[axis]);
      }
      return weight(cell);
    };
    for (Dense& one : spectrum)
      each_cell(Box::whole(one.shape), [&](const Index& cell) { one[cell] *= weight_at(cell); });
    using Weigh = decltype(weigh);
    const Operator op{.function = elements_[1].complex ? detail::run_on_tile<std::complex<Real>, Weigh>
                                                       : detail::run_on_tile<Real, Weigh>,
                      .context = &weigh};
    const std::vector<Dense> weighed = run(Operation::backward, spectrum);
    expect_close(run(Operation::apply, field, &op), weighed, "apply");

    const int parts = elements_[1].complex ? draw_.number(1, 2) : 1;
    std::vector<std::vector<Real>> factors;
    for (int rank = 0; rank < ranks_; ++rank) {
      const Layout& own = cluster_->schedule(rank).operator_layout;
      factors.emplace_back(parts * own.size());
      each_cell(own.box(),
                [&](const Index& cell) { factors[rank][parts * own.offset(cell)] = weight_at(cell); });
    }
    const Operator multiplier{parts == 1 ? Operator::Form::real_multiplier
                                         : Operator::Form::complex_multiplier};
    expect_close(
        run(Operation::apply, field, &multiplier, [&](int rank, int) { return factors[rank].data(); }),
        weighed, "a multiplier");
  }

 private:
  const Layout& layout(int rank, int side) const {
    return side == 0 ? cluster_->schedule(rank).input : cluster_->schedule(rank).output;
  }

  std::vector<Dense> by_definition(std::vector<Dense> fields) const {
    for (Dense& one : fields) {
      for (int axis = 0; axis < shape_.size(); ++axis) {
        one = transformed(one, axis, transform_.kinds[axis], transform_.norm, transform_.modes[axis]);
      }
    }
    return fields;
  }

  template <class Visit>
  void each_value(Arrays& arrays, int side, std::vector<Dense>& fields, Visit visit) const {
    for (int i = 0; i < ranks_ * transform_.fields; ++i) {
      const Layout& own = layout(i % ranks_, side);
      each_cell(own.box(), [&](const Index& cell) {
        visit(arrays.at(i % ranks_, i / ranks_) + own.offset(cell) * elements_[side].bytes,
              fields[i / ranks_][cell]);
      });
    }
  }

  std::vector<Dense> run(Operation operation, std::vector<Dense> given, const Operator* op = nullptr,
                         const Cluster::Arrays& multipliers = {}) {
    const int from = operation == Operation::backward ? 1 : 0;
    const int to = operation == Operation::forward ? 1 : 0;
    const Arrays blank(draw_, ranks_, transform_.fields, [&](int rank) {
      return std::max(layout(rank, 0).size() * elements_[0].bytes,
                      layout(rank, 1).size() * elements_[1].bytes);
    });
    Arrays in = blank;
    Arrays other = blank;
    each_value(in, from, given, [&](std::byte* at, const Exact& value) {
      const std::complex<Real> rounded(value);
      std::memcpy(at, &rounded, elements_[from].bytes);
    });
    const Arrays before = in;
    const bool in_place = draw_.one_in(3) && cluster_->schedule(0).choice.rounds == 0;
    cluster_->run(operation, in_place ? Variant::in_place : Variant::separate, in, in_place ? in : other, op,
                  multipliers);
    std::vector<Dense> result(transform_.fields, Dense{layout(0, to).shape()});
    each_value(in_place ? in : other, to, result, [&](std::byte* at, Exact& value) {
      std::array<Real, 2> parts{};
      std::memcpy(parts.data(), at, elements_[to].bytes);
      std::fill_n(at, elements_[to].bytes, Arrays::untouched);
      value = {parts[0], parts[1]};
    });
    EXPECT_TRUE(in_place || (in == before && other == blank)) << "the input, ghosts or padding changed";
    return result;
  }

  /// Truncation may leave next to nothing, so the error is also allowed a share of the input's size.
  void expect_close(const std::vector<Dense>& got, const std::vector<Dense>& expected,
                    const char* what) const {
    long double error = 0;
    long double size =
        transform_.modes == shape_ ? 0 : 1e3L * (transform_.norm == Norm::backward ? shape_.product() : 1);
    for (std::size_t field = 0; field < got.size(); ++field) {
      for (std::size_t i = 0; i < got[field].values.size(); ++i) {
        error += std::norm(got[field].values[i] - expected[field].values.at(i));
        size += std::norm(expected[field].values[i]);
      }
    }
    EXPECT_LE(std::sqrt(error), 40 * std::numeric_limits<Real>::epsilon() * std::sqrt(size))
        << what << " of " << core::to_text(shape_) << " on " << ranks_ << " ranks";
  }

  Draw& draw_;
  Shape shape_;
  int ranks_;
  Transform transform_;
  std::array<Element, 2> elements_;
  std::optional<Cluster> cluster_;
};

void transform(Draw& draw) {
  draw.one_in(2) ? TransformCase<float>(draw).check() : TransformCase<double>(draw).check();
}

/// As a user would run it: with default options, and enough ranks for the planner to choose the layouts.
TEST(Large, TheSchedulesOf512RanksMeetEachOther) {
  constexpr int ranks = 512;
  const std::vector<std::function<int(int)>> maps{
      [](int rank) { return rank / 128; }, [](int rank) { return rank / 12; },
      [](int rank) { return rank % 8; }, [](int rank) { return rank * rank / 16384; }};
  for (std::size_t map = 0; map < maps.size(); ++map) {
    SCOPED_TRACE(fmt::format("node map {}", map));
    std::vector<int> nodes(ranks);
    for (int rank = 0; rank < ranks; ++rank) nodes[rank] = maps[map](rank);
    Draw draw(static_cast<int>(map), false);
    TransformCase<double>(draw, {32, 36, 40}, nodes).check();
  }
}

TEST(Random, RedistributionsMoveEveryCellAndNothingElse) { for_seeds(1500, redistribution); }
TEST(Large, RedistributionsMoveEveryCellAndNothingElse) { for_seeds(14, redistribution, true); }
TEST(Random, HalosFillAndAddExactlyTheMirroredCells) { for_seeds(600, halo); }
TEST(Random, TransformsEqualTheirDefiningSums) { for_seeds(1500, transform); }

class GpuKernels : public testing::Test {
 protected:
  void TearDown() override {
    Cluster::make_gpu = nullptr;
    Arrays::least_skew = 1;
  }

  static void emulate(int cases, void (*test)(Draw&), int least_skew) {
    for_seeds(cases, [=](Draw& draw) {
      const std::vector<Feature> shapes = core::gpu::kernel_shapes();
      const core::Choice choice{.engine = draw.one_in(3) ? "cufft" : "fused",
                                .kernel = shapes[draw.number(0, std::ssize(shapes) - 1)].name};
      const bool by_lines = draw.one_in(3);
      Cluster::make_gpu = [=] { return make_emulator(core::gpu::fused_shape(choice), by_lines); };
      Arrays::least_skew = least_skew;
      test(draw);
    });
  }
};

TEST_F(GpuKernels, RedistributionsMoveEveryCellAndNothingElse) { emulate(200, redistribution, 1); }
TEST_F(GpuKernels, HalosFillAndAddExactlyTheMirroredCells) { emulate(40, halo, 8); }
TEST_F(GpuKernels, TransformsEqualTheirDefiningSums) { emulate(400, transform, 8); }

TEST_F(GpuKernels, LongLinesEqualTheCpus) {
  for (const int length : {256, 360, 384, 512, 1000, 1536, 2401, 3125, 4096}) {
    for (const Kind kind : {Kind::fft, Kind::dct2}) {
      const FftProblem problem{Element::of<std::complex<double>>(),
                               Element::of<std::complex<double>>(),
                               Shape{length, 5},
                               {{kind, Kind::none}}};
      Draw draw(length, false);
      std::vector<double> in(10 * length);
      for (double& value : in) value = draw.number(-99, 99);
      const auto spectrum = [&] {
        std::vector<double> out(in.size());
        Cluster({problem}, {})
            .run(
                Operation::forward, Variant::separate, [&](int, int) { return in.data(); },
                [&](int, int) { return out.data(); });
        return out;
      };
      Cluster::make_gpu = nullptr;
      const std::vector<double> expected = spectrum();
      for (const Feature& shape : core::gpu::kernel_shapes()) {
        Cluster::make_gpu = [&] {
          return make_emulator(core::gpu::fused_shape({.engine = "fused", .kernel = shape.name}));
        };
        const std::vector<double> got = spectrum();
        for (std::size_t i = 0; i < got.size(); ++i)
          ASSERT_NEAR(got[i], expected[i], 2e-11) << length << ' ' << shape.name;
      }
    }
  }
}

}  // namespace
}  // namespace repencil::test
