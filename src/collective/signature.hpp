// What every rank must pass alike to a collective call.
#pragma once

#include <repencil/collective.hpp>

#include <array>
#include <cstdint>

#include "collective/transfer.hpp"
#include "mpi/call.hpp"

namespace repencil::core::collective {

/// Calls that differ in their verb find that out from their signatures.
CallName name_of(const Collective& call);

/// Plain bytes, so that it can be hashed and broadcast.
class Signature {
 public:
  Signature() = default;
  /// `describe` must have accepted the call.
  Signature(const Collective& call, const Transfer& transfer, DeviceRoute route);

  /// Not negative.
  std::int64_t hash() const;
  /// Throws, naming the first argument that differs from rank 0's.
  void require_same(const Signature& first) const;

 private:
  std::int64_t verb_ = 0;
  std::int64_t root_ = 0;
  std::int64_t reduction_ = 0;
  std::int64_t count_ = 0;
  std::int64_t form_ = 0;
  std::int64_t place_ = 0;
  std::array<char, 208> type_{};
};

}  // namespace repencil::core::collective
