// How the arguments of a typed collective call become a Collective. Nothing here is for callers.
#pragma once

#include <repencil/export.h>
#include <repencil/collective.hpp>

#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace repencil::inline REPENCIL_ABI::detail {

template <class T>
concept Range = requires(T& range) {
  requires std::is_pointer_v<decltype(std::data(range))>;
  std::size(range);
};

template <class T>
auto* first_of(T& data) {
  if constexpr (Range<T>) {
    return std::data(data);
  } else {
    return std::addressof(data);
  }
}

/// A range's element, or else the type itself.
template <class T>
using ItemOf = std::remove_pointer_t<decltype(first_of(std::declval<T&>()))>;
template <class T>
using ElementOf = std::remove_cv_t<ItemOf<T>>;

/// What a pointer or a range points to.
template <class T>
using ItemIn =
    std::conditional_t<std::is_pointer_v<std::decay_t<T>>, std::remove_pointer_t<std::decay_t<T>>, ItemOf<T>>;

/// What is left of a type without its fixed extents.
template <class T>
struct Leaf : std::type_identity<T> {};
template <class T, std::size_t n>
struct Leaf<T[n]> : Leaf<T> {};
template <class T, std::size_t n>
struct Leaf<std::array<T, n>> : Leaf<T> {};
template <class T>
using LeafOf = typename Leaf<ElementOf<T>>::type;

/// A pointer alone says nothing of its size, so it needs a std::span.
template <class T>
concept Readable = std::is_trivially_copyable_v<ElementOf<T>> && !std::is_pointer_v<std::remove_cvref_t<T>>;
template <class T>
concept Writable = Readable<T> && !std::is_const_v<ItemOf<T>>;
template <class Out, class In>
concept OutputFor = Writable<Out> && std::is_same_v<LeafOf<In>, LeafOf<Out>>;
template <class Out, class In>
concept RangeFor = Range<Out> && OutputFor<Out, In>;

/// A scalar, a struct or a std::array: results keep its type.
template <class T>
concept Value = !Range<T> || requires {
  std::tuple_size<std::remove_cvref_t<T>>::value;
};

template <class Op>
inline constexpr bool is_builtin = false;
template <Reduction reduction>
inline constexpr bool is_builtin<Builtin<reduction>> = true;

template <class Op, class In>
concept OperationOn = (is_builtin<Op> && is_defined(Op::value, Datatype::of<LeafOf<In>>())) ||
                      std::is_invocable_r_v<ElementOf<In>, Op&, const ElementOf<In>&, const ElementOf<In>&>;

/// A result of any length that the call allocates.
template <class T>
struct Many {
  using Element = T;
  // std::vector<bool> has no array to write to.
  std::vector<std::conditional_t<std::is_same_v<T, bool>, char, T>> values;

  void* allocate(std::int64_t bytes) {
    values.resize(bytes / sizeof(T));
    return values.data();
  }
  std::vector<T> take() {
    if constexpr (std::is_same_v<T, bool>) {
      return {values.begin(), values.end()};
    } else {
      return std::move(values);
    }
  }
};

/// A result of one value, which only the root has if `rooted`.
template <class T, bool rooted>
struct One {
  using Element = ElementOf<T>;
  std::optional<T> value;

  void* allocate(std::int64_t /*bytes*/) { return std::addressof(value.emplace()); }
  std::conditional_t<rooted, std::optional<T>, T> take() {
    if constexpr (rooted) {
      return value;
    } else {
      return *value;
    }
  }
};

template <class T>
inline constexpr bool is_result = false;
template <class T>
inline constexpr bool is_result<Many<T>> = true;
template <class T, bool rooted>
inline constexpr bool is_result<One<T, rooted>> = true;

/// The nested arrays of C cannot be the elements of a vector.
template <class In>
using Elements = Many<std::remove_all_extents_t<ElementOf<In>>>;
template <class In>
using Gathered = std::conditional_t<Value<In>, Many<std::remove_cvref_t<In>>, Elements<In>>;
template <class In, bool rooted = false>
using Reduced = std::conditional_t<Value<In>, One<std::remove_cvref_t<In>, rooted>, Elements<In>>;

