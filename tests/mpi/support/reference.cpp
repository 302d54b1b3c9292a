#include "mpi/support/reference.hpp"

#include <fftw3.h>

#include <algorithm>
#include <map>
#include <numbers>
#include <random>
#include <set>

namespace repencil::test {
namespace {

bool is_complex(Kind kind) { return kind == Kind::fft || kind == Kind::rfft; }
bool is_periodic(Kind kind) { return is_complex(kind) || kind >= Kind::r2hc; }

Kind inverse_of(Kind kind) {
  if (kind == Kind::dct2 || kind == Kind::dct3) return kind == Kind::dct2 ? Kind::dct3 : Kind::dct2;
  if (kind == Kind::dst2 || kind == Kind::dst3) return kind == Kind::dst2 ? Kind::dst3 : Kind::dst2;
  if (kind == Kind::r2hc || kind == Kind::hc2r) return kind == Kind::r2hc ? Kind::hc2r : Kind::r2hc;
  return kind;
}

void run_fftw(Whole& array, int axis, Kind kind, int sign) {
  const std::int64_t n = array.shape()[axis];
  const std::int64_t stride = array.strides()[axis];
  const std::int64_t parts = is_complex(kind) ? 1 : 2;  // Real and imaginary parts are separate lines.
  const fftw_iodim64 line{n, parts * stride, parts * stride};
  const fftw_iodim64 lines[] = {
      {array.shape().product() / (n * stride), parts * n * stride, parts * n * stride},
      {parts * stride, 1, 1}};
  fftw_plan plan = nullptr;
  if (is_complex(kind)) {
    auto* const data = reinterpret_cast<fftw_complex*>(array.data());
    plan = fftw_plan_guru64_dft(1, &line, 2, lines, data, data, sign, FFTW_ESTIMATE);
  } else {
    constexpr fftw_r2r_kind names[] = {FFTW_REDFT00, FFTW_REDFT10, FFTW_REDFT01, FFTW_REDFT11,
                                       FFTW_RODFT00, FFTW_RODFT10, FFTW_RODFT01, FFTW_RODFT11,
                                       FFTW_R2HC,    FFTW_HC2R,    FFTW_DHT};
    auto* const data = reinterpret_cast<double*>(array.data());
    const int position = static_cast<int>(kind) - static_cast<int>(Kind::dct1);
    plan = fftw_plan_guru64_r2r(1, &line, 2, lines, data, data, &names[position], FFTW_ESTIMATE);
  }
  fftw_execute(plan);
  fftw_destroy_plan(plan);
}

/// Whether scipy's `ortho` weighs input `i` of this kind by the root of two.
bool is_on_mirror(Kind kind, std::int64_t i, std::int64_t n) {
  return (i == 0 && (kind == Kind::dct1 || kind == Kind::dct3)) ||
         (i == n - 1 && (kind == Kind::dct1 || kind == Kind::dst3));
}

void transform_axis(Whole& array, int axis, Kind kind, Norm norm, Direction direction) {
  if (kind == Kind::none) return;
  const bool forward = direction == Direction::forward;
  if (!forward) kind = inverse_of(kind);
  const std::int64_t n = array.shape()[axis];
  const std::int64_t extra = kind == Kind::dct1 ? -1 : kind == Kind::dst1 ? 1 : 0;
  const auto period = static_cast<double>(is_periodic(kind) ? n : 2 * (n + extra));
  const bool ortho = norm == Norm::ortho;
  const double scale = ortho                                                ? std::sqrt(period)
                       : norm == (forward ? Norm::forward : Norm::backward) ? period
                                                                            : 1;
  const auto weight = [&](Kind of, const Index& cell) {
    return ortho && is_on_mirror(of, cell[axis], n) ? std::numbers::sqrt2 : 1;
  };
  array.each([&](const Index& cell, Value& value) { value *= weight(kind, cell); });
  run_fftw(array, axis, kind, forward ? FFTW_FORWARD : FFTW_BACKWARD);
  array.each([&](const Index& cell, Value& value) { value /= scale * weight(inverse_of(kind), cell); });
}

/// The spectrum with `length` modes along `axis`. As in scipy.signal.resample, the modes at +m/2 and -m/2 of
/// the longer one are summed into the shorter one's, or each take half of it.
Whole resized(Whole array, int axis, Kind kind, std::int64_t length) {
  if (length == array.shape()[axis]) return array;
  Shape shape = array.shape();
  shape[axis] = length;
  Whole result(shape);
  const bool shrinks = length < array.shape()[axis];
  Whole& longer = shrinks ? array : result;
  Whole& shorter = shrinks ? result : array;
  const std::int64_t n = longer.shape()[axis];
  const std::int64_t m = shorter.shape()[axis];
  longer.each([&](Index cell, Value& value) {
    const std::int64_t k = is_periodic(kind) && 2 * cell[axis] > n ? cell[axis] - n : cell[axis];
    if (is_periodic(kind) ? 2 * std::abs(k) > m : k >= m) return;
    cell[axis] = k < 0 ? k + m : k;
    const bool folded = is_periodic(kind) && 2 * std::abs(k) == m;
    if (folded && kind == Kind::r2hc && k < 0) return;  // The imaginary parts of the two cancel.
    if (shrinks) shorter[cell] += folded && kind == Kind::r2hc ? 2.0 * value : value;
    if (!shrinks) value = shorter[cell] * (folded ? 0.5 : 1.0);
  });
  return result;
}

/// Cut off, or continued with zeros.
Whole fitted(Whole array, const Shape& shape) {
  if (shape == array.shape()) return array;
  const Box kept = Box::whole(array.shape());
  Whole result(shape);
  result.each([&](const Index& cell, Value& value) { value = kept.contains(cell) ? array[cell] : 0; });
  return result;
}

/// The largest divisor that is at most the root; for `rfft` of an even length, the largest even one.
std::int64_t first_factor(Kind kind, std::int64_t n) {
  std::int64_t factor = 1;
  for (std::int64_t divisor = 2; divisor * divisor <= n; ++divisor) {
    if (n % divisor == 0 && (kind != Kind::rfft || n % 2 == 1 || divisor % 2 == 0)) factor = divisor;
  }
  return factor;
}

/// The scrambled order of `fft`, with each mode in place of its conjugate, and without repetitions.
const std::vector<std::int64_t>& scrambled_half_spectrum(std::int64_t n1, std::int64_t n2) {
  static std::map<std::int64_t, std::vector<std::int64_t>> orders;
  const std::int64_t n = n1 * n2;
  std::vector<std::int64_t>& order = orders[n];
  if (!order.empty()) return order;
  std::set<std::int64_t> seen;
  for (std::int64_t p = 0; p < n; ++p) {
    const std::int64_t k = p / n2 + n1 * (p % n2);
    if (seen.insert(std::min(k, n - k)).second) order.push_back(std::min(k, n - k));
  }
  return order;
}

/// From the natural order to that in which the plan stores the array, or else back.
void reorder(Whole& array, const Transform& transform, Site site, bool to_stored) {
  if (!(site == Site::field ? transform.scrambled_field : transform.scrambled_spectrum)) return;
  const Whole given = array;
  array.each([&](const Index& position, Value& value) {
    const Index cell = unscrambled(transform, site, given.shape(), position);
    (to_stored ? value : array[cell]) = given[to_stored ? cell : position];
  });
}

}  // namespace

Whole Whole::random(const Shape& shape, bool complex, int seed) {
  std::minstd_rand generator(7919 * seed + shape.product());
  std::uniform_real_distribution<float> uniform(-1, 1);  // Exact in either precision.
  Whole array(shape);
  for (Value& value : array.values_) value = {uniform(generator), complex ? uniform(generator) : 0};
  return array;
}

void Whole::each(const std::function<void(const Index&, Value&)>& visit) {
  repencil::each(layout_, data(), visit);
}

double Whole::largest() const {
  double square = 0;
  for (const Value& value : values_) square = std::max(square, std::norm(value));
  return std::sqrt(square);
}

Batch random_batch(const Shape& shape, bool complex, int fields, int seed) {
  Batch batch;
  for (int field = 0; field < fields; ++field)
    batch.push_back(Whole::random(shape, complex, 100 * seed + field));
  return batch;
}

std::vector<Kind> kinds_of(const Transform& transform, int axes) {
  if (transform.kinds.size() > 1) return transform.kinds;
  const Kind kind = transform.kinds.at(0);
  std::vector<Kind> kinds(axes - 1, kind == Kind::rfft ? Kind::fft : kind);
  kinds.push_back(kind);
  return kinds;
}

Index unscrambled(const Transform& transform, Site site, const Shape& shape, Index position) {
  if (!(site == Site::field ? transform.scrambled_field : transform.scrambled_spectrum)) return position;
  const std::vector<Kind> kinds = kinds_of(transform, shape.size());
  const auto axis = std::ranges::find_if(kinds, is_complex) - kinds.begin();
  const std::int64_t n = shape[axis];
  const std::int64_t n1 = first_factor(kinds[axis], n);
  const std::int64_t n2 = n / n1;
  std::int64_t& p = position[axis];
  if (site == Site::field) {
    p = p % n1 * n2 + p / n1;
  } else if (kinds[axis] == Kind::fft) {
    p = p / n2 + n1 * (p % n2);
  } else if (2 * p <= n) {
    p = scrambled_half_spectrum(n1, n2).at(p);
  }
  return position;
}

Batch reference_forward(Batch fields, const Transform& transform) {
  for (Whole& array : fields) {
    const std::vector<Kind> kinds = kinds_of(transform, array.shape().size());
    reorder(array, transform, Site::field, false);
    if (!transform.lengths.empty()) array = fitted(array, transform.lengths);
    for (int axis = 0; axis < array.shape().size(); ++axis) {
      transform_axis(array, axis, kinds[axis], transform.norm, Direction::forward);
      if (!transform.modes.empty()) array = resized(array, axis, kinds[axis], transform.modes[axis]);
    }
    reorder(array, transform, Site::spectrum, true);
  }
  return fields;
}

Batch reference_backward(Batch spectra, const Shape& shape, const Transform& transform) {
  const std::vector<Kind> kinds = kinds_of(transform, shape.size());
  const Shape lengths = transform.lengths.empty() ? shape : transform.lengths;
  for (Whole& array : spectra) {
    reorder(array, transform, Site::spectrum, false);
    for (int axis = 0; axis < shape.size(); ++axis) {
      array = resized(array, axis, kinds[axis], lengths[axis]);
      transform_axis(array, axis, kinds[axis], transform.norm, Direction::backward);
    }
    array = fitted(array, shape);
    reorder(array, transform, Site::field, true);
  }
  return spectra;
}

}  // namespace repencil::test
