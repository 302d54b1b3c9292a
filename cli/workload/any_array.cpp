#include "workload/any_array.hpp"

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <random>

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

}  // namespace

Element float_element(bool single, bool complex) {
  return {(single ? 4 : 8) * (complex ? 2 : 1), single ? Scalar::float32 : Scalar::float64, complex};
}

std::shared_ptr<void> allocate(MPI_Comm comm, std::size_t bytes, Device device) {
  require_memory(comm, static_cast<double>(bytes));
  std::shared_ptr<void> memory;
  together(comm, [&] {
    if (device != Device::cpu)
      throw Error(ErrorCode::unavailable, "this build has no support for device cuda");
    memory.reset(std::malloc(std::max<std::size_t>(bytes, 1)), std::free);
    if (!memory) throw std::bad_alloc();
    std::memset(memory.get(), 0, bytes);  // The next check of free memory then counts these pages.
  });
  return memory;
}

AnyArray::AnyArray(Layout layout, Element element, std::shared_ptr<void> memory)
    : layout_(std::move(layout)), element_(element), memory_(std::move(memory)), buffer_{memory_.get()} {}

void AnyArray::write(const std::function<void(void*)>& write) { write(memory_.get()); }

const void* AnyArray::read() const { return memory_.get(); }

void AnyArray::copy_from(const AnyArray& other) { std::memcpy(memory_.get(), other.memory_.get(), bytes()); }

void AnyArray::fill(const Values& values) {
  write([&](void* host) {
    with_real(element_, [&]<class Real>(Real) {
      each_offset(layout_, layout_.box(), element_, [&](const Index& cell, std::int64_t offset) {
        const std::complex<double> value = values(cell);
        Real* parts = static_cast<Real*>(host) + offset;
        parts[0] = static_cast<Real>(value.real());
        if (element_.complex) parts[1] = static_cast<Real>(value.imag());
      });
    });
  });
}

void AnyArray::randomize() {
  write([&](void* host) {
    with_real(element_, [&]<class Real>(Real) {
      const std::uint32_t seed = std::random_device()();
      for (std::size_t i = 0, count = bytes() / sizeof(Real); i < count; ++i) {
        std::uint32_t hash = (static_cast<std::uint32_t>(i) + seed) * 0x9E3779B1U;
        hash = (hash ^ (hash >> 15)) * 0x85EBCA6BU;
        static_cast<Real*>(host)[i] = static_cast<Real>(static_cast<std::int32_t>(hash)) * Real{0x1p-32};
      }
    });
  });
}

double AnyArray::distance(MPI_Comm comm, const Values& expected) const {
  double squares[2] = {0, 0};  // Of the difference, and of what is expected.
  const void* host = read();
  with_real(element_, [&]<class Real>(Real) {
    each_offset(layout_, layout_.ghosted_box(), element_, [&](const Index& cell, std::int64_t offset) {
      const Real* parts = static_cast<const Real*>(host) + offset;
      const std::complex<double> wanted = expected(cell);
      squares[0] += std::norm(std::complex<double>(parts[0], element_.complex ? parts[1] : 0) - wanted);
      squares[1] += std::norm(wanted);
    });
  });
  MPI_Allreduce(MPI_IN_PLACE, squares, 2, MPI_DOUBLE, MPI_SUM, comm);
  const double ratio = std::sqrt(squares[0] / squares[1]);
  return std::isnan(ratio) ? std::numeric_limits<double>::infinity() : ratio;
}

}  // namespace repencil::cli
