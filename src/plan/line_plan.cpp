#include "plan/line_plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace repencil::core {
namespace {

using std::int64_t;
using Row = std::array<Term, 2>;

constexpr Precise i_unit{0, 1};

void add(Row& row, const Term& term) {
  if (term.index < 0) return;
  Term& slot = row[row[0].index < 0 || row[0].index == term.index ? 0 : 1];
  slot.index = term.index;
  for (int i = 0; i < 4; ++i) slot.matrix[i] += term.matrix[i];
}

/// Multiplies the real and the imaginary part of the result.
Row weighted(Row row, double real, double imaginary) {
  for (Term& term : row) {
    for (int i = 0; i < 4; ++i) term.matrix[i] *= i < 2 ? real : imaginary;
  }
  return row;
}

Mix transposed(const Mix& mix, int64_t inputs) {
  Mix result(mix.empty() ? 0 : inputs);
  for (int64_t k = 0; k < std::ssize(mix); ++k) {
    for (const auto& [index, m] : mix[k]) {
      if (index >= 0) add(result[index], {k, {m[0], m[2], m[1], m[3]}});
    }
  }
  return result;
}

/// The adjoint of a line plan that has no `before`.
LinePlan transposed(const LinePlan& line_plan) {
  return {line_plan.unpack, transposed(line_plan.after, line_plan.length), line_plan.length, true, 1, {},
          line_plan.pack};
}

/// Starts the DFT of a real sequence. One of even length is taken as a complex one of half the length.
class RealDft {
 public:
  template <class Entry>
  RealDft(int64_t n, Entry entry) : n_(n), even_(n % 2 == 0) {
    line_plan.length = even_ ? n / 2 : n;
    for (int64_t j = 0; j < line_plan.length; ++j) {
      line_plan.pack.push_back({entry(even_ ? 2 * j : j), even_ ? entry(2 * j + 1) : Half{}});
    }
  }

  /// `factor` times coefficient k.
  Row coefficient(int64_t k, Precise factor) const {
    const int64_t m = line_plan.length;
    if (!even_) return {Term::of(k, factor)};
    const Precise turn = i_unit * root_of_unity(k, n_);
    Row row{Term::of(k % m, factor * (1.0L - turn) / 2.0L)};
    add(row, Term::of((n_ - k) % m, 0, factor * (1.0L + turn) / 2.0L));
    return row;
  }

  /// Makes real outputs of the real part of a row, and of its imaginary part times `sign`.
  void emit(const Row& row, int64_t real, int64_t imaginary = -1, double sign = -1) {
    line_plan.after.push_back(row);
    line_plan.unpack.push_back({Half{real}, Half{imaginary, sign}});
  }

  LinePlan line_plan;

