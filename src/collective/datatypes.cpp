#include "collective/datatypes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/error.hpp"

namespace repencil::core::collective {
namespace {

struct NumberRow {
  std::string_view name;
  std::int64_t bytes;
  MPI_Datatype type;
};

const NumberRow& row(Number number) {
  static const std::array<NumberRow, 14> rows{{{"opaque", 0, MPI_DATATYPE_NULL},
                                               {"bool", 1, MPI_C_BOOL},
                                               {"int8", 1, MPI_INT8_T},
                                               {"int16", 2, MPI_INT16_T},
                                               {"int32", 4, MPI_INT32_T},
                                               {"int64", 8, MPI_INT64_T},
                                               {"uint8", 1, MPI_UINT8_T},
                                               {"uint16", 2, MPI_UINT16_T},
                                               {"uint32", 4, MPI_UINT32_T},
                                               {"uint64", 8, MPI_UINT64_T},
                                               {"float32", 4, MPI_FLOAT},
                                               {"float64", 8, MPI_DOUBLE},
                                               {"complex64", 8, MPI_C_FLOAT_COMPLEX},
                                               {"complex128", 16, MPI_C_DOUBLE_COMPLEX}}};
  return rows[static_cast<int>(number)];
}

struct ReductionRow {
  std::string_view name;
  MPI_Op op;
};

const ReductionRow& row(Reduction reduction) {
  static const std::array<ReductionRow, 13> rows{{{"sum", MPI_SUM},
                                                  {"product", MPI_PROD},
                                                  {"min", MPI_MIN},
                                                  {"max", MPI_MAX},
                                                  {"logical_and", MPI_LAND},
                                                  {"logical_or", MPI_LOR},
                                                  {"logical_xor", MPI_LXOR},
                                                  {"bit_and", MPI_BAND},
                                                  {"bit_or", MPI_BOR},
                                                  {"bit_xor", MPI_BXOR},
                                                  {"min_location", MPI_OP_NULL},
                                                  {"max_location", MPI_OP_NULL},
                                                  {"custom", MPI_OP_NULL}}};
  return rows[static_cast<int>(reduction)];
}

/// Calls `visit` with a value of the real type that `number` is or is made of.
template <class Visit>
void with_real_type(Number number, Visit visit) {
  if (number == Number::complex64) number = Number::float32;
  if (number == Number::complex128) number = Number::float64;
  const auto among = [&](auto... values) {
    ((detail::number_of<decltype(values)>() == number ? visit(values) : void()), ...);
  };
  among(bool{}, std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{}, std::uint8_t{},
        std::uint16_t{}, std::uint32_t{}, std::uint64_t{}, float{}, double{});
}

template <class T, class Function>
void combine_each(const void* left, void* right, std::int64_t count, Function function) {
  for (std::int64_t i = 0; i < count; ++i) {
    T a;
    T b;
    std::memcpy(&a, static_cast<const char*>(left) + i * sizeof(T), sizeof(T));
    std::memcpy(&b, static_cast<char*>(right) + i * sizeof(T), sizeof(T));
    b = function(a, b);
    std::memcpy(static_cast<char*>(right) + i * sizeof(T), &b, sizeof(T));
  }
}

/// NaN wins, and the lower location settles a tie, so the order of the operands does not matter.
template <class T>
Located<T> extreme(const Located<T>& a, const Located<T>& b, bool least) {
  const bool a_is_nan = std::isnan(a.value);
  if (a_is_nan != std::isnan(b.value)) return a_is_nan ? a : b;
  if (a_is_nan || a.value == b.value) return a.location < b.location ? a : b;
  return (a.value < b.value) == least ? a : b;
}

template <class T>
T identity(Reduction reduction) {
  using Limits = std::numeric_limits<T>;
  if (reduction == Reduction::product || reduction == Reduction::logical_and) return 1;
  if (reduction == Reduction::bit_and) return static_cast<T>(-1);
  if (reduction == Reduction::min || reduction == Reduction::min_location) {
    return Limits::has_infinity ? Limits::infinity() : Limits::max();
  }
  if (reduction == Reduction::max || reduction == Reduction::max_location) {
    return Limits::has_infinity ? -Limits::infinity() : Limits::min();
  }
  return 0;
}

}  // namespace

bool is_valid(const Datatype& datatype) {
  if (datatype.number < Number::opaque || datatype.number > Number::complex128) return false;
  if (datatype.located) return datatype.bytes == sizeof(Located<double>);
  return datatype.number == Number::opaque ? datatype.bytes > 0
                                           : datatype.bytes == row(datatype.number).bytes;
}

void require_valid(const Datatype& datatype, const Reducer* operation) {
  require(is_valid(datatype), "an element of type number {} cannot have {} bytes",
          static_cast<int>(datatype.number), datatype.bytes);
  if (operation == nullptr) return;
  const Reduction reduction = operation->reduction;
  require(reduction >= Reduction::sum && reduction <= Reduction::custom, "there is no reduction number {}",
          static_cast<int>(reduction));
  require(reduction != Reduction::custom || operation->combine != nullptr,
          "a custom reduction needs a function");
  if (!is_defined(reduction, datatype)) {
    fail(ErrorCode::invalid_argument, "{} is not defined for {}", to_text(reduction), to_text(datatype));
  }
}

std::string to_text(const Datatype& datatype) {
  if (datatype.number != Number::opaque) {
    return fmt::format("{}{}", datatype.located ? "located " : "", row(datatype.number).name);
  }
  std::string_view name = datatype.name != nullptr ? datatype.name : "opaque";
  // A name from Datatype::of is a function's signature that ends in "T = name]".
  if (const std::size_t at = name.find("T = "); at != name.npos)
    name = name.substr(at + 4, name.size() - at - 5);
  return fmt::format("{}-byte {}", datatype.bytes, name);
}

std::string_view to_text(Reduction reduction) { return row(reduction).name; }

NativeReduction native(Reduction reduction, const Datatype& datatype) {
  const Number number = datatype.number;
  if (number == Number::boolean && reduction != Reduction::custom) {
    // MPI defines only logical reductions on bool.
    if (reduction == Reduction::min || reduction == Reduction::bit_and) reduction = Reduction::logical_and;
    if (reduction == Reduction::max || reduction == Reduction::bit_or) reduction = Reduction::logical_or;
    if (reduction == Reduction::bit_xor) reduction = Reduction::logical_xor;
  }
  // The vector code of Open MPI 4.1 saturates such sums, where its scalar code wraps round.
  const bool narrow_sum = reduction == Reduction::sum && datatype.bytes <= 2;
  // MPICH 4.0 compares unsigned integers as if they had a sign.
  const bool unsigned_extreme = (reduction == Reduction::min || reduction == Reduction::max) &&
                                number >= Number::uint8 && number <= Number::uint64;
  return {row(number).type, narrow_sum || unsigned_extreme ? MPI_OP_NULL : row(reduction).op};
}

void combine(Reduction reduction, const Datatype& datatype, const void* left, void* right,
             std::int64_t count) {
  with_real_type(datatype.number, [&]<class T>(T) {
    const bool least = reduction == Reduction::min || reduction == Reduction::min_location;
    if (datatype.located) {
      combine_each<Located<T>>(left, right, count, [&](auto a, auto b) { return extreme(a, b, least); });
    } else if (reduction == Reduction::sum) {
      combine_each<T>(left, right, count, [](T a, T b) { return static_cast<T>(a + b); });
    } else {
      combine_each<T>(left, right, count, [&](T a, T b) { return (a < b) == least ? a : b; });
    }
  });
}

void fill_identity(Reduction reduction, const Datatype& datatype, void* data, std::int64_t count) {
  with_real_type(datatype.number, [&]<class T>(T) {
    const T value = identity<T>(reduction);
    if (datatype.located) {
      std::fill_n(static_cast<Located<T>*>(data), count,
                  Located<T>{value, std::numeric_limits<std::int64_t>::max()});
    } else if (datatype.number >= Number::complex64) {
      std::fill_n(static_cast<std::array<T, 2>*>(data), count, std::array<T, 2>{value, 0});
    } else {
      std::fill_n(static_cast<T*>(data), count, value);
    }
  });
}

void make_logical(const Datatype& datatype, void* data, std::int64_t count) {
  with_real_type(datatype.number, [&]<class T>(T) {
    std::for_each_n(static_cast<T*>(data), count, [](T& value) { value = value != 0; });
  });
}

}  // namespace repencil::core::collective
