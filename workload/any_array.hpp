// An array whose element type is chosen at run time. All allocation, and every copy to, from and on a
// device, is here.
#pragma once

#include <repencil/repencil.hpp>

#include <complex>
#include <functional>
#include <memory>
#include <vector>

namespace repencil::cli {

Element float_element(bool single, bool complex);

/// Calls `visit` with a zero of the element's type.
template <class Visit>
auto with_type(Element element, Visit&& visit) {
  const bool single = element.scalar == Scalar::float32;
  if (!element.complex) return single ? visit(0.0F) : visit(0.0);
  return single ? visit(std::complex<float>()) : visit(std::complex<double>());
}

/// Plain memory on `device`, as an application would allocate it. Collective.
std::shared_ptr<void> allocate(MPI_Comm comm, std::size_t bytes, Device device);

/// The value of a floating-point array at each global index.
using Values = std::function<std::complex<double>(const Index&)>;

class AnyArray {
 public:
  AnyArray(Layout layout, Element element, std::shared_ptr<void> memory, Device device = Device::cpu);
  /// Zeros in plain memory. Collective.
  AnyArray(MPI_Comm comm, const Layout& layout, Element element, Device device);

  const Layout& layout() const { return layout_; }
  Element element() const { return element_; }
  Device device() const { return device_; }
  std::size_t bytes() const { return layout_.size() * element_.bytes; }

  /// The same memory as another array, for which it must be large enough.
  AnyArray as(const Layout& layout, Element element) const { return {layout, element, memory_, device_}; }
  /// The cells of `region`, as an array of that shape whose indices start at 0.
  AnyArray window(const Box& region) const;
  void* data() const { return memory_.get(); }
  /// As a plan takes it.
  operator Buffers() const { return {&buffer_, 1}; }

  /// Calls `write` with host memory, and then makes that the array's contents.
  void write(const std::function<void(void*)>& write);
  /// The contents, in host memory.
  const void* read() const;
  /// The cells that this rank owns, until the array changes.
  Values values() const;
  void copy_from(const AnyArray& other);
  /// Returns once the device has done all that it was given.
  void synchronize() const;

  /// Sets the owned cells.
  void fill(const Values& values);
  /// Sets all of the memory to numbers in [-1/2, 1/2), quickly.
  void randomize();
  void clear();
  /// The relative L2 distance of the cells, ghosts included, from `expected`. Collective.
  double distance(MPI_Comm comm, const Values& expected) const;

 private:
  void copy(void* to, const void* from, std::size_t count) const;
  void write_pattern(const std::function<void(void* host, std::size_t bytes)>& pattern);

  Layout layout_;
  Element element_;
  std::shared_ptr<void> memory_;
  Device device_;
  Buffer buffer_;
  mutable std::shared_ptr<std::byte[]> host_;  // What `read` last fetched from a GPU.
};

/// The arrays that one call takes or gives.
class Batch {
 public:
  Batch() = default;
  /// `count` arrays of zeros in plain memory. Collective.
  Batch(MPI_Comm comm, int count, const Layout& layout, Element element, Device device);

  void push_back(const AnyArray& array);
  int size() const { return static_cast<int>(arrays_.size()); }
  AnyArray& operator[](int i) { return arrays_[i]; }
  const AnyArray& operator[](int i) const { return arrays_[i]; }
  auto begin() { return arrays_.begin(); }
  auto end() { return arrays_.end(); }

  /// These share the memory.
  Batch part(int first, int count) const;
  std::int64_t bytes() const;
  operator Buffers() const { return {buffers_.data(), buffers_.size()}; }

 private:
  std::vector<AnyArray> arrays_;
  std::vector<Buffer> buffers_;
};

}  // namespace repencil::cli
