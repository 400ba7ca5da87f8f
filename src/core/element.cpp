#include "core/element.hpp"

#include "core/error.hpp"
#include "core/numbers.hpp"

namespace halolink {

Element scalar_of(Element element) {
  if (element.kind != Element::Kind::complex) return element;
  return {Element::Kind::real, element.size / 2};
}

std::string spell(Element element) {
  switch (element.kind) {
    case Element::Kind::signed_integer:
      return concat("int", 8 * element.size);
    case Element::Kind::unsigned_integer:
      return concat("uint", 8 * element.size);
    case Element::Kind::real:
      if (element.size == sizeof(float)) return "float";
      return element.size == sizeof(double) ? "double" : "long double";
    case Element::Kind::complex:
      return element.size == 2 * sizeof(float) ? "complex<float>" : "complex<double>";
    case Element::Kind::opaque:
      break;
  }
  return concat("a type of ", element.size, " bytes");
}

std::size_t checked_bytes(const char* caller, std::size_t count, std::size_t size) {
  const std::optional<std::int64_t> bytes = checked_product(count, size);
  if (!bytes) {
    fail(caller, ": ", count, " elements of ", size,
         " bytes are more than memory holds. Was the count negative?");
  }
  return *bytes;
}

void require_op(const char* caller, Op op) {
  if (op == Op::sum || op == Op::min || op == Op::max) return;
  fail(caller, ": ", static_cast<int>(op), " is no Op. Use sum, min or max.");
}

bool can_fold(Element element, Op op) {
  if (element.kind == Element::Kind::complex) return op == Op::sum;
  if (element.kind == Element::Kind::real) return element.size == 4 || element.size == 8;
  return element.kind != Element::Kind::opaque && element.size <= 8;
}

bool interchangeable(Element a, Element b) {
  const auto is_number = [](Element type) {
    return type.kind != Element::Kind::opaque && type.size > 1;
  };
  return !is_number(a) || !is_number(b) || scalar_of(a) == scalar_of(b);
}

}  // namespace halolink
