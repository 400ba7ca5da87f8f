#include "halo/wall_values.hpp"

#include "core/element.hpp"
#include "core/error.hpp"
#include "device/run_tile.hpp"

#include <array>
#include <cmath>
#include <complex>
#include <cstring>
#include <iomanip>
#include <limits>

namespace halolink::halo {
namespace {

/// Its parts hold any integer of 64 bits exactly.
using Number = std::complex<long double>;

/// Calls `action` with a zero of the type of the element's parts.
template <class Action>
void with_part_type(Element element, Action action) {
  const Element part = scalar_of(element);
  if (part.kind == Element::Kind::real && part.size > sizeof(double)) {
    action(0.0L);
  } else {
    device::with_number_type(part.kind, static_cast<std::uint32_t>(part.size), action);
  }
}

bool is_number(Element element) {
  return element.kind == Element::Kind::real || can_fold(element, Op::sum);
}

Number number_in(const Transform::Value& value, Element element) {
  std::array<long double, 2> parts{};
  with_part_type(element, [&](auto part) {
    for (std::size_t i = 0; i * sizeof(part) < value.size(); ++i) {
      std::memcpy(&part, &value[i * sizeof(part)], sizeof(part));
      parts.at(i) = static_cast<long double>(part);
    }
  });
  return {parts[0], parts[1]};
}

template <class Part>
bool holds(long double number) {
  using Limits = std::numeric_limits<Part>;
  if (!Limits::is_integer && !std::isfinite(number)) return true;
  return (!Limits::is_integer || number == std::trunc(number)) &&
         number >= static_cast<long double>(Limits::lowest()) &&
         number <= static_cast<long double>(Limits::max());
}

}  // namespace

Transform::Value convert_value(const Transform::Value& value, Element from, Element to) {
  if (from == to) return value;
  Transform::Value result(to.size);
  const Number number = is_number(from) ? number_in(value, from) : Number(1);
  if (!is_number(to) && number == Number(0)) return result;
  if (!is_number(from) || !is_number(to)) {
    fail("with_wall: the value is ", spell(from), ", but the field holds ", spell(to),
         ". Give a value of the field's type.");
  }
  bool fits = to.kind == Element::Kind::complex || number.imag() == 0;
  with_part_type(to, [&](auto part) {
    for (std::size_t i = 0; fits && i * sizeof(part) < to.size; ++i) {
      const long double wanted = i == 0 ? number.real() : number.imag();
      fits = holds<decltype(part)>(wanted);
      if (fits) part = static_cast<decltype(part)>(wanted);
      std::memcpy(&result[i * sizeof(part)], &part, sizeof(part));
    }
  });
  if (!fits) {
    fail("with_wall: the value is ", spell_value(value, from), ", which ", spell(to),
         " cannot hold. Give one of the field's type.");
  }
  return result;
}

Transform::Value doubled(Transform::Value value, Element element) {
  with_part_type(element, [&](auto part) {
    for (std::size_t offset = 0; offset < value.size(); offset += sizeof(part)) {
      std::memcpy(&part, &value[offset], sizeof(part));
      part = device::combine(Op::sum, part, part);
      std::memcpy(&value[offset], &part, sizeof(part));
    }
  });
  return value;
}

std::string spell_value(const Transform::Value& value, Element element) {
  if (!is_number(element)) return "a struct";  // Its padding may differ.
  const Number number = number_in(value, element);
  const auto digits = std::setprecision(element.kind == Element::Kind::real ? 17 : 20);
  return number.imag() == 0 ? concat(digits, number.real()) : concat(digits, number);
}

}  // namespace halolink::halo
