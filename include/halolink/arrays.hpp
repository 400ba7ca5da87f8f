#pragma once

#include <halolink/element.hpp>
#include <halolink/view.hpp>

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace halolink {

/// One array argument of a `Halo` call. It records the element type and, unless it was a bare
/// pointer, the length, so that the call can refuse a wrong array. A `void*` matches any type.
struct Array {
 private:
  /// Treats a temporary as const. That accepts a temporary span, but not a temporary vector.
  template <class Container>
  using Held =
      std::conditional_t<std::is_lvalue_reference_v<Container>, Container, const Container&>;

  /// Whether `data()` points to writable values. A container of pointers is a list of arrays.
  template <class Pointer, class T = std::remove_pointer_t<Pointer>>
  static constexpr bool points_to_values() {
    if constexpr (!std::is_pointer_v<Pointer> || std::is_const_v<T>) {
      return false;
    } else if constexpr (std::is_void_v<T>) {
      return true;
    } else {
      return std::is_trivially_copyable_v<T> && !std::is_convertible_v<const T&, Array>;
    }
  }

 public:
  /// `T` is not const, since an exchange writes to the array.
  template <class T>
  Array(T* pointer) : data(pointer), element(Element::of<T>()) {
    static_assert(!std::is_const_v<T>, "an exchange writes to its arrays");
  }

  /// For a rank that owns no cell.
  Array(std::nullptr_t) : data(nullptr) {}

  /// Refers to a `Buffer`, a `std::vector`, a span, a view of Kokkos, a `std::mdspan`, or anything
  /// else whose `data()` points to `size()` writable elements. If `data()` is a `void*`, `size()`
  /// counts bytes.
  template <class Container,
            class = decltype(detail::span_of(std::declval<Container>(), detail::Preferred())),
            std::enable_if_t<points_to_values<decltype(detail::data_of(
                                 std::declval<Held<Container>>(), detail::Preferred()))>(),
                             int> = 0>
  Array(Container&& container) : Array(detail::data_of(container, detail::Preferred())) {
    count = detail::span_of(std::forward<Container>(container), detail::Preferred());
  }

  void* data;       ///< The start of the array, ghosts and padding included. Not owned.
  Element element;  ///< The type that the pointer had.
  std::optional<std::size_t> count;  ///< The number of elements, if it is known.
};

/// An `Array` that is only read, and so may be const.
struct ConstArray {
  ConstArray(const Array& writable) : array(writable) {}
  ConstArray(std::nullptr_t) : array(nullptr) {}
  template <class T>
  ConstArray(const T* pointer) : array(const_cast<T*>(pointer)) {}
  template <class Container,
            class T = std::remove_pointer_t<
                decltype(detail::data_of(std::declval<const Container&>(), detail::Preferred()))>,
            std::enable_if_t<std::is_convertible_v<Container&, Array> || std::is_arithmetic_v<T>,
                             int> = 0>
  ConstArray(const Container& container)
      : ConstArray(detail::data_of(container, detail::Preferred())) {
    array.count = detail::span_of(container, detail::Preferred());
  }

  Array array;  ///< Nothing writes through it.
};

/// The arrays of one call: braces, a `std::vector` of pointers, containers or `Array`s, or a single
/// one of these. It refers to a list without copying it, so use it only as a function argument.
template <class Item>
class ArrayList {
  template <class T>
  using IfItem = std::enable_if_t<std::is_convertible_v<T, Item>, int>;

 public:
  ArrayList(std::initializer_list<Item> list)
      : ArrayList(list.begin(), list.size(), &read<const Item>) {}
  template <class T, IfItem<const T&> = 0>
  ArrayList(const std::vector<T>& list) : ArrayList(list.data(), list.size(), &read<const T>) {}
  template <class T, IfItem<T&> = 0>
  ArrayList(std::vector<T>& list) : ArrayList(list.data(), list.size(), &read<T>) {}
  template <class T, IfItem<T> = 0>
  ArrayList(T&& array) : single_(std::in_place, std::forward<T>(array)) {}

  /// The number of arrays.
  std::size_t size() const noexcept { return size_; }
  /// `index` must be below `size()`. It is not checked.
  Item operator[](std::size_t index) const { return single_ ? *single_ : read_(items_, index); }

 private:
  using Reader = Item (*)(const void*, std::size_t);

  ArrayList(const void* items, std::size_t size, Reader reader)
      : items_(items), size_(size), read_(reader) {}

  /// `T` is const unless the list was not.
  template <class T>
  static Item read(const void* items, std::size_t index) {
    return const_cast<T*>(static_cast<const T*>(items))[index];
  }

  std::optional<Item> single_;
  const void* items_ = nullptr;
  std::size_t size_ = 1;
  Reader read_ = nullptr;
};

using Arrays = ArrayList<Array>;
using ConstArrays = ArrayList<ConstArray>;

}  // namespace halolink
