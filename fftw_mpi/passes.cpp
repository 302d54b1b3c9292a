#include "passes.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <tuple>
#include <utility>

namespace repencil::fftw_mpi {
namespace {

using Type = Call::Type;

struct RealKind {
  Kind kind;
  Kind inverse;
};

/// By FFTW's numbers, from FFTW_R2HC to FFTW_RODFT11.
constexpr std::array<RealKind, 11> real_kinds{{{Kind::r2hc, Kind::hc2r},
                                               {Kind::hc2r, Kind::r2hc},
                                               {Kind::dht, Kind::dht},
                                               {Kind::dct1, Kind::dct1},
                                               {Kind::dct3, Kind::dct2},
                                               {Kind::dct2, Kind::dct3},
                                               {Kind::dct4, Kind::dct4},
                                               {Kind::dst1, Kind::dst1},
                                               {Kind::dst3, Kind::dst2},
                                               {Kind::dst2, Kind::dst3},
                                               {Kind::dst4, Kind::dst4}}};

bool has_valid_numbers(const Call& call) {
  for (std::size_t axis = 0; axis < call.kinds.size(); ++axis) {
    const int number = call.kinds[axis];
    if (number < 0 || number >= std::ssize(real_kinds)) return false;
    if (real_kinds[number].kind == Kind::dct1 && call.lengths[axis] == 1) return false;  // It is undefined.
  }
  return !call.lengths.empty() && std::ranges::min(call.lengths) >= 1 && call.howmany >= 0 &&
         call.in_block >= 0 && call.out_block >= 0 &&
         (call.sign == forward_sign || call.sign == backward_sign);
}

bool covers(ptrdiff_t length, ptrdiff_t block, Place place) {
  return block_size(length, block, place) * place.ranks >= length;
}

/// Whether FFTW takes these arguments for this type and number of axes.
bool is_supported(const Call& call, Place place) {
  if (call.lengths.size() > 1) {
    return !call.has(scrambled) && !(call.type == Type::r2c && call.has(transposed_in)) &&
           !(call.type == Type::c2r && call.has(transposed_out));
  }
  if (call.is_real_dft() || call.has(transposed)) return false;
  const ptrdiff_t length = call.lengths[0];
  if (!is_composite(length)) return !call.has(scrambled);
  if (!covers(length, call.in_block, place) || !covers(length, call.out_block, place)) return false;
  if (!call.has(scrambled)) return true;
  const bool at_both_ends = call.has(scrambled_in) && call.has(scrambled_out);
  return call.type == Type::dft && call.howmany > 0 && place.ranks > 1 && !at_both_ends;
}

/// The sides of the input and the output. `shape` is that of the complex array if there is one.
std::pair<Side, Side> sides_of(const Call& call, const std::vector<ptrdiff_t>& shape, Place place) {
  Blocks blocks{call.in_block, call.out_block};
  if (shape.size() == 1 && (call.type == Type::dft || !is_composite(shape[0])))
    blocks = line_blocks(shape[0], call.howmany, blocks, call.sign, call.flags, place);
  const auto side = [&](int axis, ptrdiff_t block, bool swapped, Flag scrambling) {
    return Side{axis, block_size(shape[axis], block, place), swapped, call.has(scrambling)};
  };
  const bool in = call.has(transposed_in);
  const bool out = call.has(transposed_out);
  // For a transpose, the flags change only the order in memory.
  if (call.type == Type::transpose)
    return {side(0, blocks.in, in, scrambled_in), side(1, blocks.out, !out, scrambled_out)};
  return {side(in ? 1 : 0, blocks.in, in, scrambled_in), side(out ? 1 : 0, blocks.out, out, scrambled_out)};
}

/// Sets the kinds of a pass whose field is the call's input. Returns whether the call is better seen as the
/// backward direction, with the input as the spectrum; the kinds are then for that.
bool set_kinds(Pass& pass, const Call& call) {
  if (call.type == Type::transpose) return false;
  if (call.type != Type::r2r) {
    pass.kinds.assign(pass.shape.size(), Kind::fft);
    if (call.is_real_dft()) pass.kinds.back() = Kind::rfft;
    return call.type == Type::c2r || call.sign == backward_sign;
  }
  std::vector<Kind> inverses;
  for (const int number : call.kinds) {
    pass.kinds.push_back(real_kinds[number].kind);
    inverses.push_back(real_kinds[number].inverse);
  }
  // Any rule will do that picks one call of each pair.
  const bool backward = std::tie(inverses, pass.spectrum) < std::tie(pass.kinds, pass.field);
  if (backward) pass.kinds = inverses;
  return backward;
}

/// Keeps the first two axes and those from `first` to `last`. Those between them, and those after them with
/// the tuples, each become one axis that is not transformed.
Pass merged(const Pass& whole, int first, int last, ptrdiff_t howmany) {
  Pass pass = whole;
  const auto merge = [&](int from, int to, ptrdiff_t factor) {
    const auto begin = pass.shape.begin() + from;
    const ptrdiff_t length = std::reduce(begin, pass.shape.begin() + to, factor, std::multiplies());
    const int kept = length > 1 ? 1 : 0;
    pass.shape.insert(pass.shape.erase(begin, begin + (to - from)), kept, length);
    if (pass.kinds.empty()) return;
    pass.kinds.insert(pass.kinds.erase(pass.kinds.begin() + from, pass.kinds.begin() + to), kept, Kind::none);
  };
  merge(last, static_cast<int>(whole.shape.size()), howmany);
  if (first > 2) merge(2, first, 1);
  return pass;
}

/// Passes of at most `max_axes` axes. The first moves the data; the others transform middle axes of the
/// spectrum.
std::vector<Pass> divided(const Pass& whole, const std::vector<ptrdiff_t>& spectrum_shape,
                          ptrdiff_t howmany) {
  constexpr int group = max_axes - 4;  // Beside the first two axes and two merged ones.
  const int axes = static_cast<int>(whole.shape.size());
  const int first = axes + (howmany > 1 ? 1 : 0) <= max_axes ? 2 : axes - group;
  std::vector<Pass> list{merged(whole, first, axes, howmany)};
  for (int axis = 2; axis < first; axis += group) {
    Pass local{whole.precision, whole.kinds[0] == Kind::fft, spectrum_shape, whole.kinds, whole.spectrum,
               whole.spectrum};
    local.kinds[0] = local.kinds[1] = Kind::none;
    list.push_back(merged(local, axis, std::min(axis + group, first), howmany));
  }
  return list;
}

Layout layout_of(const Shape& shape, const Side& side, const Index& padding, Place place) {
  const Range own = own_range(shape[side.axis], side.block, place);
  Box box = Box::whole(shape);
  box.lower[side.axis] = own.start;
  box.upper[side.axis] = own.start + own.count;
  Index order = shape;
  std::iota(order.begin(), order.end(), 0);
  if (side.swapped) std::swap(order[0], order[1]);
  return {shape, box, {.order = order, .padding = padding}};
}

Element element_of(Precision precision, bool complex) {
  if (precision == Precision::float32)
    return complex ? Element::of<std::complex<float>>() : Element::of<float>();
  return complex ? Element::of<std::complex<double>>() : Element::of<double>();
}

}  // namespace

Problem Pass::problem(Place place) const {
  Shape spectrum_shape = shape;
  Index padding = Index::filled(spectrum_shape.size(), 0);
  const auto halved = std::ranges::find(kinds, Kind::rfft);
  if (halved != kinds.end()) {  // FFTW pads the real rows to the size of the complex ones, also out of place.
    const auto axis = halved - kinds.begin();
    spectrum_shape[axis] = shape[axis] / 2 + 1;
    padding[axis] = 2 * spectrum_shape[axis] - shape[axis];
  }
  const Layout from = layout_of(shape, field, padding, place);
  const Layout to = layout_of(spectrum_shape, spectrum, {}, place);
  const Element element = element_of(precision, complex_field);
  if (kinds.empty()) return RedistributionProblem{element, from, to};
  return FftProblem{element,
                    element_of(precision, complex_field || halved != kinds.end()),
                    from,
                    {.kinds = kinds,
                     .norm = Norm::none,
                     .spectrum = to,
                     .scrambled_field = field.scrambled,
                     .scrambled_spectrum = spectrum.scrambled}};
}

double Pass::bytes() const {
  const auto element = static_cast<double>(element_of(precision, complex_field).bytes);
  return std::accumulate(shape.begin(), shape.end(), element, std::multiplies<double>());
}

std::optional<Passes> passes_of(const Call& call, Place place) {
  if (!has_valid_numbers(call) || !is_supported(call, place)) return std::nullopt;
  std::vector<ptrdiff_t> spectrum_shape = call.lengths;
  if (call.is_real_dft()) spectrum_shape.back() = spectrum_shape.back() / 2 + 1;
  const auto [in, out] = sides_of(call, spectrum_shape, place);
  for (const Side& side : {in, out}) {
    if (!covers(spectrum_shape[side.axis], side.block, place)) return std::nullopt;
  }
  if (call.howmany == 0) return Passes{Direction::forward, {}};

  // Pairs of numbers move fastest as complex ones.
  const bool moves_pairs = call.type == Type::transpose && call.howmany == 2;
  Pass whole{call.precision, call.type == Type::dft || moves_pairs, call.lengths, {}, in, out};
  const bool backward = set_kinds(whole, call);
  if (backward) std::swap(whole.field, whole.spectrum);
  Passes passes{backward ? Direction::backward : Direction::forward,
                divided(whole, spectrum_shape, moves_pairs ? 1 : call.howmany)};
  if (backward) std::ranges::reverse(passes.list);
  return passes;
}

}  // namespace repencil::fftw_mpi