 private:
  int64_t n_;
  bool even_;
};

LinePlan fourier(const AxisTransform& transform) {
  const int64_t n = transform.length;
  const int64_t modes = transform.modes;
  LinePlan line_plan{.length = n, .inverse = transform.inverse, .scale = transform.scale};
  for (int64_t k = 0; transform.mirrors && k < n; ++k) {
    (transform.inverse ? line_plan.before : line_plan.after)
        .push_back({2 * k < n ? Term::of(k, 1) : Term::of(k, 0, 1)});
  }
  if (modes == n) return line_plan;
  Mix kept(modes);
  for (int64_t k = 0; k < modes; ++k) kept[k] = {Term::of(2 * k < modes ? k : n - modes + k, 1)};
  if (modes % 2 == 0) {  // The smaller grid cannot tell +modes/2 from -modes/2.
    add(kept[modes / 2], Term::of(modes / 2, 1));
    if (transform.inverse) kept[modes / 2] = weighted(kept[modes / 2], 0.5, 0.5);
  }
  (transform.inverse ? line_plan.before : line_plan.after) = transform.inverse ? transposed(kept, n) : kept;
  return line_plan;
}

/// The half spectrum of a real line. `r2hc` stores the parts of each mode apart, and `dht` their difference
/// and their sum.
LinePlan real_fourier(const AxisTransform& transform) {
  const bool inverse = transform.inverse != (transform.kind == Kind::hc2r);
  const bool hartley = transform.kind == Kind::dht;
  const int64_t modes = transform.modes;
  RealDft dft(transform.length, [](int64_t j) { return Half{j}; });
  for (int64_t k = 0; 2 * k <= modes; ++k) {
    const bool own_conjugate = k == 0 || 2 * k == modes;
    const bool folded = k != 0 && own_conjugate && modes < transform.length;
    const double weight = (inverse ? !own_conjugate && !hartley : folded) ? 2 : 1;
    const Precise turn = hartley && !own_conjugate ? 1.0L + i_unit : 1;
    const Row row = weighted(dft.coefficient(k, turn * static_cast<long double>(transform.scale)), weight,
                             own_conjugate ? 0 : weight);
    if (transform.kind == Kind::rfft) {
      dft.line_plan.after.push_back(row);
    } else {
      dft.emit(row, k, own_conjugate ? -1 : modes - k, 1);
    }
  }
  return inverse ? transposed(dft.line_plan) : dft.line_plan;
}

/// Even entries ascending, then odd ones descending and times `odd_sign`.
Half folded(int64_t p, int64_t n, double odd_sign) {
  return 2 * p < n ? Half{2 * p} : Half{2 * (n - 1 - p) + 1, odd_sign};
}

LinePlan type1(int64_t n, bool sine, long double scale) {
  const int64_t half = sine ? n + 1 : n - 1;
  RealDft dft(2 * half, [&](int64_t p) {
    if (!sine) return Half{std::min(p, 2 * half - p)};
    return p % half == 0 ? Half{} : p < half ? Half{p - 1} : Half{2 * half - p - 1, -1};
  });
  for (int64_t k = 0; k < n; ++k)
    dft.emit(sine ? dft.coefficient(k + 1, scale * i_unit) : dft.coefficient(k, scale), k);
  return dft.line_plan;
}

LinePlan type2(int64_t n, bool sine, long double scale) {
  RealDft dft(n, [&](int64_t p) { return folded(p, n, sine ? -1 : 1); });
  const auto output = [&](int64_t k) { return sine ? n - 1 - k : k; };
  for (int64_t k = 0; 2 * k <= n; ++k) {
    const bool lone = k == 0 || 2 * k == n;
    dft.emit(dft.coefficient(k, 2 * scale * root_of_unity(k, 4 * n)), output(k), lone ? -1 : output(n - k));
  }
  return dft.line_plan;
}

LinePlan type4(int64_t n, bool sine, long double scale) {
  const bool even = n % 2 == 0;
  LinePlan line_plan{.length = even ? n / 2 : n};
  for (int64_t j = 0; j < line_plan.length; ++j) {
    const int64_t mirror = n - 1 - 2 * j;
    line_plan.pack.push_back(even ? std::array{Half{2 * j}, Half{mirror}}
                                  : std::array{folded(j, n, -1), Half{}});
    line_plan.before.push_back({Term::of(j, root_of_unity(j, 2 * n))});
    line_plan.after.push_back({Term::of(j, 2 * scale * root_of_unity((even ? 4 : 2) * j + 1, 8 * n))});
    line_plan.unpack.push_back(even ? std::array{Half{2 * j}, Half{mirror, -1}}
                                    : std::array{Half{j}, Half{}});
    for (int part = 0; part < 2 && sine;
         ++part) {  // The sine kind reverses its input and alternates its output.
      Half& in = line_plan.pack[j][part];
      Half& out = line_plan.unpack[j][part];
      if (in.index >= 0) in.index = n - 1 - in.index;
      if (out.index % 2 == 1) out.weight = -out.weight;
    }
  }
  return line_plan;
}

void weigh(Pairing& pairing, int64_t index, double weight) {
  for (auto& pair : pairing) {
    for (Half& half : pair) half.weight *= half.index == index ? weight : 1;
  }
}

void keep_first(Pairing& pairing, int64_t count) {
  for (auto& pair : pairing) {
    for (Half& half : pair) half.index = half.index < count ? half.index : -1;
  }
}

LinePlan cosine_or_sine(const AxisTransform& transform) {
  const int64_t n = transform.length;
  const bool sine = transform.kind >= Kind::dst1;
  int type = 1 + static_cast<int>(transform.kind) - static_cast<int>(sine ? Kind::dst1 : Kind::dct1);
  if (transform.inverse && (type == 2 || type == 3)) type = 5 - type;
  LinePlan line_plan = (type == 1 ? type1 : type == 4 ? type4 : type2)(n, sine, transform.scale);

  const double root2 = std::numbers::sqrt2;
  const int64_t end = sine ? n - 1 : 0;
  if (transform.ortho && (type == 2 || type == 3)) weigh(line_plan.unpack, end, root2 / 2);
  if (!transform.ortho && type == 3) weigh(line_plan.unpack, end, 0.5);
  if (type == 3) line_plan = transposed(line_plan);
  for (const int64_t index : {int64_t{0}, n - 1}) {
    if (!transform.ortho || type != 1 || sine) break;
    weigh(line_plan.pack, index, root2);
    weigh(line_plan.unpack, index, root2 / 2);
  }
  keep_first(transform.inverse ? line_plan.pack : line_plan.unpack, transform.modes);
  return line_plan;
}

/// The entries beyond the field's end are zeros going forward, and dropped going backward.
void shorten_field(LinePlan& line_plan, const AxisTransform& transform) {
  const int64_t kept = transform.field_length();
  keep_first(transform.inverse ? line_plan.unpack : line_plan.pack, kept);
  if (transform.kind != Kind::fft) return;
  Mix& mix = transform.inverse ? line_plan.after : line_plan.before;
  mix.resize(transform.inverse ? kept : transform.length);
  for (int64_t j = 0; j < kept; ++j) mix[j] = {Term::of(j, 1)};
}

}  // namespace

