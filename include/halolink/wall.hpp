#pragma once

#include <halolink/element.hpp>
#include <halolink/integers.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace halolink {

namespace detail {
struct Access;
}

/// An end of an axis.
enum class Side { low, high, both };

/// A rule that fills the ghosts beyond a wall, which is an end of an axis that is not periodic.
/// Give it to `Layout::with_wall`. A value is any number that the field's type can hold, or an
/// element of that very type.
class Wall {
 public:
  enum class Kind { mirror, odd, edge, constant };

  /// A ghost takes the value of its mirror image. On cells the mirror lies between the first ghost
  /// and the first owned value. On nodes it lies on the node at the wall.
  static Wall mirror() { return Wall(Kind::mirror, 0); }
  /// A ghost takes `2 * value` minus its mirror image, so that the field is `value` at the wall.
  /// The field's type must have a sign.
  template <class T = int>
  static Wall odd(const T& value = {}) {
    return Wall(Kind::odd, value);
  }
  /// A ghost takes the nearest owned value.
  static Wall edge() { return Wall(Kind::edge, 0); }
  /// A ghost takes `value`.
  template <class T>
  static Wall constant(const T& value) {
    return Wall(Kind::constant, value);
  }

  /// For `mirror` and `odd`: a copy that takes each image this many cells further from the wall.
  /// With 1, values on cells are mirrored in the first owned cell. Values on nodes also allow -1.
  [[nodiscard]] Wall shifted(Integer cells) const {
    Wall copy = *this;
    copy.state_.shift = cells.value;
    return copy;
  }

 private:
  friend struct detail::Access;
  struct State {
    Kind kind = Kind::mirror;
    Element element;  ///< Of the value.
    std::vector<std::byte> value;
    std::int64_t shift = 0;
  };

  Wall() = default;
  template <class T>
  Wall(Kind kind, const T& value) {
    const auto* bytes = reinterpret_cast<const std::byte*>(&value);
    state_ = {kind, Element::of<T>(), {bytes, bytes + sizeof(T)}};
  }

  State state_;
};

}  // namespace halolink
