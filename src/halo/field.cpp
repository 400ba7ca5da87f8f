#include "halo/field.hpp"

namespace halolink::halo {

bool can_fold(Element element, Op op) {
  if (element.kind == Element::Kind::complex) return op == Op::sum;
  if (element.kind == Element::Kind::real) return element.size == 4 || element.size == 8;
  return element.kind != Element::Kind::opaque && element.size <= 8;
}

}  // namespace halolink::halo
