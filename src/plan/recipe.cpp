#include "plan/recipe.hpp"

#include <algorithm>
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

/// The adjoint of a recipe that has no `before`.
Recipe transposed(const Recipe& recipe) {
  return {recipe.unpack, transposed(recipe.after, recipe.length), recipe.length, true, 1, {}, recipe.pack};
}

/// Starts the DFT of a real sequence. One of even length is taken as a complex one of half the length.
class RealDft {
 public:
  template <class Entry>
  RealDft(int64_t n, Entry entry) : n_(n), even_(n % 2 == 0) {
    recipe.length = even_ ? n / 2 : n;
    for (int64_t j = 0; j < recipe.length; ++j) {
      recipe.pack.push_back({entry(even_ ? 2 * j : j), even_ ? entry(2 * j + 1) : Half{}});
    }
  }

  /// `factor` times coefficient k.
  Row coefficient(int64_t k, Precise factor) const {
    const int64_t m = recipe.length;
    if (!even_) return {Term::of(k, factor)};
    const Precise turn = i_unit * root_of_unity(k, n_);
    Row row{Term::of(k % m, factor * (1.0L - turn) / 2.0L)};
    add(row, Term::of((n_ - k) % m, 0, factor * (1.0L + turn) / 2.0L));
    return row;
  }

  /// Makes real outputs of the real and the negated imaginary part of a row.
  void emit(const Row& row, int64_t real, int64_t imaginary = -1) {
    recipe.after.push_back(row);
    recipe.unpack.push_back({Half{real}, Half{imaginary, -1}});
  }

  Recipe recipe;

 private:
  int64_t n_;
  bool even_;
};

Recipe fourier(const AxisTransform& transform) {
  const int64_t n = transform.length;
  const int64_t modes = transform.modes;
  Recipe recipe{.length = n, .inverse = transform.inverse, .scale = transform.scale};
  if (modes == n) return recipe;
  Mix kept(modes);
  for (int64_t k = 0; k < modes; ++k) kept[k] = {Term::of(2 * k < modes ? k : n - modes + k, 1)};
  if (modes % 2 == 0) {  // The smaller grid cannot tell +modes/2 from -modes/2.
    add(kept[modes / 2], Term::of(modes / 2, 1));
    if (transform.inverse) kept[modes / 2] = weighted(kept[modes / 2], 0.5, 0.5);
  }
  (transform.inverse ? recipe.before : recipe.after) = transform.inverse ? transposed(kept, n) : kept;
  return recipe;
}

Recipe real_fourier(const AxisTransform& transform) {
  RealDft dft(transform.length, [](int64_t j) { return Half{j}; });
  for (int64_t k = 0; k < transform.spectrum_length(); ++k) {
    const bool own_conjugate = k == 0 || 2 * k == transform.modes;
    const bool folded = k != 0 && own_conjugate && transform.modes < transform.length;
    const double weight = (transform.inverse ? !own_conjugate : folded) ? 2 : 1;
    dft.recipe.after.push_back(
        weighted(dft.coefficient(k, transform.scale), weight, own_conjugate ? 0 : weight));
  }
  return transform.inverse ? transposed(dft.recipe) : dft.recipe;
}

/// Even entries ascending, then odd ones descending and times `odd_sign`.
Half folded(int64_t p, int64_t n, double odd_sign) {
  return 2 * p < n ? Half{2 * p} : Half{2 * (n - 1 - p) + 1, odd_sign};
}

Recipe type1(int64_t n, bool sine, long double scale) {
  const int64_t half = sine ? n + 1 : n - 1;
  RealDft dft(2 * half, [&](int64_t p) {
    if (!sine) return Half{std::min(p, 2 * half - p)};
    return p % half == 0 ? Half{} : p < half ? Half{p - 1} : Half{2 * half - p - 1, -1};
  });
  for (int64_t k = 0; k < n; ++k)
    dft.emit(sine ? dft.coefficient(k + 1, scale * i_unit) : dft.coefficient(k, scale), k);
  return dft.recipe;
}

