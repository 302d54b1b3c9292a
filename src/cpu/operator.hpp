// Hands a tile to the operator of `apply`.
#pragma once

#include <vector>

#include "device/executor.hpp"

namespace repencil::core {

class TileOperator;

struct OperatorCall {
  const TileOperator* site = nullptr;
  const Operator* op;
  std::byte* values;
  Box tile;
  Addresses addresses;
};

class TileOperator {
 public:
  /// `strides` and `order` are those of the tile buffer.
  TileOperator(const OperatorSite& site, const Index& strides, const Index& order);

  /// Passes on what the caller's function throws.
  void run(const OperatorCall& call) const;

 private:
  const OperatorSite& site_;
  Index strides_;
  Index order_;
  std::vector<std::vector<std::int64_t>> wave_numbers_;  // By axis, over this rank's box.
};

}  // namespace repencil::core