Precise root_of_unity(int64_t k, int64_t n) {
  k = (k % n + n) % n;
  const int64_t quarter = (8 * k + n) / (2 * n);  // The nearest axis.
  const long double angle = std::numbers::pi_v<long double> * (4 * k - quarter * n) / (2 * n);
  const long double c = std::cos(angle);
  const long double s = std::sin(angle);
  return std::array<Precise, 4>{{{c, -s}, {-s, -c}, {-c, s}, {s, c}}}[quarter % 4];
}

RootTables::RootTables(int64_t n, bool inverse)
    : shift(static_cast<int>(std::bit_width<std::uint64_t>(n)) / 2) {
  const auto add = [&](Precise root) {
    entries.push_back(static_cast<double>(root.real()));
    entries.push_back(static_cast<double>(inverse ? -root.imag() : root.imag()));
  };
  const int64_t step = int64_t{1} << shift;
  for (int64_t k = 0; k < step; ++k) add(root_of_unity(k, n) - 1.0L);
  for (int64_t k = 0; k < n; k += step) add(root_of_unity(k, n));
}

Term Term::of(int64_t index, Precise a, Precise b) {
  const auto rounded = [](long double value) { return static_cast<double>(value); };
  return {index,
          {rounded(a.real() + b.real()), rounded(b.imag() - a.imag()), rounded(a.imag() + b.imag()),
           rounded(a.real() - b.real())}};
}

LinePlan line_plan_of(const AxisTransform& transform) {
  LinePlan line_plan = is_cosine_or_sine(transform.kind) ? cosine_or_sine(transform)
                       : transform.kind == Kind::fft     ? fourier(transform)
                                                         : real_fourier(transform);
  line_plan.twiddles = transform.twiddles.length;
  if (transform.zeros > 0) shorten_field(line_plan, transform);
  return line_plan;
}

}  // namespace repencil::core