Recipe type2(int64_t n, bool sine, long double scale) {
  RealDft dft(n, [&](int64_t p) { return folded(p, n, sine ? -1 : 1); });
  const auto output = [&](int64_t k) { return sine ? n - 1 - k : k; };
  for (int64_t k = 0; 2 * k <= n; ++k) {
    const bool lone = k == 0 || 2 * k == n;
    dft.emit(dft.coefficient(k, 2 * scale * root_of_unity(k, 4 * n)), output(k), lone ? -1 : output(n - k));
  }
  return dft.recipe;
}

Recipe type4(int64_t n, bool sine, long double scale) {
  const bool even = n % 2 == 0;
  Recipe recipe{.length = even ? n / 2 : n};
  for (int64_t j = 0; j < recipe.length; ++j) {
    const int64_t mirror = n - 1 - 2 * j;
    recipe.pack.push_back(even ? std::array{Half{2 * j}, Half{mirror}}
                               : std::array{folded(j, n, -1), Half{}});
    recipe.before.push_back({Term::of(j, root_of_unity(j, 2 * n))});
    recipe.after.push_back({Term::of(j, 2 * scale * root_of_unity((even ? 4 : 2) * j + 1, 8 * n))});
    recipe.unpack.push_back(even ? std::array{Half{2 * j}, Half{mirror, -1}} : std::array{Half{j}, Half{}});
    for (int part = 0; part < 2 && sine;
         ++part) {  // The sine kind reverses its input and alternates its output.
      Half& in = recipe.pack[j][part];
      Half& out = recipe.unpack[j][part];
      if (in.index >= 0) in.index = n - 1 - in.index;
      if (out.index % 2 == 1) out.weight = -out.weight;
    }
  }
  return recipe;
}

void weigh(Pairing& pairing, int64_t index, double weight) {
  for (auto& pair : pairing) {
    for (Half& half : pair) half.weight *= half.index == index ? weight : 1;
  }
}

Recipe cosine_or_sine(const AxisTransform& transform) {
  const int64_t n = transform.length;
  const bool sine = transform.kind >= Kind::dst1;
  int type = 1 + static_cast<int>(transform.kind) - static_cast<int>(sine ? Kind::dst1 : Kind::dct1);
  if (transform.inverse && (type == 2 || type == 3)) type = 5 - type;
  Recipe recipe = (type == 1 ? type1 : type == 4 ? type4 : type2)(n, sine, transform.scale);

  const double root2 = std::numbers::sqrt2;
  const int64_t end = sine ? n - 1 : 0;
  if (transform.ortho && (type == 2 || type == 3)) weigh(recipe.unpack, end, root2 / 2);
  if (!transform.ortho && type == 3) weigh(recipe.unpack, end, 0.5);
  if (type == 3) recipe = transposed(recipe);
  for (const int64_t index : {int64_t{0}, n - 1}) {
    if (!transform.ortho || type != 1 || sine) break;
    weigh(recipe.pack, index, root2);
    weigh(recipe.unpack, index, root2 / 2);
  }
  for (auto& pair : transform.inverse ? recipe.pack : recipe.unpack) {
    for (Half& half : pair) half.index = half.index < transform.modes ? half.index : -1;
  }
  return recipe;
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

Term Term::of(int64_t index, Precise a, Precise b) {
  const auto rounded = [](long double value) { return static_cast<double>(value); };
  return {index,
          {rounded(a.real() + b.real()), rounded(b.imag() - a.imag()), rounded(a.imag() + b.imag()),
           rounded(a.real() - b.real())}};
}

Recipe recipe_of(const AxisTransform& transform) {
  if (is_real_to_real(transform.kind)) return cosine_or_sine(transform);
  return transform.kind == Kind::rfft ? real_fourier(transform) : fourier(transform);
}

}  // namespace repencil::core
