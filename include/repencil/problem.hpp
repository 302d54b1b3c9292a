// The description of a job, for element types that are known only at run time.
#pragma once

#include <repencil/export.h>
#include <repencil/layout.hpp>
#include <repencil/transform.hpp>

#include <complex>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <variant>
#include <vector>

namespace repencil::inline REPENCIL_ABI {

/// The arithmetic type of an element, or of each half of a complex one. `opaque` elements can only be moved.
enum class Scalar { opaque, float32, float64, int32, int64, int8, int16 };

struct Element {
  std::int64_t bytes = 0;
  Scalar scalar = Scalar::opaque;
  bool complex = false;

  template <class T>
  static constexpr Element of() {
    static_assert(std::is_trivially_copyable_v<T>, "elements are moved as bytes");
    constexpr bool complex_float = std::is_same_v<T, std::complex<float>>;
    constexpr bool complex_double = std::is_same_v<T, std::complex<double>>;
    Element element{sizeof(T), Scalar::opaque, complex_float || complex_double};
    if (complex_float || std::is_same_v<T, float>) element.scalar = Scalar::float32;
    if (complex_double || std::is_same_v<T, double>) element.scalar = Scalar::float64;
    if (std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) == 1) element.scalar = Scalar::int8;
    if (std::is_integral_v<T> && sizeof(T) == 2) element.scalar = Scalar::int16;
    if (std::is_integral_v<T> && sizeof(T) == 4) element.scalar = Scalar::int32;
    if (std::is_integral_v<T> && sizeof(T) == 8) element.scalar = Scalar::int64;
    return element;
  }

  bool operator==(const Element&) const = default;
};

/// Which ghost cells a Halo plan serves.
struct Boundary {
  std::vector<bool> periodic;  ///< For each axis, or one for all; none by default.
  bool corners = true;         ///< Whether to serve ghosts that lie outside the box on several axes.
  int fields = 1;              ///< How many separate arrays each call takes.
};

struct RedistributionProblem {
  Element element;
  Layout from;
  Layout to;
  int fields = 1;
  Index summed_axes = {};  ///< Those that an AxisSum adds up. `to` lacks them, and its boxes may overlap.
};

struct FftProblem {
  Element field_element;
  Element spectrum_element;
  std::variant<Shape, Layout> field;  ///< Given a shape, the plan splits it.
  Transform transform;
};

struct HaloProblem {
  Element element;
  Layout layout;
  Boundary boundary;
};

using Problem = std::variant<RedistributionProblem, FftProblem, HaloProblem>;

}  // namespace repencil::inline REPENCIL_ABI
