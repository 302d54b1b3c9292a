#include "base/element.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"

namespace repencil::core {
namespace {

struct Row {
  Element element;
  Datatype datatype;
};

template <class... T>
constexpr std::array rows_of{Row{Element::of<T>(), Datatype::of<T>()}...};

/// An element converts to the first row that has it.
constexpr auto rows =
    rows_of<float, double, std::complex<float>, std::complex<double>, std::int8_t, std::int16_t, std::int32_t,
            std::int64_t, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>;

}  // namespace

Datatype datatype_of(const Element& element) {
  constexpr std::int64_t most_bytes = 1 << 20;
  require(element.bytes >= 1 && element.bytes <= most_bytes, "an element has 1 to {} bytes, not {}",
          most_bytes, element.bytes);
  if (element.scalar == Scalar::opaque) return {element.bytes};
  const auto* found = std::ranges::find(rows, element, &Row::element);
  if (found != rows.end()) return found->datatype;
  // A pair of integers is moved and added as two numbers.
  found = std::ranges::find(rows, Element{element.bytes / 2, element.scalar}, &Row::element);
  if (found != rows.end() && element.complex && element.bytes % 2 == 0)
    return {element.bytes, found->datatype.number};
  static constexpr std::array names{"opaque", "float32", "float64", "int32", "int64", "int8", "int16"};
  const auto scalar = static_cast<std::size_t>(element.scalar);
  require(scalar < names.size(), "the element type is unknown");
  fail(ErrorCode::invalid_argument, "{}{} does not take {} bytes", element.complex ? "complex " : "",
       names[scalar], element.bytes);
}

Element element_of(const Datatype& datatype) {
  const auto* found = std::ranges::find(rows, datatype, &Row::datatype);
  return found != rows.end() ? found->element : Element{datatype.bytes};
}

}  // namespace repencil::core
