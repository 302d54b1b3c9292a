#include "mpi/support/action.hpp"

#include <algorithm>

namespace repencil::test {
namespace {

bool varies_along(const FactorCase& factor, int axis) {
  return !factor.axes || std::count(factor.axes->begin(), factor.axes->end(), axis) > 0;
}

}  // namespace

ReadyAction::ReadyAction(const Action& action, const Plan& plan, const FftCase& test, Site site, int inputs,
                         int outputs)
    : action_(action),
      test_(test),
      kinds_(kinds_of(test.transform, test.shape.size())),
      site_(site),
      layout_(site == Site::field ? plan.input_layout() : plan.operator_layout()),
      fields_(std::max(inputs, outputs)),
      outputs_(outputs) {
  if (action.form == Action::Form::multipliers) {
    for (int number = 0; number < std::ssize(action.factors); ++number) add_multiplier(number);
    op_ = {.form = Operator::Form::multipliers, .multipliers = multipliers_};
  } else if (on_host()) {
    const FftProblem problem = test.problem();
    const bool complex = (site == Site::field ? problem.field_element : problem.spectrum_element).complex;
    const auto on_real = test.single ? run_on<float> : run_on<double>;
    const auto on_complex = test.single ? run_on<std::complex<float>> : run_on<Value>;
    op_ = {.function = complex ? on_complex : on_real,
           .context = this,
           .pointwise = action.form == Action::Form::each};
  } else {
    expression_ = expression();
    op_ = {.form = Operator::Form::expression, .expression = expression_.c_str()};
  }
}

Batch ReadyAction::reference(Batch given) const {
  if (action_.form == Action::Form::none) return given;
  const Shape shape = given.at(0).shape();
  Batch result(outputs_, Whole(shape));
  std::vector<Value> values(fields_);
  each_cell(Box::whole(shape), [&](const Index& cell) {
    for (int field = 0; field < fields_; ++field) {
      if (action_.form == Action::Form::multipliers) {
        values[field] =
            given[given.size() == 1 ? 0 : field][cell] * factor(factors_.size() == 1 ? 0 : field, cell);
      } else {
        values[field] = field < std::ssize(given) ? given[field][cell] : 0;
      }
    }
    if (action_.form != Action::Form::multipliers) change(weight(place_of(cell)), values);
    for (int field = 0; field < outputs_; ++field) result[field][cell] = values[field];
  });
  return result;
}

Index ReadyAction::place_of(const Index& cell) const {
  return site_ == Site::field ? unscrambled(test_.transform, site_, test_.shape, cell)
                              : wave_numbers(test_, test_.modes(), cell);
}

/// In the spectrum of a real field, the imaginary part is odd in the wave vector, so that the field stays
/// real.
Value ReadyAction::factor(int number, const Index& cell) const {
  const FactorCase& factor = action_.factors[number];
  const bool complex_field = test_.problem().field_element.complex;
  const Shape modes = test_.modes();
  const Index mode = unscrambled(test_.transform, site_, modes, cell);
  Index place = place_of(cell);
  std::int64_t odd = complex_field ? 1 : 0;
  for (int axis = 0; axis < cell.size(); ++axis) {
    if (!varies_along(factor, axis)) {
      place[axis] = 0;
    } else if (complex_field) {
      odd += (axis + 1) * place[axis];
    } else if ((kinds_[axis] == Kind::fft || kinds_[axis] == Kind::rfft) && 2 * mode[axis] != modes[axis]) {
      odd += (axis + 1) * (2 * mode[axis] > modes[axis] ? mode[axis] - modes[axis] : mode[axis]);
    }
  }
  return {weight(place) + 0.25 * number, factor.complex ? static_cast<double>(odd) / 16 : 0};
}

void ReadyAction::add_multiplier(int number) {
  const FactorCase& wanted = action_.factors[number];
  const Element single = wanted.complex ? Element::of<std::complex<float>>() : Element::of<float>();
  const Element element = test_.single ? single : wanted.complex ? complex128 : real64;
  Layout layout = layout_;
  Index strides;
  if (wanted.axes) {
    Box box = layout_.box();
    Storage storage;
    for (int axis = 0; axis < layout_.axes(); ++axis) {
      if (!box.empty() && !varies_along(wanted, axis)) box.upper[axis] = box.lower[axis] + 1;
      storage.order.push_back((axis + number) % layout_.axes());
      storage.padding.push_back(axis == 0 ? number % 2 : 0);
    }
    layout = Layout(layout_.shape(), box, storage);
    for (int axis = 0; axis < layout_.axes(); ++axis)
      strides.push_back(varies_along(wanted, axis) ? layout.strides()[axis] : 0);
  }
  Mirror& array = factors_.emplace_back(layout, element);
  array.set([&](int, const Index& cell) {
    return layout.box().contains(cell) ? std::optional(factor(number, cell)) : std::nullopt;
  });
  multipliers_.emplace_back(array.data(), element, strides);
}

/// As `change`. Each new text costs a compilation, so it does not depend on the counts of fields.
std::string ReadyAction::expression() const {
  std::string text = "Real w = 1;\nfor (int axis = 0; axis < " + std::to_string(layout_.axes()) +
                     "; ++axis) w += (axis + 1) * " +
                     (site_ == Site::field ? "index[axis]" : "fabs(k[axis])") + ";\nw = 1 / w;\n";
  if (action_.form == Action::Form::each) return text + "value = (value * Real(field + 2) + w) * w;";
  return text +
         "auto sum = values[0];\n"
         "for (int f = 1; f < values.size(); ++f) sum += values[f] / Real(f + 1);\n"
         "for (int f = 0; f < values.size(); ++f) values[f] = (sum" +
         (site_ == Site::field ? " * (values[f] + sum)" : "") +
         " + values[f] * Real(f + 2) + w / (f + 1)) * w;";
}

void ReadyAction::change(double w, std::vector<Value>& values) const {
  Value sum = 0;
  for (int f = 0; f < fields_; ++f) sum += values[f] / (f + 1.0);
  for (int f = 0; f < fields_; ++f) {
    const Value others = site_ == Site::field ? sum * (values[f] + sum) : sum;
    const Value added = action_.form == Action::Form::each ? w : others + w / (f + 1);
    values[f] = (values[f] * (f + 2.0) + added) * w;
  }
}

void ReadyAction::check_tile(const Tile& tile) const {
  const bool has_lines = site_ == Site::spectrum && !op_.pointwise;
  EXPECT_EQ(tile.axes, layout_.axes());
  EXPECT_EQ(tile.fields, fields_);
  EXPECT_EQ(tile.line_axis, has_lines ? test_.transform.line_axis.value_or(-1) : -1);
  for (int axis = 0; axis < tile.axes; ++axis) {
    EXPECT_GE(tile.lower[axis], layout_.box().lower[axis]);
    EXPECT_LE(tile.lower[axis] + tile.shape[axis], layout_.box().upper[axis]);
    EXPECT_TRUE(axis != tile.line_axis || tile.shape[axis] == layout_.shape()[axis]);
  }
}

template <class T>
void ReadyAction::run_on(const Tile* tile, void* context) {
  const ReadyAction& self = *static_cast<const ReadyAction*>(context);
  self.check_tile(*tile);
  Shape shape;
  for (int axis = 0; axis < tile->axes; ++axis) shape.push_back(tile->shape[axis]);
  std::vector<Value> values(self.fields_);
  int misnumbered = 0;
  each_cell(Box::whole(shape), [&](const Index& within) {
    T* first = static_cast<T*>(tile->values);
    Index cell;
    Index place;
    for (int axis = 0; axis < tile->axes; ++axis) {
      first += within[axis] * tile->strides[axis];
      cell.push_back(tile->lower[axis] + within[axis]);
      place.push_back(tile->wave_numbers[axis][within[axis]]);
    }
    misnumbered += place == self.place_of(cell) ? 0 : 1;
    for (int f = 0; f < tile->fields; ++f) values.at(f) = first[f * tile->field_stride];
    self.change(weight(place), values);
    for (int f = 0; f < tile->fields; ++f) {
      if constexpr (std::is_floating_point_v<T>) {
        first[f * tile->field_stride] = static_cast<T>(values[f].real());
      } else {
        first[f * tile->field_stride] = static_cast<T>(values[f]);
      }
    }
  });
  EXPECT_EQ(misnumbered, 0) << "cells have the wrong wave numbers";
}

}  // namespace repencil::test
