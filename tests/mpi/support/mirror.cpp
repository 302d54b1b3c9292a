#include "mpi/support/mirror.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cstring>

namespace repencil::test {
namespace {

constexpr std::byte marker{0x7B};  // As a floating-point number it is huge, so any use of it shows.
constexpr std::size_t guard_bytes = 192;

template <class T>
void store(std::byte* place, Value value, std::int64_t bytes) {
  const T parts[2] = {static_cast<T>(value.real()), static_cast<T>(value.imag())};
  std::memcpy(place, parts, bytes);
}

/// Narrow integers wrap round.
template <class T>
void store_wrapped(std::byte* place, Value value) {
  const auto wrapped = static_cast<T>(static_cast<std::int64_t>(value.real()));
  std::memcpy(place, &wrapped, sizeof wrapped);
}

void encode(Element element, Value value, std::byte* place) {
  switch (element.scalar) {
    case Scalar::float32:
      return store<float>(place, value, element.bytes);
    case Scalar::float64:
      return store<double>(place, value, element.bytes);
    case Scalar::int8:
      return store_wrapped<std::int8_t>(place, value);
    case Scalar::int16:
      return store_wrapped<std::int16_t>(place, value);
    case Scalar::int32:
      return store<std::int32_t>(place, value, element.bytes);
    case Scalar::int64:
      return store<std::int64_t>(place, value, element.bytes);
    case Scalar::opaque:
      auto hash = std::bit_cast<std::uint64_t>(value.real());
      for (std::int64_t i = 0; i < element.bytes; ++i) {
        hash = (hash ^ (hash >> 29)) * 0x9E3779B97F4A7C15U + 1;
        place[i] = static_cast<std::byte>(hash >> 56);
      }
  }
}

template <class T>
Value load(const std::byte* place, std::int64_t bytes) {
  T parts[2] = {};
  std::memcpy(parts, place, bytes);
  return {parts[0], parts[1]};
}

/// Not a number, unless the element is a floating-point one.
Value decode(Element element, const std::byte* place) {
  if (element.scalar == Scalar::float32) return load<float>(place, element.bytes);
  return element.scalar == Scalar::float64 ? load<double>(place, element.bytes) : NAN;
}

}  // namespace

void each_cell(const Box& box, const std::function<void(const Index&)>& visit) {
  if (box.empty()) return;
  Index order;
  while (order.size() < box.axes()) order.push_back(order.size());
  Index cell = box.lower;
  do {
    visit(cell);
  } while (detail::next_cell(cell, box, order, box.axes()));
}

Mirror::Mirror(const Layout& layout, Element element, int fields, std::size_t least_bytes,
               const Allocator& allocator)
    : layout_(layout),
      element_(element),
      bytes_(std::max<std::size_t>(layout.size() * element.bytes, least_bytes)) {
  if (bytes_ > 0) bytes_ += guard_bytes;
  for (int field = 0; field < fields; ++field) {
    memory_.push_back(allocator ? allocator(bytes_) : bytes_ > 0 ? backend().allocate(bytes_) : nullptr);
    buffers_.push_back({memory_.back().get()});
  }
  set([](int, const Index&) { return std::nullopt; });
}

Mirror Mirror::as(const Layout& layout, Element element) const {
  Mirror other = *this;
  other.layout_ = layout;
  other.element_ = element;
  other.aliased_ = true;
  return other;
}

Mirror Mirror::first(int fields) const {
  Mirror fewer = *this;
  fewer.memory_.resize(fields);
  fewer.buffers_.resize(fields);
  return fewer;
}

std::vector<std::byte> Mirror::download(int field) const {
  std::vector<std::byte> host(bytes_);
  if (bytes_ > 0) backend().download(host.data(), data(field), bytes_);
  return host;
}

Values Mirror::owned(const Batch& batch) const {
  return [&](int field, const Index& cell) {
    return layout_.box().contains(cell) ? std::optional(batch.at(field)[cell]) : std::nullopt;
  };
}

std::vector<std::byte> Mirror::image(const Values& values, int field) const {
  std::vector<std::byte> host(bytes_, marker);
  each_cell(layout_.size() > 0 ? layout_.ghosted_box() : Box{}, [&](const Index& cell) {
    if (const auto value = values(field, cell))
      encode(element_, *value, &host[layout_.offset(cell) * element_.bytes]);
  });
  return host;
}

void Mirror::set(const Values& values) {
  for (int field = 0; bytes_ > 0 && field < std::ssize(memory_); ++field) {
    backend().upload(data(field), image(values, field).data(), bytes_);
  }
}

void Mirror::set(const Batch& batch) { set(owned(batch)); }

void Mirror::expect(const Values& values, double tolerance) const {
  for (int field = 0; layout_.size() > 0 && field < std::ssize(memory_); ++field) {
    std::vector<std::byte> actual = download(field);
    const std::vector<std::byte> expected = image(values, field);
    int wrong = 0;
    each_cell(aliased_ ? layout_.box() : layout_.ghosted_box(), [&](const Index& cell) {
      const std::int64_t at = layout_.offset(cell) * element_.bytes;
      if (std::memcmp(&actual[at], &expected[at], element_.bytes) == 0) return;
      const Value found = decode(element_, &actual[at]);
      const Value wanted = decode(element_, &expected[at]);
      if (!(std::abs(found - wanted) < tolerance) && wrong++ == 0) {
        ADD_FAILURE() << "field " << field << " has " << found << " and not " << wanted << " at "
                      << testing::PrintToString(std::vector(cell.begin(), cell.end()));
      }
      std::memcpy(&actual[at], &expected[at], element_.bytes);
    });
    const std::size_t from = aliased_ ? bytes_ - guard_bytes : 0;
    EXPECT_EQ(std::memcmp(&actual[from], &expected[from], bytes_ - from), 0)
        << "memory outside the array changed";
  }
}

void Mirror::expect_exactly(const Batch& batch) const { expect(owned(batch)); }

void Mirror::expect_near(const Batch& batch, double slack) const {
  double largest = 1e-3;
  for (const Whole& array : batch) largest = std::max(largest, array.largest());
  expect(owned(batch), slack * (element_.scalar == Scalar::float32 ? 1e-5 : 2e-14) * largest);
}

}  // namespace repencil::test
