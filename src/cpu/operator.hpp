// Runs an operator on a tile: the caller's function, or multipliers.
#pragma once

#include <cstdint>

#include "cpu/kernels.hpp"
#include "device/executor.hpp"

namespace repencil::core {

class TileOperator;

struct OperatorCall {
  const TileOperator* site = nullptr;
  const Operator* op;
  std::byte* values;
  Box tile;  ///< With the fields that the operator gives.
  Addresses addresses;
  std::int64_t* wave_numbers;  ///< Room for those of all axes of the tile.
};

class TileOperator {
 public:
  /// The tile buffer is that of `shape`, with its axes in `order`.
  TileOperator(const OperatorSite& site, const Shape& shape, const Index& strides, const Index& order,
               const Kernels& kernels);

  const OperatorSite& site() const { return site_; }
  /// Passes on what the caller's function throws.
  void run(const OperatorCall& call) const;

 private:
  void multiply(const OperatorCall& call) const;
  void call_function(const OperatorCall& call) const;

  const OperatorSite& site_;
  Index strides_;
  Index order_;  // Without the fields' axis, and with the axes that have one cell first.
  const LineKernels& kernels_;
};

}  // namespace repencil::core
