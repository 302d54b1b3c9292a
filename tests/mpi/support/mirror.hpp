// A rank's arrays for one call, in the backend's memory, set and checked from the host.
#pragma once

#include <repencil/repencil.hpp>

#include <optional>
#include <vector>

#include "mpi/support/backend.hpp"
#include "mpi/support/reference.hpp"

namespace repencil::test {

/// The value of a field at a cell of the ghosted box. Without one, the cell holds a marker, as padding does.
using Values = std::function<std::optional<Value>(int field, const Index& cell)>;

class Mirror {
 public:
  using Allocator = std::function<std::shared_ptr<void>(std::size_t bytes)>;

  /// Starts full of markers, with more of them after the end. An empty array is a null pointer, unless
  /// `least_bytes` asks for memory. The default allocator is the backend's.
  Mirror(const Layout& layout, Element element, int fields = 1, std::size_t least_bytes = 0,
         const Allocator& allocator = {});

  /// The same memory as another array, for a call in place. Only its owned cells are then checked.
  Mirror as(const Layout& layout, Element element) const;
  /// The same memory without the later fields.
  Mirror first(int fields) const;

  operator Buffers() const { return {buffers_.data(), buffers_.size()}; }
  void* data(int field = 0) const { return memory_[field].get(); }
  /// All of the memory.
  std::vector<std::byte> download(int field = 0) const;

  void set(const Values& values);
  void set(const Batch& batch);

  /// Expects what `set` would have left, markers included; numbers may be off by `tolerance`.
  void expect(const Values& values, double tolerance = 0) const;
  void expect_exactly(const Batch& batch) const;
  /// To rounding, in this element's precision. A result of several steps is allowed `slack` times as much.
  void expect_near(const Batch& batch, double slack = 1) const;

 private:
  Values owned(const Batch& batch) const;
  std::vector<std::byte> image(const Values& values, int field) const;

  Layout layout_;
  Element element_;
  std::size_t bytes_;
  bool aliased_ = false;
  std::vector<std::shared_ptr<void>> memory_;
  std::vector<Buffer> buffers_;
};

inline void forward(Plan& plan, const Mirror& in, const Mirror& out) {
  plan.start(Direction::forward, in, out).wait();
}
inline void backward(Plan& plan, const Mirror& in, const Mirror& out) {
  plan.start(Direction::backward, in, out).wait();
}

/// Calls `visit` for each cell of a box.
void each_cell(const Box& box, const std::function<void(const Index&)>& visit);

}  // namespace repencil::test
