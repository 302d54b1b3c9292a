// Seeded random problems, with the plans of all ranks run in one process.
// TEST_CASES sets how many are drawn, and TEST_SEED the first seed; a failure prints its own.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <random>
#include <utility>

#include "base/text.hpp"
#include "cluster.hpp"
#include "cuda/engines.hpp"
#include "definitions.hpp"
#include "emulator.hpp"
#include "geometry/grid.hpp"
#include "plan/exchange.hpp"
#include "plan/split.hpp"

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
    const int64_t usual_length =
        std::exchange(core::least_split_length, one_in(2) ? 4 : core::least_split_length);
    Cluster made(problems, options(), choice, nodes);
    core::least_split_length = usual_length;
    return made;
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

/// A function or multipliers for all ranks of a cluster, and what that does to whole arrays.
template <class Real>
class DrawnOperator {
 public:
  struct Site {
    std::vector<Layout> layouts;  ///< Of each rank.
    Index periods;                ///< The length of each axis whose wave numbers are signed; else 0.
    bool complex;
    bool can_mix;  ///< Whether a function gets a cell of all fields at once.
    bool is_field;
    std::function<Index(Index)> natural;  ///< The cell that lies at a position.
  };

  DrawnOperator(Draw& draw, Site site, int inputs, int outputs)
      : site_(std::move(site)),
        fields_(std::max(inputs, outputs)),
        outputs_(outputs),
        mixes_(site_.can_mix && !draw.one_in(3)),
        operators_(site_.layouts.size(), {.function = run_on, .context = this, .pointwise = !mixes_}) {
    if ((inputs != outputs && inputs != 1) || draw.one_in(2)) return;
    for (int count = draw.one_in(2) ? 1 : outputs; count > 0; --count)
      factors_.push_back(
          {draw.number(-site_.periods.size(), site_.periods.size() - 1), site_.complex && draw.one_in(2)});
    multipliers_.resize(operators_.size());
    for (std::size_t rank = 0; rank < operators_.size(); ++rank) {
      for (int number = 0; number < std::ssize(factors_); ++number)
        multipliers_[rank].push_back(make_multiplier(site_.layouts[rank], number));
      operators_[rank] = {.form = Operator::Form::multipliers, .multipliers = multipliers_[rank]};
    }
  }
  DrawnOperator(const DrawnOperator&) = delete;

  const Operator* on(int rank) const { return &operators_[rank]; }

  std::vector<Dense> operator()(std::vector<Dense> arrays) const {
    const bool repeats = arrays.size() == 1 && !factors_.empty();
    arrays.resize(fields_, repeats ? Dense(arrays[0]) : Dense{arrays[0].shape});
    std::vector<Exact> values(fields_);
    each_cell(Box::whole(arrays[0].shape), [&](const Index& cell) {
      for (int f = 0; f < fields_; ++f)
        values[f] = arrays[f][cell] * (factors_.empty() ? 1 : factor(factors_.size() == 1 ? 0 : f, cell));
      if (factors_.empty()) change(weight(numbers_of(cell)), values);
      for (int f = 0; f < fields_; ++f) arrays[f][cell] = values[f];
    });
    arrays.resize(outputs_);
    return arrays;
  }

 private:
  struct Factors {
    int axis;  ///< That of a vector; negative for an array in the site's layout.
    bool complex;
  };

  /// Even in each wave number, so that a real field stays real.
  static Real weight(const Index& numbers) {
    Real sum = 1;
    for (int axis = 0; axis < numbers.size(); ++axis) sum += std::abs(numbers[axis]) * (axis + 1) % 3;
    return sum;
  }

  Index numbers_of(Index cell) const {
    for (int axis = 0; axis < cell.size(); ++axis)
      cell[axis] -= 2 * cell[axis] > site_.periods[axis] ? site_.periods[axis] : 0;
    return cell;
  }

