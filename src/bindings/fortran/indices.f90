!> The optional number of a box or of a component, which counts from 1.
module halolink_indices
  use, intrinsic :: iso_c_binding
  use halolink_errors
  use halolink_text
  implicit none
  private
  public :: take_index

contains

  !> `index` counts from 0. It is -1 without a `number`, as are `HALOLINK_ONLY_BOX` and
  !> `HALOLINK_ALL_COMPONENTS`.
  subroutine take_index(name, number, index, code)
    character(*), intent(in) :: name
    integer, intent(in), optional :: number
    integer(c_int64_t), intent(out) :: index
    integer, intent(inout) :: code

    index = -1
    if (.not. present(number)) return
    if (number < 1) call refuse(code, "`"//name//"` is "//decimal(number)//". Count from 1.")
    index = int(number, c_int64_t) - 1
  end subroutine
end module halolink_indices
