#pragma once

#include <halolink/element.hpp>
#include <halolink/op.hpp>

#include <cstddef>
#include <string>

namespace halolink {

/// Such as "double" or "int32".
std::string spell(Element element);

/// For a complex type, the type of its two parts. For any other, the type itself.
Element scalar_of(Element element);

/// The size of `count` elements of `size` bytes. Throws, naming `caller`, if that overflows.
std::size_t checked_bytes(const char* caller, std::size_t count, std::size_t size);

/// Throws, naming `caller`, if `op` was cast from some other number.
void require_op(const char* caller, Op op);

/// Whether elements of this type can be combined with `op`.
bool can_fold(Element element, Op op);

/// Whether a message of one type may be received as the other. It may unless they are numbers of
/// different types. An integer of one byte counts as a byte, and a complex number as its parts.
bool interchangeable(Element a, Element b);

}  // namespace halolink
