#include "cpu/operator.hpp"

#include <complex>
#include <cstring>

namespace repencil::core {
namespace {

template <class T, class Factor>
void multiply(std::byte* values, const Index& strides, const Index& order, const Box& tile,
              const Piece& factors, const std::byte* base) {
  const std::int64_t inner = order.back();
  const Piece own{0, tile, 0, strides};
  Index row = tile.lower;
  do {
    T* value = reinterpret_cast<T*>(values) + own.at(row);
    const std::byte* from = base + factors.at(row) * sizeof(Factor);
    for (std::int64_t i = 0; i < tile.extent(inner); ++i) {
      Factor factor;
      std::memcpy(static_cast<void*>(&factor), from + i * factors.strides[inner] * sizeof factor,
                  sizeof factor);
      value[i * strides[inner]] *= factor;
    }
  } while (detail::next_cell(row, tile, order, tile.axes() - 1));
}

template <class Real>
auto multiplication(bool complex_values, bool complex_factors) {
  using Complex = std::complex<Real>;
  return complex_factors  ? multiply<Complex, Complex>
         : complex_values ? multiply<Complex, Real>
                          : multiply<Real, Real>;
}

}  // namespace

TileOperator::TileOperator(const OperatorSite& site, const Index& strides, const Index& order)
    : site_(site), strides_(strides), order_(order), wave_numbers_(site.shape.size()) {
  const Box& box = site.multiplier.box;
  for (int axis = 0; axis < site.shape.size(); ++axis) {
    for (std::int64_t index = box.lower[axis]; index < box.upper[axis]; ++index) {
      wave_numbers_[axis].push_back(wave_number(site.kinds[axis], site.shape[axis], index));
    }
  }
}

void TileOperator::run(const OperatorCall& call) const {
  const Operator& op = *call.op;
  const Box& tile = call.tile;
  if (op.form != Operator::Form::function) {
    const auto choose = is_single(site_.element) ? multiplication<float> : multiplication<double>;
    const auto multiply = choose(is_complex(site_.element), op.form == Operator::Form::complex_multiplier);
    return multiply(call.values, strides_, order_, tile, site_.multiplier,
                    call.addresses[site_.multiplier.buffer]);
  }
  const int axes = site_.shape.size();
  const bool batch = tile.axes() > axes;
  Tile view{call.values, axes, batch ? static_cast<int>(tile.extent(axes)) : 1, site_.line_axis,
            batch ? strides_[axes] : 0};
  for (int axis = 0; axis < axes; ++axis) {
    view.lower[axis] = tile.lower[axis];
    view.shape[axis] = tile.extent(axis);
    view.strides[axis] = strides_[axis];
    view.wave_numbers[axis] = &wave_numbers_[axis][tile.lower[axis] - site_.multiplier.box.lower[axis]];
    view.transformed[axis] = site_.kinds[axis] != Kind::none;
  }
  op.function(&view, op.context);
}

}  // namespace repencil::core
