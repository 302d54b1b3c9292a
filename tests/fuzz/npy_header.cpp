// Reads any bytes as a .npy file.
#include "io/npy_header.hpp"

#include <vector>

#include "fuzz.hpp"
#include "geometry/box.hpp"

namespace repencil::test {

void fuzz(std::string_view input) {
  std::string file(input);
  // Few inputs would get past the first bytes, so a dictionary is given them, and some data.
  if (input.starts_with('{')) {
    const std::string length{static_cast<char>(input.size() % 256), static_cast<char>(input.size() / 256)};
    file = std::string("\x93NUMPY\1\0", 8) + length + file + file;
  }
  const core::NpyHeader header = core::parse_header(file, std::ssize(file));
  const Shape& shape = header.info.shape;
  const std::int64_t count = shape.product();
  check(shape.size() <= max_axes, "the axes are within the limit");
  check(count >= 0 && header.data_offset + count * header.element.type.bytes <= std::ssize(file),
        "the file holds all elements");

  const Datatype suggested = core::datatype_of(header.info.element);
  std::vector<std::byte> values(1 + count * suggested.bytes);
  check(core::converts(header.element.type, suggested), "the elements convert to the type that is suggested");
  convert(header.element, reinterpret_cast<std::byte*>(file.data() + header.data_offset), suggested,
          values.data(), count);

  if (!shape.empty()) core::check_shape(shape);  // No layout has a larger one, so none is saved.
  const auto saved = [&] { return core::parse_header(core::format_header(shape, suggested), INT64_MAX); };
  check(without_refusal(saved).info.shape == shape, "a header that is saved loads");
}

}  // namespace repencil::test
