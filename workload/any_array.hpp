// An array whose element type is chosen at run time. All allocation, and every copy to, from and on a
// device, is here.
#pragma once

#include <repencil/repencil.hpp>

#include <complex>
#include <functional>
#include <memory>

namespace repencil::cli {

Element float_element(bool single, bool complex);

/// Plain memory on `device`, as an application would allocate it. Collective.
std::shared_ptr<void> allocate(MPI_Comm comm, std::size_t bytes, Device device);

/// The value of a floating-point array at each global index.
using Values = std::function<std::complex<double>(const Index&)>;

class AnyArray {
 public:
  AnyArray(Layout layout, Element element, std::shared_ptr<void> memory, Device device = Device::cpu);

  const Layout& layout() const { return layout_; }
  Element element() const { return element_; }
  std::size_t bytes() const { return layout_.size() * element_.bytes; }

  /// The same memory as another array, for which it must be large enough.
  AnyArray as(const Layout& layout, Element element) const { return {layout, element, memory_, device_}; }
  void* data() const { return memory_.get(); }
  /// As a plan takes it.
  operator Buffers() const { return {&buffer_, 1}; }

  /// Calls `write` with host memory, and then makes that the array's contents.
  void write(const std::function<void(void*)>& write);
  /// The contents, in host memory.
  const void* read() const;
  void copy_from(const AnyArray& other);
  /// Returns once the device has done all that it was given.
  void synchronize() const;

  /// Sets the owned cells.
  void fill(const Values& values);
  /// Sets all of the memory to numbers in [-1/2, 1/2), quickly.
  void randomize();
  /// The relative L2 distance of the cells, ghosts included, from `expected`. Collective.
  double distance(MPI_Comm comm, const Values& expected) const;

 private:
  void copy(void* to, const void* from, std::size_t count) const;

  Layout layout_;
  Element element_;
  std::shared_ptr<void> memory_;
  Device device_;
  Buffer buffer_;
  mutable std::shared_ptr<std::byte[]> host_;  // What `read` last fetched from a GPU.
};

}  // namespace repencil::cli
