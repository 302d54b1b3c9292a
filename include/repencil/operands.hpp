// How the arguments of a typed collective call become a Collective. Nothing here is for callers.
#pragma once

#include <repencil/collective.hpp>

#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace repencil::detail {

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

/// Describes `data` as a Collective::Input or Output.
template <class Side, class Data>
void describe(Side& side, Data& data, std::int64_t unit) {
  if constexpr (is_result<Data>) {
    side = {.device = Device::cpu, .context = &data};
    side.allocate = [](std::int64_t bytes, void* result) {
      return static_cast<Data*>(result)->allocate(bytes);
    };
  } else {
    side.data = first_of(data);
    side.count = sizeof(ItemOf<Data>);
    if constexpr (Range<Data>) side.count *= static_cast<std::int64_t>(std::size(data));
    side.count /= unit;
    if constexpr (requires { side.device = data.device(); }) {
      side.device = data.device();
    } else if constexpr (Value<Data> || requires { std::allocator<char>(data.get_allocator()); }) {
      side.device = Device::cpu;
    }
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

/// The arguments of one call. References are borrowed, and the others owned.
template <class In, class Out, class Op>
struct Operands {
  In in;
  Out out;
  Op op;

  void bind(Collective& call) {
    constexpr Datatype datatype = unit_of<In, std::remove_reference_t<Out>, Op>();
    call.datatype = datatype;
    describe(call.in, in, datatype.bytes);
    describe(call.out, out, datatype.bytes);
    // A view is as easily left dangling as a reference.
    call.in.copy = is_result<Out> && (std::is_reference_v<In> || std::is_trivially_copyable_v<In>);
    if (call.in.device == Device::cuda || call.out.device == Device::cuda) call.device = Device::cuda;
    if constexpr (is_builtin<Op>) {
      call.operation.reduction = Op::value;
    } else if constexpr (!std::is_null_pointer_v<Op>) {
      call.operation = {Reduction::custom, combine<ElementOf<In>, Op>, std::addressof(op)};
    }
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

}  // namespace repencil::detail
