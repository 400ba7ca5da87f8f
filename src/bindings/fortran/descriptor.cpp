// Reads what a Fortran compiler knows of an argument. It never touches the elements, which may be
// on a GPU.

#include <halolink.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"  // It has a flexible array member.
#include HALOLINK_FORTRAN_BINDING_HEADER
#pragma GCC diagnostic pop

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace {

/// `description` in arrays.f90.
struct Description {
  void* address;
  std::int64_t count;  ///< -1 for an assumed-size array.
  halolink_type type;
  int rank;
  bool contiguous;
  bool derived;
};

bool is_real(CFI_type_t code) {
#ifdef CFI_type_float128
  if (code == CFI_type_float128) return true;
#endif
#ifdef CFI_type_extended_double
  if (code == CFI_type_extended_double) return true;
#endif
  return code == CFI_type_float || code == CFI_type_double || code == CFI_type_long_double;
}

halolink_type type_of(const CFI_cdesc_t& array) {
  const CFI_type_t code = array.type;
  if (is_real(code)) return HALOLINK_REAL(array.elem_len);
  if (code == CFI_type_float_Complex || code == CFI_type_double_Complex) {
    return HALOLINK_COMPLEX(array.elem_len);
  }
  const bool integer = code == CFI_type_int8_t || code == CFI_type_int16_t ||
                       code == CFI_type_int32_t || code == CFI_type_int64_t;
  return integer ? HALOLINK_SIGNED(array.elem_len) : HALOLINK_OPAQUE(array.elem_len);
}

}  // namespace

/// `element_bytes` is the size that Fortran gives an element. gfortran describes `cells%density`
/// and `z%im` as if they were `cells` and `z`, and only that size tells them apart.
extern "C" void halolink_fortran_describe(const CFI_cdesc_t* array, std::size_t element_bytes,
                                          Description* description) {
  const bool derived = array->type == CFI_type_struct || array->type == CFI_type_other;
  const bool has_parts =
      derived || array->type == CFI_type_float_Complex || array->type == CFI_type_double_Complex;
  const bool part = has_parts && array->elem_len != element_bytes;

  std::int64_t count = array->base_addr == nullptr ? 0 : 1;
  bool dense = true;
  for (int axis = 0; axis < array->rank && count > 0; ++axis) {
    const CFI_dim_t& along = array->dim[axis];
    if (along.extent != 1 && along.sm != count * static_cast<CFI_index_t>(array->elem_len)) {
      dense = false;
    }
    const bool assumed_size = along.extent == -1 && axis == array->rank - 1;
    count = assumed_size ? -1 : count * std::max<CFI_index_t>(along.extent, 0);
  }
  *description = {
      array->base_addr, count, type_of(*array), array->rank, count == 0 || (dense && !part),
      derived && !part};
}
