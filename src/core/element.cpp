#include "core/element.hpp"

#include "core/error.hpp"

namespace halolink {
namespace {

bool is_number(Element element) {
  return element.kind != Element::Kind::opaque && element.size > 1;
}

Element part_of(Element number) {
  return number.kind == Element::Kind::complex ? Element{Element::Kind::real, number.size / 2}
                                               : number;
}

}  // namespace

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

bool interchangeable(Element a, Element b) {
  return !is_number(a) || !is_number(b) || part_of(a) == part_of(b);
}

}  // namespace halolink