/// The type that a call counts in: the element that both buffers share, or else their innermost one.
template <class In, class Out, class Op>
constexpr auto unit_of() {
  bool shared = false;
  if constexpr (is_result<Out>) {
    shared = std::is_same_v<ElementOf<In>, typename Out::Element>;
  } else {
    shared = std::is_same_v<ElementOf<In>, ElementOf<Out>>;
  }
  const bool custom = !is_builtin<Op> && !std::is_null_pointer_v<Op>;
  return custom || (shared && !is_builtin<Op>) ? Datatype::of<ElementOf<In>>() : Datatype::of<LeafOf<In>>();
}

template <class Data>
std::int64_t count_of(Data& data, std::int64_t unit) {
  const std::int64_t each = sizeof(ItemOf<Data>) / unit;
  if constexpr (Range<Data>) {
    return each * static_cast<std::int64_t>(std::size(data));
  } else {
    return each;
  }
}

template <class Data>
std::optional<Device> device_of(Data& data) {
  if constexpr (requires { std::optional<Device>(data.device()); }) {
    return data.device();
  } else if constexpr (Value<Data> || requires { std::allocator<char>(data.get_allocator()); }) {
    return Device::cpu;
  } else {
    return std::nullopt;
  }
}

template <class Data>
Collective::Output output_for(Data& data, std::int64_t unit) {
  if constexpr (is_result<Data>) {
    const auto allocate = [](std::int64_t bytes, void* result) {
      return static_cast<Data*>(result)->allocate(bytes);
    };
    return {nullptr, 0, Device::cpu, allocate, &data};
  } else {
    return {first_of(data), count_of(data, unit), device_of(data), nullptr, nullptr};
  }
}

template <class T, class Op>
void combine(const void* left, void* right, std::int64_t count, void* op) {
  using Bytes = std::array<char, sizeof(T)>;  // MPI's own buffers need not be aligned for T.
  for (std::int64_t i = 0; i < count; ++i) {
    Bytes& target = static_cast<Bytes*>(right)[i];
    const T a = std::bit_cast<T>(static_cast<const Bytes*>(left)[i]);
    const T b = std::bit_cast<T>(target);
    const T result = (*static_cast<Op*>(op))(a, b);
    std::memcpy(&target, std::addressof(result), sizeof(T));
  }
}

/// What a call is given beside its operands.
struct Head {
  Collective::Verb verb;
  int root = 0;
  const Parts* in_parts = nullptr;
  const Parts* out_parts = nullptr;
};

/// The arguments of one call. References are borrowed, and the others owned.
template <class In, class Out, class Op>
struct Operands {
  In in;
  Out out;
  Op op;

  Reducer reducer() {
    if constexpr (is_builtin<Op>) {
      return {Op::value};
    } else if constexpr (std::is_null_pointer_v<Op>) {
      return {};
    } else {
      return {Reduction::custom, combine<ElementOf<In>, Op>, std::addressof(op)};
    }
  }

  // Every member is named, or else GCC first clears the whole in a way that takes as long as the rest of the
  // call.
  Collective describe(const Head& head, Device device, void* stream) {
    constexpr Datatype datatype = unit_of<In, std::remove_reference_t<Out>, Op>();
    // A view is as easily left dangling as a reference.
    constexpr bool copy = is_result<Out> && (std::is_reference_v<In> || std::is_trivially_copyable_v<In>);
    if (device_of(in) == Device::cuda || device_of(out) == Device::cuda) device = Device::cuda;
    return {head.verb,
            head.root,
            datatype,
            reducer(),
            {first_of(in), count_of(in, datatype.bytes), device_of(in), copy},
            output_for(out, datatype.bytes),
            head.in_parts,
            head.out_parts,
            device,
            stream};
  }

  /// The output, if it is owned.
  auto take() {
    if constexpr (is_result<Out>) {
      return out.take();
    } else if constexpr (!std::is_reference_v<Out>) {
      return std::move(out);
    }
  }
};

}  // namespace repencil::inline REPENCIL_ABI::detail