  long double factor(int number, const Index& cell) const {
    const int axis = factors_[number].axis;
    return number + weight(axis < 0 ? numbers_of(cell) : Index{numbers_of(cell)[axis]});
  }

  AnyMultiplier make_multiplier(const Layout& layout, int number) {
    const auto [axis, complex] = factors_[number];
    const int parts = complex ? 2 : 1;
    std::vector<Real>& values = memory_.emplace_back(parts * layout.size());
    each_cell(layout.box(), [&, along = axis](const Index& cell) {
      const int64_t at = along < 0 ? layout.offset(cell) : cell[along] - layout.box().lower[along];
      values[parts * at] = factor(number, site_.natural(cell));
    });
    Index strides = Index::filled(axis < 0 ? 0 : layout.axes(), 0);
    if (axis >= 0) strides[axis] = 1;
    return {values.data(), complex ? Element::of<std::complex<Real>>() : Element::of<Real>(), strides};
  }

  /// It is not linear, so that a wrong scale shows.
  void change(long double w, std::vector<Exact>& values) const {
    Exact sum = 0;
    for (int f = 0; mixes_ && f < fields_; ++f) sum += values[f] / (f + 1.0L);
    for (std::size_t f = 0; f < values.size(); ++f) {
      const Exact square = site_.is_field ? values[f] * values[f] / 64.0L : 0;
      values[f] = w * (values[f] + square + 16.0L) + sum * (f + 1.0L);
    }
  }

  static void run_on(const Tile* tile, void* context) {
    const DrawnOperator& self = *static_cast<const DrawnOperator*>(context);
    const int parts = self.site_.complex ? 2 : 1;
    std::vector<Exact> values(tile->fields);
    detail::each_place<Index>(*tile, -1, [&](const Index& numbers, int64_t offset) {
      const auto at = [&](int f) {
        return static_cast<Real*>(tile->values) + parts * (offset + f * tile->field_stride);
      };
      for (int f = 0; f < tile->fields; ++f) values[f] = {at(f)[0], parts == 2 ? at(f)[1] : 0};
      self.change(weight(numbers), values);
      for (int f = 0; f < tile->fields; ++f) {
        const std::complex<Real> rounded(values[f]);
        std::memcpy(at(f), &rounded, parts * sizeof(Real));
      }
    });
  }

  Site site_;
  int fields_;
  int outputs_;
  bool mixes_;
  std::vector<Operator> operators_;
  std::vector<Factors> factors_;
  std::vector<std::vector<Real>> memory_;
  std::vector<std::vector<AnyMultiplier>> multipliers_;
};

