#pragma once

#include "core/error.hpp"

#include <utility>

namespace halolink::detail {

/// The state behind a public object, or an error if the object has none left.
template <class Pointer>
auto& live(const Pointer& state, const char* type) {
  if (state == nullptr) {
    fail(type, ": this object was moved from, or has not been built yet. Assign one to it first.");
  }
  return *state;
}

/// The library's way into the private state of its public classes.
struct Access {
  /// For the bindings, which define it.
  struct Untyped;

  template <class Object>
  static auto& state(Object& object) {
    return object.state_;
  }

  template <class Object, class State>
  static Object make(State&& state) {
    Object object;
    object.state_ = std::forward<State>(state);
    return object;
  }
};

}  // namespace halolink::detail
