// What each element type and reduction means: to MPI, in messages, and where MPI leaves a result undefined.
#pragma once

#include <mpi.h>

#include <repencil/reduction.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace repencil::core::collective {

/// Whether some C++ type has this description.
bool is_valid(const Datatype& datatype);
/// Throws for an invalid type, or a reduction that is not defined on it.
void require_valid(const Datatype& datatype, const Reducer* operation);

std::string to_text(const Datatype& datatype);
std::string_view to_text(Reduction reduction);

struct NativeReduction {
  MPI_Datatype type;
  MPI_Op op;  ///< MPI_OP_NULL where `combine` must be used.
};
NativeReduction native(Reduction reduction, const Datatype& datatype);

/// right[i] = left[i] op right[i], for the built-in reductions that are not native.
void combine(Reduction reduction, const Datatype& datatype, const void* left, void* right,
             std::int64_t count);

/// Fills `data` with the result of a built-in reduction over no ranks.
void fill_identity(Reduction reduction, const Datatype& datatype, void* data, std::int64_t count);

/// Turns integers into 0 or 1. MPI passes a logical reduction's only operand on as it is.
void make_logical(const Datatype& datatype, void* data, std::int64_t count);

}  // namespace repencil::core::collective
