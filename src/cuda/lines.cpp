#include "cuda/lines.hpp"

#include <algorithm>
#include <limits>

#include "geometry/box.hpp"

namespace repencil::core::gpu {

Lines::Lines(const Place& from, const Place& to, int axis, bool by_parts, const Index& order, int alignment)
    : axis_(axis) {
  Spec& spec = launch.spec;
  spec.arithmetic = is_single(from.element) ? float32 : float64;
  spec.aligned = alignment >= 2 * real_bytes();
  spec.threads = 256;
  spec.resident = 1;
  if (by_parts) axes_.push_back(parts_axis);
  for (int i = order.size() - 1; i >= 0; --i) {
    if (order[i] != axis && from.box.extent(order[i]) > 1) axes_.push_back(static_cast<int>(order[i]));
  }
  const Place& leading = lie_across(from) ? from : to;
  std::stable_sort(axes_.begin(), axes_.end(),
                   [&](int a, int b) { return stride(leading, a) < stride(leading, b); });
  // Few counts of dimensions make few kernels to compile.
  spec.dims = std::max<int>(axes_.size(), 2);
  std::fill_n(launch.arguments.extents, max_dims, 1);
  launch.arguments.count = 1;
  launch.arguments.scale = 1;
  for (std::size_t dim = 0; dim < axes_.size(); ++dim) {
    launch.arguments.extents[dim] = axes_[dim] == parts_axis ? 2 : from.box.extent(axes_[dim]);
    launch.arguments.count *= launch.arguments.extents[dim];
  }
  spec.wide = launch.arguments.count > std::numeric_limits<int>::max();
}

/// In the largest piece. The fields of a batch, which have none there, lie far apart.
Long Lines::stride(const Place& place, int axis) const {
  if (axis == parts_axis) return 0;
  const auto smaller = [](const Piece& a, const Piece& b) { return a.box.size() < b.box.size(); };
  const Long found =
      axis < 0 ? 0 : std::max_element(place.pieces.begin(), place.pieces.end(), smaller)->strides[axis];
  return found == 0 ? std::numeric_limits<Long>::max() : found;
}

bool Lines::lie_across(const Place& place) const {
  Long neighbours = 1;
  for (const int axis : axes_) {
    if (stride(place, axis) < stride(place, axis_))
      neighbours *= axis == parts_axis ? 2 : place.box.extent(axis);
  }
  return neighbours >= 4;
}

int Lines::dims_of(AxisSet axes) const {
  int dims = 0;
  for (std::size_t dim = 0; dim < axes_.size(); ++dim)
    dims |= axes_[dim] >= 0 && axes[axes_[dim]] ? 1 << dim : 0;
  return dims;
}

Record Lines::record_of(const Place& place, const Piece& piece) {
  const Long bytes = place.element.bytes;
  Record record{launch.slot(piece.buffer), piece.at(place.box.lower) * bytes,
                axis_ < 0 ? 0 : piece.strides[axis_] * bytes};
  for (std::size_t dim = 0; dim < axes_.size(); ++dim)
    record.strides[dim] = axes_[dim] == parts_axis ? real_bytes() : piece.strides[axes_[dim]] * bytes;
  return record;
}

void Lines::set_place(SideName name, const Place& place) {
  Side& side = launch.arguments.sides[name];
  launch.spec.sides[name].across = lie_across(place);
  launch.spec.sides[name].pieces = place.pieces.size() > 1;
  side.entries = axis_ < 0 ? 1 : place.box.extent(axis_);
  side.only = record_of(place, place.pieces[0]);
  if (place.pieces.size() > 1) set_grid(side, place);
}

void Lines::set_grid(Side& side, const Place& place) {
  const Box& box = place.box;
  std::fill_n(side.slabs, max_dims, -1);
  std::vector<std::vector<int>> slabs(box.axes());  // For each axis and index.
  Index grid_strides = box.lower;
  int cells = 1;
  for (int axis = 0; axis < box.axes(); ++axis) {
    const auto dim = std::find(axes_.begin(), axes_.end(), axis);
    std::vector<int>& slab = slabs[axis];
    slab.resize(box.extent(axis));
    for (const Piece& piece : place.pieces) slab[piece.box.lower[axis] - box.lower[axis]] = 1;
    int count = 0;
    for (int& entry : slab) entry = ((count += entry) - 1) * cells;
    if (axis == axis_) side.steps = launch.add_table(slab);
    if (dim != axes_.end() && count > 1) side.slabs[dim - axes_.begin()] = launch.add_table(slab);
    grid_strides[axis] = cells;
    cells *= count;
  }

  std::vector<int> owners(cells);
  std::vector<Long> records;
  for (const Piece& piece : place.pieces) {
    Box owned = piece.box;
    for (int axis = 0; axis < box.axes(); ++axis) {
      owned.lower[axis] = slabs[axis][piece.box.lower[axis] - box.lower[axis]] / grid_strides[axis];
      owned.upper[axis] = slabs[axis][piece.box.upper[axis] - 1 - box.lower[axis]] / grid_strides[axis] + 1;
    }
    const Piece grid{0, Box::whole(owned.upper), 0, grid_strides};
    Index cell = owned.lower;
    do {
      owners[grid.at(cell)] = static_cast<int>(records.size() * sizeof(Long));
    } while (detail::next_cell(cell, owned, natural_order(box.axes()), box.axes()));
    const Record record = record_of(place, piece);
    records.insert(records.end(), {record.buffer, record.offset, record.step});
    records.insert(records.end(), record.strides, record.strides + launch.spec.dims);
  }
  side.owners = launch.add_table(owners);
  side.records = launch.add_table(records);
}

Batch::Array Lines::set_work(SideName name, int buffer, Long length, bool across) {
  Batch::Array array{{length}, across ? launch.arguments.count : 1, across ? 1 : length};
  Side& side = launch.arguments.sides[name];
  launch.spec.sides[name].across = across;
  side.entries = length;
  side.only = {launch.slot(buffer), 0, array.stride * 2 * real_bytes()};
  Long stride = array.distance * 2 * real_bytes();
  for (int dim = 0; dim < launch.spec.dims; ++dim) {
    side.only.strides[dim] = stride;
    stride *= launch.arguments.extents[dim];
  }
  return array;
}

Long Lines::add_reals(const std::vector<double>& reals) {
  return real_bytes() == 8 ? launch.add_table(reals)
                           : launch.add_table(std::vector<float>(reals.begin(), reals.end()));
}

void Lines::set_line_plan(SideName name, const Pairing& pairing, const Mix& mix) {
  Side& side = launch.arguments.sides[name];
  SideSpec& spec = launch.spec.sides[name];
  if (!pairing.empty()) {
    // Without a mix, the pairing scatters; turned round, it lets neighbouring threads store neighbours.
    spec.pairing = name == destination && mix.empty() ? by_output : by_entry;
    if (spec.pairing == by_entry) side.entries = std::ssize(pairing);
    std::vector<int> pairs(spec.pairing == by_entry ? 2 * side.entries : side.entries);
    std::vector<double> weights(pairs.size());
    for (int i = 0; i < 2 * std::ssize(pairing); ++i) {
      const Half& half = pairing[i / 2][i % 2];
      if (spec.pairing == by_output && half.index < 0) continue;
      pairs[spec.pairing == by_entry ? i : half.index] = spec.pairing == by_entry ? half.index : i;
      weights[spec.pairing == by_entry ? i : half.index] = half.weight;
      spec.weighted = spec.weighted || half.weight != 1;
    }
    side.pairs = launch.add_table(pairs);
    side.weights = add_reals(weights);
  }
  side.rows = std::ssize(mix);
  std::vector<int> indices;
  std::vector<double> columns(8 * mix.size());
  for (Long i = 0; i < 2 * side.rows; ++i) {
    const Term& term = mix[i / 2][i % 2];
    indices.push_back(static_cast<int>(term.index));
    if (term.index >= 0) spec.terms = std::max<int>(spec.terms, 1 + i % 2);
    for (int j = 0; j < 4; ++j)
      columns[2 * ((2 * (i % 2) + j % 2) * side.rows + i / 2) + j / 2] = term.matrix[j];
  }
  side.indices = launch.add_table(indices);
  side.columns = add_reals(columns);
}

void Lines::set_half_spectrum(SideName name, Long length) {
  std::vector<double> weights;
  for (Long k = 0; 2 * k <= length; ++k) {
    const std::complex<double> weight((1.0L - Precise(0, 1) * root_of_unity(k, length)) / 2.0L);
    weights.insert(weights.end(), {weight.real(), name == source ? -weight.imag() : weight.imag()});
  }
  launch.arguments.sides[name].columns = add_reals(weights);
  launch.spec.sides[name].terms = 2;
  launch.spec.sides[name].is_half_spectrum = 1;
}

void Lines::set_twiddles(SideName name, const AxisTransform& transform, const Box& box) {
  const int axis = transform.twiddles.axis;
  if (axis < 0 || name != (transform.inverse ? source : destination)) return;
  const RootTables roots(transform.twiddles.length, transform.inverse);
  const auto dim = std::find(axes_.begin(), axes_.end(), axis);
  launch.spec.sides[name].twiddled = 1;
  launch.spec.sides[name].column_dim = dim == axes_.end() ? -1 : static_cast<int>(dim - axes_.begin());
  launch.arguments.roots = add_reals(roots.entries);
  launch.arguments.root_shift = roots.shift;
  launch.arguments.first_column = box.lower[axis];
}

void Lines::set_operator(const OperatorSite& site, const Box& box) {
  Spec& spec = launch.spec;
  spec.width = is_complex(site.element) ? 2 : 1;
  if (!site.multipliers.empty()) {
    const FactorArray& own = site.multiplier_of(box.lower.back());
    spec.form = own.complex ? by_complex : by_real;
    set_place(factors, {box, {real_bytes() * (own.complex ? 2 : 1)}, {own.piece}});
    spec.sides[factors] = {};
    return;
  }
  launch.operator_slot = site.slot;
  spec.form = site.reach == Reach::value ? on_value : on_values;
  spec.in_field = site.kinds.empty();
  spec.zeroes = site.inputs < site.outputs;
  launch.arguments.inputs = site.inputs;
  spec.axes = site.shape.size();
  for (int axis = 0; axis <= spec.axes; ++axis) {
    const auto dim = std::find(axes_.begin(), axes_.end(), axis);
    spec.dim_of[axis] = dim != axes_.end() ? static_cast<int>(dim - axes_.begin()) : axis == axis_ ? -1 : -2;
    if (axis < box.axes()) launch.arguments.lower[axis] = box.lower[axis];
    if (axis == spec.axes || site.kinds.empty()) continue;
    launch.arguments.periods[axis] = is_signed(site.kinds[axis]) ? site.shape[axis] : 0;
    spec.transformed |= site.kinds[axis] == Kind::none ? 0 : 1 << axis;
  }
}

}  // namespace repencil::core::gpu