template <class Real>
class TransformCase {
 public:
  explicit TransformCase(Draw& draw) : draw_(draw), shape_(draw.shape()), ranks_(draw.ranks()) {
    const bool complex = draw.one_in(2);
    const int real_axis = complex || draw.one_in(3) ? -1 : draw.number(0, shape_.size() - 1);
    // The only axis that is transformed can be split over the ranks, and scrambled.
    const bool may_have_line = shape_.size() < max_axes && (complex || real_axis >= 0);
    line_ = !may_have_line || !draw.one_in(3) ? -1 : complex ? draw.number(0, shape_.size() - 1) : real_axis;
    const bool pads = draw.one_in(3);
    Shape spectrum_shape;
    for (int axis = 0; axis < shape_.size(); ++axis) {
      Kind kind = draw.one_in(4) ? Kind::none : static_cast<Kind>(draw.number(3, 13));
      if ((complex || real_axis >= 0) && draw.one_in(2)) kind = Kind::fft;
      if (kind == Kind::dct1 && shape_[axis] == 1) kind = Kind::dst1;
      if (line_ >= 0) kind = axis == line_ ? Kind::fft : Kind::none;
      if (axis == real_axis) kind = Kind::rfft;
      if (kind == Kind::none && draw.one_in(2)) transform_.line_axis = axis;
      transform_.kinds.push_back(kind);
      const bool is_resizable = line_ < 0 && kind != Kind::none && kind != Kind::hc2r;
      const bool is_padded = pads && is_resizable && axis < 4 && draw.one_in(2);
      const int64_t length = shape_[axis] + (is_padded ? draw.number(1, shape_[axis] + 1) : 0);
      transform_.lengths.push_back(length);
      transform_.modes.push_back(is_resizable && draw.one_in(4) ? draw.number(1, length) : length);
      spectrum_shape.push_back(kind == Kind::rfft ? transform_.modes[axis] / 2 + 1 : transform_.modes[axis]);
    }
    transform_.scrambled_field = line_ >= 0 && draw.one_in(3);
    transform_.scrambled_spectrum = line_ >= 0 && draw.one_in(3);
    transform_.norm = static_cast<Norm>(draw.number(0, 2));
    transform_.fields = draw.one_in(3) ? draw.number(2, 3) : 1;
    const auto element = [](bool is) { return is ? Element::of<std::complex<Real>>() : Element::of<Real>(); };
    elements_ = {element(complex), element(complex || real_axis >= 0)};

    const std::array layouts{draw.layouts(shape_, ranks_, 1), draw.layouts(spectrum_shape, ranks_, 1)};
    const std::array named{!draw.one_in(3), draw.one_in(2)};
    if (!named[0] && !named[1] && draw.one_in(3)) transform_.whole_axes = {draw.number(0, shape_.size() - 1)};
    transform_.pencils = draw.one_in(6);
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
        transform_{.kinds = {Kind::fft, Kind::fft, Kind::rfft}, .modes = shape, .lengths = shape},
        elements_{Element::of<Real>(), Element::of<std::complex<Real>>()} {
    cluster_.emplace(std::vector<Problem>(ranks_, FftProblem{elements_[0], elements_[1], shape, transform_}),
                     Options{}, "", nodes);
    EXPECT_TRUE(cluster_->schedule(0).is_aggregated());
  }

  void check() {
    // What `backward` cuts off is not zero, as it would be in the spectrum of a padded field.
    const std::vector<Dense> field = draw_fields(shape_);
    const std::vector<Dense> spectrum = forward(field);
    const std::vector<Dense> other =
        transform_.lengths == shape_ ? spectrum : forward(draw_fields(transform_.lengths));
    const int count = draw_.number(1, transform_.fields);
    expect_close(run(Operation::forward, field, transform_.fields), spectrum, "forward");
    expect_close(run(Operation::backward, first(count, other), count), backward(first(count, other)),
                 "backward");
    for (const int64_t axis : transform_.whole_axes) {
      for (const core::Partition& partition : cluster_->schedule(0).partitions)
        EXPECT_TRUE(partition.whole_axes()[axis]);
    }
    const bool is_scrambled = transform_.scrambled_field || transform_.scrambled_spectrum;
    if (cluster_->schedule(0).choice.rounds > 0 || (Cluster::make_gpu && is_scrambled)) return;
    check_on_spectrum(static_cast<Operation>(draw_.number(0, 2)), field, spectrum, other);
    if (draw_.one_in(2)) check_product(other);
  }

 private:
  using Drawn = DrawnOperator<Real>;

  const Layout& layout(int rank, int side) const {
    return side == 0 ? cluster_->schedule(rank).input : cluster_->schedule(rank).output;
  }

  /// By the manual's formulas. It has none for a half spectrum, so that order is the plan's own.
  Index natural(int side, Index cell) const {
    if (!(side == 0 ? transform_.scrambled_field : transform_.scrambled_spectrum)) return cell;
    const int64_t n = shape_[line_];
    const bool is_real = !elements_[0].complex;
    int64_t rows = 1;
    for (int64_t divisor = 2; divisor * divisor <= n; ++divisor) {
      if (n % divisor == 0 && (!is_real || n % 2 == 1 || divisor % 2 == 0)) rows = divisor;
    }
    const int64_t columns = n / rows;
    int64_t& at = cell[line_];
    if (side == 0) {
      at = at % rows * columns + at / rows;
    } else if (!is_real) {
      at = at / columns + rows * (at % columns);
    } else if (rows > 1) {
      at = core::Fold({line_, Kind::rfft, n, n}, shape_.size(), core::Fold::End::spectrum, true).index_at(at);
    }
    return cell;
  }

  int draw_count() { return draw_.number(1, transform_.fields); }

  static std::vector<Dense> first(int count, const std::vector<Dense>& arrays) {
    return {arrays.begin(), arrays.begin() + count};
  }

  std::vector<Dense> draw_fields(const Shape& shape) {
    std::vector<Dense> fields(transform_.fields, Dense{shape});
    for (Dense& one : fields) {
      for (Exact& value : one.values)
        value = Exact(draw_.number(-99, 99), elements_[0].complex ? draw_.number(-99, 99) : 0);
    }
    return fields;
  }

  typename Drawn::Site site(bool is_field) const {
    // An expression on a GPU gets one value, or else a line if the spectrum has them.
    const bool can_mix = !Cluster::make_gpu || (Cluster::make_gpu()->reach_of({}) != core::Reach::value &&
                                                (is_field || !transform_.line_axis));
    typename Drawn::Site result{{}, {}, elements_[is_field ? 0 : 1].complex, can_mix, is_field};
    result.natural = [=, this](const Index& cell) { return natural(is_field ? 0 : 1, cell); };
    for (int rank = 0; rank < ranks_; ++rank)
      result.layouts.push_back(is_field ? layout(rank, 0) : cluster_->schedule(rank).operator_layout);
    for (int axis = 0; axis < shape_.size(); ++axis)
      result.periods.push_back(!is_field && core::is_signed(transform_.kinds[axis]) ? transform_.modes[axis]
                                                                                    : 0);
    return result;
  }

  void check_on_spectrum(Operation operation, const std::vector<Dense>& field,
                         const std::vector<Dense>& spectrum, const std::vector<Dense>& other) {
    const int inputs = draw_count();
    const int outputs = draw_count();
    const Drawn op(draw_, site(false), inputs, outputs);
    const bool from_field = operation != Operation::backward;
    const bool to_field = operation != Operation::forward;
    const auto operators = [&](int rank) {
      core::CallOperators result;
      result.at[!from_field ? core::on_loading : to_field ? core::at_turn : core::on_storing] = op.on(rank);
      return result;
    };
    const std::vector<Dense> changed = op(first(inputs, from_field ? spectrum : other));
    expect_close(run(operation, first(inputs, from_field ? field : other), outputs, operators),
                 to_field ? backward(changed) : changed,
                 fmt::format("operation {} from {} to {}", static_cast<int>(operation), inputs, outputs), 4);
  }

  void check_product(const std::vector<Dense>& spectrum) {
    std::array counts{draw_count(), draw_count(), draw_count(), draw_count()};
    const std::array has_end{draw_.one_in(2), draw_.one_in(2)};
    if (!has_end[0]) counts[1] = counts[0];
    if (!has_end[1]) counts[2] = counts[3];
    const Drawn before(draw_, site(false), counts[0], counts[1]);
    const Drawn op(draw_, site(true), counts[1], counts[2]);
    const Drawn after(draw_, site(false), counts[2], counts[3]);
    const auto operators = [&](int rank) {
      return core::CallOperators{
          {has_end[0] ? before.on(rank) : nullptr, op.on(rank), has_end[1] ? after.on(rank) : nullptr},
          counts[1],
          counts[2]};
    };
    const std::vector<Dense> given = first(counts[0], spectrum);
    const std::vector<Dense> made = forward(op(backward(has_end[0] ? before(given) : given)));
    expect_close(run(Operation::product, given, counts[3], operators), has_end[1] ? after(made) : made,
                 fmt::format("a product with counts {}", fmt::join(counts, ", ")), 25);
  }

  Definition along(int axis) const {
    return {transform_.kinds[axis], transform_.norm, transform_.lengths[axis], transform_.modes[axis]};
  }

  std::vector<Dense> forward(std::vector<Dense> arrays) const {
    for (Dense& one : arrays) {
      for (int axis = 0; axis < shape_.size(); ++axis) {
        const Definition definition = along(axis);
        one = transformed(one, axis, layout(0, 1).shape()[axis],
                          [&](int64_t k, int64_t j) { return definition.forward(k, j); });
      }
    }
    return arrays;
  }

  std::vector<Dense> backward(std::vector<Dense> arrays) const {
    for (Dense& one : arrays) {
      for (int axis = 0; axis < shape_.size(); ++axis) {
        const Definition definition = along(axis);
        one = transformed(one, axis, shape_[axis],
                          [&](int64_t j, int64_t k) { return definition.backward(j, k); });
      }
      for (Exact& value : one.values) value.imag(elements_[0].complex ? value.imag() : 0);
    }
    return arrays;
  }

  template <class Visit>
  void each_value(Arrays& arrays, int side, std::vector<Dense>& fields, Visit visit) const {
    for (int i = 0; i < ranks_ * std::ssize(fields); ++i) {
      const Layout& own = layout(i % ranks_, side);
      each_cell(own.box(), [&](const Index& cell) {
        visit(arrays.at(i % ranks_, i / ranks_) + own.offset(cell) * elements_[side].bytes,
              fields[i / ranks_][natural(side, cell)]);
      });
    }
  }

  std::vector<Dense> run(
      Operation operation, std::vector<Dense> given, int outputs,
      const Cluster::Operators& operators = [](int /*rank*/) { return core::CallOperators{}; }) {
    const int from = operation == Operation::backward || operation == Operation::product ? 1 : 0;
    const int to = operation == Operation::forward || operation == Operation::product ? 1 : 0;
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
    cluster_->run(operation, in_place ? Variant::in_place : Variant::separate, in, std::ssize(given),
                  in_place ? in : other, outputs, operators);
    std::vector<Dense> result(outputs, Dense{layout(0, to).shape()});
    each_value(in_place ? in : other, to, result, [&](std::byte* at, Exact& value) {
      std::array<Real, 2> parts{};
      std::memcpy(parts.data(), at, elements_[to].bytes);
      std::fill_n(at, elements_[to].bytes, Arrays::untouched);
      value = {parts[0], parts[1]};
    });
    EXPECT_TRUE(in_place || (in == before && other == blank)) << "the input, ghosts or padding changed";
    return result;
  }

  /// Truncation may leave next to nothing, so the error is also allowed a share of the input's size. A result
  /// of several steps is allowed `slack` times as much.
  void expect_close(const std::vector<Dense>& got, const std::vector<Dense>& expected,
                    const std::string& what, int slack = 1) const {
    const bool truncates = transform_.modes != shape_ || transform_.lengths != shape_;
    long double error = 0;
    long double size = truncates ? 1e3L * (transform_.norm == Norm::backward ? shape_.product() : 1) : 0;
    for (std::size_t field = 0; field < got.size(); ++field) {
      for (std::size_t i = 0; i < got[field].values.size(); ++i) {
        error += std::norm(got[field].values[i] - expected[field].values.at(i));
        size += std::norm(expected[field].values[i]);
      }
    }
    EXPECT_LE(std::sqrt(error), 40 * slack * std::numeric_limits<Real>::epsilon() * std::sqrt(size))
        << what << " of " << core::to_text(shape_) << " on " << ranks_ << " ranks";
  }

  Draw& draw_;
  Shape shape_;
  int ranks_;
  int line_ = -1;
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
