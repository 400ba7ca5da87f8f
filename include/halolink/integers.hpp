#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

namespace halolink {

/// A parameter that takes any integer type, so that braces never complain of narrowing.
struct Integer {
  /// Converts as a cast to `std::int64_t` does. Floating-point numbers do not compile.
  template <class T,
            std::enable_if_t<std::is_convertible_v<T, std::int64_t> && !std::is_floating_point_v<T>,
                             int> = 0>
  constexpr Integer(T number) : value(static_cast<std::int64_t>(number)) {}

  std::int64_t value;
};

/// A parameter that takes a list of integers or flags: braces, a `std::vector` or a `std::array`.
///
/// A list is converted before the call that takes it begins. If memory ran out there and threw, the
/// other ranks would wait in that call for ever. So the failure is kept until `values()`, which a
/// collective call reads where it can fail on all ranks. Copies share the numbers.
class Integers {
 public:
  /// An empty list.
  Integers() = default;
  /// These copy the list.
  Integers(std::initializer_list<Integer> list) : Integers(copy_of(list.begin(), list.size())) {}
  template <class T>
  Integers(const std::vector<T>& list) : Integers(copy_of(list.begin(), list.size())) {}
  template <class T, std::size_t N>
  Integers(const std::array<T, N>& list) : Integers(copy_of(list.begin(), N)) {}

  /// Copies `count` numbers from a pointer or an iterator.
  template <class Iterator>
  static Integers copy_of(Iterator next, std::size_t count) {
    Integers list;
    try {
      auto values = std::make_shared<std::vector<std::int64_t>>();
      values->reserve(count);
      for (std::size_t i = 0; i < count; ++i, ++next) {
        const Integer number = *next;
        values->push_back(number.value);
      }
      list.values_ = std::move(values);
    } catch (const std::bad_alloc&) {
      list.out_of_memory_ = true;
    }
    return list;
  }

  /// The numbers in order, with 0 and 1 for flags. Throws `std::bad_alloc` if they did not fit.
  const std::vector<std::int64_t>& values() const {
    static const std::vector<std::int64_t> none;
    if (out_of_memory_) throw std::bad_alloc();
    return values_ == nullptr ? none : *values_;
  }

 private:
  std::shared_ptr<const std::vector<std::int64_t>> values_;
  bool out_of_memory_ = false;
};

}  // namespace halolink
