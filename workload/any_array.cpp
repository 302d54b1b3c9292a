#include "workload/any_array.hpp"

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <numeric>
#include <random>
#include <thread>

#include "workload/ranks.hpp"

namespace repencil::cli {
namespace {

/// Calls `visit` with a zero of the element's real type.
template <class Visit>
void with_real(Element element, Visit&& visit) {
  element.scalar == Scalar::float32 ? visit(0.0F) : visit(0.0);
}

/// Calls `visit(cell, offset)` for each cell of `box`, with the offset counted in real numbers.
template <class Visit>
void each_offset(const Layout& layout, const Box& box, Element element, Visit&& visit) {
  if (layout.size() == 0) return;
  const std::int64_t fastest = layout.order().back();
  const int parts = element.complex ? 2 : 1;
  Index row = box.lower;
  do {
    std::int64_t offset = layout.offset(row);
    for (Index cell = row; cell[fastest] < box.upper[fastest]; ++cell[fastest]) {
      visit(cell, parts * offset);
      offset += layout.strides()[fastest];
    }
  } while (detail::next_cell(row, box, layout.order(), layout.axes() - 1));
}

constexpr int most_slabs = 16;

/// Calls `visit(number, slab)` for parts of `box`. The host of a GPU has cores to spare for that.
void each_slab(const Layout& layout, const Box& box, Device device,
               const std::function<void(int, const Box&)>& visit) {
  if (device == Device::cpu || layout.size() < (1 << 20)) return visit(0, box);
  const std::int64_t axis = layout.order()[0];
  std::vector<std::jthread> threads;
  for (int number = 0; number < most_slabs; ++number) {
    Box slab = box;
    slab.lower[axis] = box.lower[axis] + box.extent(axis) * number / most_slabs;
    slab.upper[axis] = box.lower[axis] + box.extent(axis) * (number + 1) / most_slabs;
    if (!slab.empty()) threads.emplace_back(visit, number, slab);
  }
}

}  // namespace

Element float_element(bool single, bool complex) {
  return {(single ? 4 : 8) * (complex ? 2 : 1), single ? Scalar::float32 : Scalar::float64, complex};
}

std::shared_ptr<void> allocate(MPI_Comm comm, std::size_t bytes, Device device) {
  if (device == Device::cpu) require_memory(comm, static_cast<double>(bytes));
  std::shared_ptr<void> memory;
  together(comm, [&] {
    if (device != Device::cpu) {
      const Shape shape{std::max<std::int64_t>(bytes, 1)};
      const auto owner = std::make_shared<Array<std::byte>>(Layout(shape, Box::whole(shape)), device);
      memory = {owner, owner->data()};
      return;
    }
    memory.reset(std::malloc(std::max<std::size_t>(bytes, 1)), std::free);
    if (!memory) throw std::bad_alloc();
    std::memset(memory.get(), 0, bytes);  // The next check of free memory then counts these pages.
  });
  return memory;
}

AnyArray::AnyArray(Layout layout, Element element, std::shared_ptr<void> memory, Device device)
    : layout_(std::move(layout)),
      element_(element),
      memory_(std::move(memory)),
      device_(device),
      buffer_{memory_.get()} {}

AnyArray::AnyArray(MPI_Comm comm, const Layout& layout, Element element, Device device)
    : AnyArray(layout, element, allocate(comm, layout.size() * element.bytes, device), device) {}

AnyArray AnyArray::window(const Box& region) const {
  Box own = layout_.box();
  for (int axis = 0; axis < own.axes(); ++axis) {
    own.lower[axis] = std::max(own.lower[axis], region.lower[axis]);
    own.upper[axis] = std::min(own.upper[axis], region.upper[axis]);
  }
  if (own.empty()) return as({region.shape(), Box{}}, element_);
  void* const first = static_cast<std::byte*>(data()) + layout_.offset(own.lower) * element_.bytes;
  for (int axis = 0; axis < own.axes(); ++axis) {
    own.lower[axis] -= region.lower[axis];
    own.upper[axis] -= region.lower[axis];
  }
  return {{region.shape(), own, {.strides = layout_.strides()}}, element_, {memory_, first}, device_};
}

void AnyArray::write(const std::function<void(void*)>& write) {
  if (device_ == Device::cpu) return write(data());
  const std::unique_ptr<std::byte[]> host(new std::byte[bytes()]());
  write(host.get());
  copy(data(), host.get(), bytes());
}

const void* AnyArray::read() const {
  if (device_ == Device::cpu) return data();
  if (!host_) host_.reset(new std::byte[bytes()]);
  copy(host_.get(), data(), bytes());
  return host_.get();
}

Values AnyArray::values() const {
  return with_type(element_, [&]<class T>(T) -> Values {
    return [this, host = static_cast<const T*>(read())](const Index& cell) {
      return std::complex<double>(host[layout_.offset(cell)]);
    };
  });
}

void AnyArray::copy(void* to, const void* from, std::size_t count) const {
  device_ == Device::cpu ? void(std::memcpy(to, from, count)) : gpu_copy(to, from, count);
}

void AnyArray::synchronize() const {
  if (device_ != Device::cpu) gpu_synchronize();
}

void AnyArray::copy_from(const AnyArray& other) { copy(data(), other.data(), bytes()); }

void AnyArray::fill(const Values& values) {
  write([&](void* host) {
    with_real(element_, [&]<class Real>(Real) {
      each_slab(layout_, layout_.box(), device_, [&](int, const Box& slab) {
        each_offset(layout_, slab, element_, [&](const Index& cell, std::int64_t offset) {
          const std::complex<double> value = values(cell);
          Real* parts = static_cast<Real*>(host) + offset;
          parts[0] = static_cast<Real>(value.real());
          if (element_.complex) parts[1] = static_cast<Real>(value.imag());
        });
      });
    });
  });
}

void AnyArray::write_pattern(const std::function<void(void*, std::size_t)>& pattern) {
  if (layout_.size() == 0) return;
  // A GPU doubles a first part of odd length, since it copies far faster than the host can write.
  const Shape first{device_ == Device::cpu ? layout_.size()
                                           : std::min<std::int64_t>(layout_.size(), 999'983)};
  AnyArray part = as({first, Box::whole(first)}, element_);
  part.write([&](void* host) { pattern(host, part.bytes()); });
  for (std::size_t done = part.bytes(); done < bytes(); done *= 2)
    copy(static_cast<std::byte*>(data()) + done, data(), std::min(done, bytes() - done));
}

void AnyArray::randomize() {
  write_pattern([&](void* host, std::size_t size) {
    with_real(element_, [&]<class Real>(Real) {
      const std::uint32_t seed = std::random_device()();
      for (std::size_t i = 0, count = size / sizeof(Real); i < count; ++i) {
        std::uint32_t hash = (static_cast<std::uint32_t>(i) + seed) * 0x9E3779B1U;
        hash = (hash ^ (hash >> 15)) * 0x85EBCA6BU;
        static_cast<Real*>(host)[i] = static_cast<Real>(static_cast<std::int32_t>(hash)) * Real{0x1p-32};
      }
    });
  });
}

void AnyArray::clear() {
  write_pattern([](void* host, std::size_t size) { std::memset(host, 0, size); });
}

double AnyArray::distance(MPI_Comm comm, const Values& expected) const {
  std::array<std::complex<double>, most_slabs>
      sums{};  // The squares of the difference, and of what is expected.
  const void* host = read();
  with_real(element_, [&]<class Real>(Real) {
    each_slab(layout_, layout_.ghosted_box(), device_, [&](int number, const Box& slab) {
      std::complex<double> sum;
      each_offset(layout_, slab, element_, [&](const Index& cell, std::int64_t offset) {
        const Real* parts = static_cast<const Real*>(host) + offset;
        const std::complex<double> wanted = expected(cell);
        const std::complex<double> found(parts[0], element_.complex ? parts[1] : 0);
        sum += std::complex(std::norm(found - wanted), std::norm(wanted));
      });
      sums[number] = sum;
    });
  });
  std::complex<double> squares = std::reduce(sums.begin(), sums.end());
  MPI_Allreduce(MPI_IN_PLACE, &squares, 2, MPI_DOUBLE, MPI_SUM, comm);
  if (squares.real() == 0) return 0;
  const double ratio = std::sqrt(squares.real() / squares.imag());
  return std::isnan(ratio) ? std::numeric_limits<double>::infinity() : ratio;
}

Batch::Batch(MPI_Comm comm, int count, const Layout& layout, Element element, Device device) {
  while (size() < count) push_back({comm, layout, element, device});
}

void Batch::push_back(const AnyArray& array) {
  arrays_.push_back(array);
  buffers_.push_back({array.data()});
}

Batch Batch::part(int first, int count) const {
  Batch result;
  for (int i = first; i < first + count; ++i) result.push_back(arrays_[i]);
  return result;
}

std::int64_t Batch::bytes() const {
  std::int64_t total = 0;
  for (const AnyArray& array : arrays_) total += static_cast<std::int64_t>(array.bytes());
  return total;
}

}  // namespace repencil::cli
