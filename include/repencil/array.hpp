// A rank's part of a distributed array, with its memory; and the forms in which plans take arrays.
#pragma once

#include <repencil/export.h>
#include <repencil/error.hpp>
#include <repencil/layout.hpp>
#include <repencil/options.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace repencil::inline REPENCIL_ABI {

namespace detail {
/// Throws, on this rank alone, for a faulty layout.
REPENCIL_API std::int64_t bytes_for(const Layout& layout, std::size_t element_bytes);
/// Zeroed memory for one array of a layout. Not collective.
REPENCIL_API std::shared_ptr<void> allocate(const Layout& layout, std::size_t element_bytes, Device device);
/// Throws unless the elements of an array on `device` can be read by the CPU.
REPENCIL_API void require_host(Device device);
}  // namespace detail

/// Owns its memory, which starts as zeros, and may outlive the plan that made it.
template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T>, "elements are moved as bytes");

 public:
  Array() = default;
  explicit Array(const Layout& layout, Device device = Device::cpu)
      : Array(layout, detail::allocate(layout, sizeof(T), device), device) {}
  /// Takes over memory that holds `layout.size()` elements.
  Array(Layout layout, std::shared_ptr<void> memory, Device device)
      : layout_(std::move(layout)), memory_(std::move(memory)), device_(device) {}

  Array(Array&&) noexcept = default;
  Array& operator=(Array&&) noexcept = default;

  const Layout& layout() const { return layout_; }
  Device device() const { return device_; }
  std::int64_t size() const { return memory_ ? layout_.size() : 0; }  ///< With ghosts and padding.
  T* data() { return static_cast<T*>(memory_.get()); }
  const T* data() const { return static_cast<const T*>(memory_.get()); }

  /// The element at a global index, which must lie in the ghosted box.
  T& operator[](const Index& cell) { return data()[layout_.offset(cell)]; }
  const T& operator[](const Index& cell) const { return data()[layout_.offset(cell)]; }

  /// Calls `visit(cell, value)` for each owned cell.
  template <class Visit>
  void each(Visit&& visit) {
    detail::require_host(device_);
    repencil::each(layout_, data(), visit);
  }
  template <class Visit>
  void each(Visit&& visit) const {
    detail::require_host(device_);
    repencil::each(layout_, data(), visit);
  }

 private:
  Layout layout_;
  std::shared_ptr<void> memory_;
  Device device_ = Device::cpu;
};

/// One array as a call receives it. What is known beyond the address is checked against the plan.
struct Buffer {
  const void* data = nullptr;
  std::int64_t size = -1;  ///< In elements; -1 if unknown.
  const Layout* layout = nullptr;
  const char* fault = nullptr;  ///< What a language binding found wrong with it; raised on all ranks.
  ErrorCode fault_code = ErrorCode::invalid_argument;
};

/// The arrays of one call. It converts from a pointer, an Array or a contiguous container, and for a batch
/// from a braced list or a std::vector of those. It refers to its source, so use it only as an argument.
template <class T>
class Fields {
  template <class Container>
  static constexpr bool holds_elements = requires(Container& container) {
    { container.data() } -> std::convertible_to<T*>;
  };

  struct One : Buffer {
    One(T* pointer) : Buffer{pointer} {}
    template <class Container>
    requires holds_elements<Container> One(Container&& container)
        : Buffer{container.data(), static_cast<std::int64_t>(container.size())} {
      if constexpr (requires { container.layout(); }) layout = &container.layout();
    }
  };

 public:
  template <class Source>
  requires std::is_convertible_v<Source, One> Fields(Source&& source)
      : list_(&single_), single_(std::forward<Source>(source)) {}
  Fields(std::initializer_list<One> list) : size_(list.size()), list_(list.begin()) {}
  template <class List>
  requires(!holds_elements<List> && requires(List & list) { One(list.at(0)); }) Fields(List&& list)
      : size_(list.size()), list_(&list), at_([](const void* erased, std::size_t i) -> Buffer {
          return One((*static_cast<std::remove_reference_t<List>*>(const_cast<void*>(erased)))[i]);
        }) {}
  Fields(const Fields&) = delete;

  std::size_t size() const { return size_; }
  Buffer operator[](std::size_t i) const { return at_(list_, i); }

 private:
  friend class Buffers;

  std::size_t size_ = 1;
  const void* list_;
  Buffer (*at_)(const void*, std::size_t) = [](const void* erased, std::size_t i) -> Buffer {
    return static_cast<const One*>(erased)[i];
  };
  One single_{nullptr};
};

/// The arrays of one call, without their type.
class Buffers {
 public:
  template <class T>
  Buffers(const Fields<T>& fields) : size_(fields.size_), list_(fields.list_), at_(fields.at_) {}
  Buffers(const Buffer* list, std::size_t size)
      : size_(size),
        list_(list),
        at_([](const void* erased, std::size_t i) { return static_cast<const Buffer*>(erased)[i]; }) {}

  std::size_t size() const { return size_; }
  Buffer operator[](std::size_t i) const { return at_(list_, i); }

 private:
  std::size_t size_;
  const void* list_;
  Buffer (*at_)(const void*, std::size_t);
};

}  // namespace repencil::inline REPENCIL_ABI
