#pragma once

#include "core/region.hpp"

#include <string>

namespace halolink::halo {

/// The value of a wall, which has the type `from`, as an element of the type `to`. Throws if that
/// cannot hold it. A real number may be rounded.
Transform::Value convert_value(const Transform::Value& value, Element from, Element to);

/// Twice a number. Integers wrap.
Transform::Value doubled(Transform::Value value, Element element);

/// A number in decimal digits, with all that tell it from any other.
std::string spell_value(const Transform::Value& value, Element element);

}  // namespace halolink::halo
