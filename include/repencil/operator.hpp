// What a call does to the spectrum or the field while that is in cache, between its transforms.
#pragma once

#include <repencil/export.h>
#include <repencil/problem.hpp>
#include <repencil/tile.hpp>

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <type_traits>

namespace repencil::inline REPENCIL_ABI {

/// A Multiplier without its type, which is real or complex in the plan's precision.
struct AnyMultiplier {
  AnyMultiplier() = default;
  AnyMultiplier(const void* first, const Element& type, const Index& steps = {}, std::int64_t length = -1)
      : values(first), element(type), strides(steps), count(length) {}

  const void* values = nullptr;
  Element element;
  Index strides;
  std::int64_t count = -1;  ///< If it is known, how many elements the factors span.
};

/// Multiplies by an array on the plan's device. Without `strides`, the array is in the plan's
/// `operator_layout()`, or for the operator of a product in its field layout.
template <class T>
struct Multiplier {
  const T* values;
  /// In elements, from the first cell of this rank's box. A stride of 0 repeats the values along that axis,
  /// so {1, 0, 0} makes a vector of factors that depend on axis 0 alone.
  Index strides = {};

  operator AnyMultiplier() const { return {values, Element::of<T>(), strides}; }
};
template <class T>
Multiplier(const T*) -> Multiplier<T>;
template <class T>
Multiplier(const T*, Index) -> Multiplier<T>;

/// CUDA C++ statements that a GPU plan compiles and runs for each mode or cell; see docs/gpu.md.
struct Expression {
  std::string source;
};

/// An operator without its type. Its form says which members are in use.
struct Operator {
  enum class Form { function, real_multiplier, complex_multiplier, expression, multipliers };

  Form form = Form::function;
  /// Called once for each tile, from several threads if the plan has them. It may throw.
  void (*function)(const Tile* tile, void* context) = nullptr;
  void* context = nullptr;
  const void* multiplier = nullptr;
  const char* expression = nullptr;
  /// One for all outputs, or one for each. Each output is its own input, or the only one, times its factors.
  std::span<const AnyMultiplier> multipliers = {};
  /// Set if `function` needs no whole lines. Its tiles are then smaller, and have no `line_axis`.
  bool pointwise = false;
};

/// What a product does to the spectra that it reads and writes, such as a curl and a projection.
struct ProductEnds {
  const Operator* before = nullptr;
  int inputs = 0;   ///< How many fields `before` gives the product; 0 for as many as it reads.
  int outputs = 0;  ///< How many the product gives `after`; 0 for as many as that writes.
  const Operator* after = nullptr;
};

/// Any operator on values of type T, whose cells are known by a `Place`: Mode in the spectrum, and Index in
/// the field. It refers to its source, so use it only as an argument.
template <class T, class Place>
class OperatorOn {
 public:
  OperatorOn() = default;  ///< None.

  /// For CPU plans. The function takes one of:
  ///   (Place, T&)          each value;
  ///   (Place, Strided<T>)  one cell of all fields; in a spectrum with a `line_axis`, instead each line;
  ///   (const Lines<T>&)    many of those lines at once;
  ///   (const Tile&)        all that is in cache.
  template <detail::in_any_form<T, Place> Function>
  OperatorOn(Function&& function)
      : op_{.function = detail::run_on_tile<T, std::remove_reference_t<Function>, Place>,
            .context = const_cast<void*>(reinterpret_cast<const void*>(std::addressof(function))),
            .pointwise = detail::on_each_value<std::remove_reference_t<Function>, T, Place>} {}

  template <std::convertible_to<AnyMultiplier> One>
  OperatorOn(const One& multiplier) : op_{.form = Operator::Form::multipliers}, only_(multiplier) {
    op_.multipliers = {&only_, 1};
  }
  /// A multiplier for each output.
  OperatorOn(std::initializer_list<AnyMultiplier> list)
      : op_{.form = Operator::Form::multipliers, .multipliers = {list.begin(), list.size()}} {}
  template <std::convertible_to<std::span<const AnyMultiplier>> List>
  OperatorOn(const List& list) : op_{.form = Operator::Form::multipliers, .multipliers = list} {}

  /// For GPU plans.
  OperatorOn(const Expression& expression)
      : op_{.form = Operator::Form::expression, .expression = expression.source.c_str()} {}

  OperatorOn(const OperatorOn&) = delete;

  const Operator& erased() const { return op_; }
  const Operator* unless_none() const {
    return op_.form == Operator::Form::function && op_.function == nullptr ? nullptr : &op_;
  }

 private:
  Operator op_;
  AnyMultiplier only_;
};

}  // namespace repencil::inline REPENCIL_ABI
