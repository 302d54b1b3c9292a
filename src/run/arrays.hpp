// Checks the arrays of one call against the plan.
#pragma once

#include <repencil/array.hpp>

#include <vector>

#include "device/executor.hpp"
#include "plan/job.hpp"

namespace repencil::core {

/// Throws, on this rank alone, if what is known of an array does not fit its layout.
void check_buffer(const char* what, const Buffer& buffer, const Layout& layout);

/// Throws the first fault that a binding has put on one of the arrays.
void raise_faults(const Buffers& first, const Buffers& second);

/// Stages only read the buffers that the caller passed as constant.
inline std::byte* writable(const void* data) { return static_cast<std::byte*>(const_cast<void*>(data)); }

class ArrayCheck {
 public:
  ArrayCheck(const Job& job, const Schedule& schedule, Executor& executor);

  /// Throws, on this rank alone, if the arrays do not fit. Tells whether an output shares memory with its
  /// input.
  bool operator()(Operation operation, const Buffers& in, const Buffers& out);

 private:
  struct Extent {
    const std::byte* begin;
    const std::byte* end;
    int field;
    bool output;
    bool interleaved;  // Its gaps may hold other arrays.
  };

  void add(bool output, const Buffers& buffers, const Layout& layout, const Datatype& element);

  const Job& job_;
  const Schedule& schedule_;
  Executor& executor_;
  std::vector<Extent> extents_;
};

}  // namespace repencil::core
