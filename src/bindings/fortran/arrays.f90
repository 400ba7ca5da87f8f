!> Finds the address, length and type of an argument, without copying it or touching its elements.
!>
!> Arrays arrive as `class(*)`. For `type(*)` or a typed dummy, gfortran would copy a section such
!> as `cells%density` into a temporary, and nothing could tell.
module halolink_arrays
  use, intrinsic :: iso_c_binding
  use halolink_errors
  use halolink_text
  implicit none
  private
  public :: halolink_array, description, described, is_list, list_in, check_contiguous, take_array
  public :: type_of, type_name

  !> `Description` in descriptor.cpp.
  type, bind(c) :: description
    type(c_ptr) :: address = c_null_ptr
    integer(c_int64_t) :: count = 0  !< -1 for an assumed-size array.
    integer(c_int64_t) :: type = 8   !< A `halolink_type` of C's.
    integer(c_int) :: rank = 1
    logical(c_bool) :: contiguous = .true.
    logical(c_bool) :: derived = .false.
  end type

  !> Stands for an array in any call, and owns nothing. A list of them stands for the arrays of a
  !> plan, however many. It is valid while the array, which should be a `target`, stays in place.
  type :: halolink_array
    private
    type(description) :: array
  end type

  interface halolink_array
    module procedure array_of_variable, array_at_address
  end interface

  interface
    subroutine c_describe(array, element_bytes, found) bind(c, name="halolink_fortran_describe")
      import
      type(*), intent(in) :: array(..)
      integer(c_size_t), value :: element_bytes
      type(description), intent(out) :: found
    end subroutine
  end interface

contains

  !> Stands for `array`. One that is not contiguous is refused by the call that receives it.
  type(halolink_array) function array_of_variable(array) result(view)
    class(*), intent(inout), target, asynchronous :: array(..)

    view%array = described(array)
  end function

  !> Stands for `count` adjacent elements of the type of `mold`, in any memory.
  type(halolink_array) function array_at_address(address, count, mold) result(view)
    type(c_ptr), intent(in) :: address
    integer(c_int64_t), intent(in) :: count
    class(*), intent(in) :: mold(..)

    view%array = description(address, max(count, 0_c_int64_t), type_of(mold))
  end function

  !> Describes `argument`, or the array that it stands for.
  type(description) function described(argument) result(array)
    class(*), intent(in), target :: argument(..)
    type(halolink_array), pointer :: view

    array = as_given(argument, storage_size(argument, c_size_t)/8)
    ! nvfortran has no `select rank`.
    if (rank(argument) /= 0 .or. .not. holds_views(argument)) return
    call c_f_pointer(array%address, view)
    array = view%array
  end function

  logical function holds_views(argument)
    class(*), intent(in) :: argument(..)
    type(halolink_array) :: view

    holds_views = extends_type_of(argument, view)
  end function

  !> gfortran fills in a C descriptor rightly from `type(*)`, but not from `class(*)`.
  type(description) function as_given(argument, element_bytes) result(array)
    type(*), intent(in), target :: argument(..)
    integer(c_size_t), intent(in) :: element_bytes

    call c_describe(argument, element_bytes, array)
    ! The distances between elements of a derived type are lost on the way. Their strides are not.
    if (array%derived) array%contiguous = is_contiguous(argument)
  end function

  !> Whether `argument` is a contiguous list of `halolink_array`.
  logical function is_list(argument)
    class(*), intent(in), target :: argument(..)
    type(halolink_array) :: view
    type(description) :: array

    is_list = .false.
    if (rank(argument) /= 1) return
    if (.not. same_type_as(argument, view)) return
    array = described(argument)
    is_list = array%contiguous .and. array%count >= 0
  end function

  !> The elements of such a list, or null if it has none.
  function list_in(argument) result(list)
    class(*), intent(in), target :: argument(..)
    type(halolink_array), pointer :: list(:)
    type(description) :: array

    list => null()
    array = described(argument)
    if (array%count > 0) call c_f_pointer(array%address, list, [array%count])
  end function

  !> Refuses an array that is not known to be one block of memory. `subject` begins the message.
  subroutine check_contiguous(array, subject, code)
    type(description), intent(in) :: array
    character(*), intent(in) :: subject
    integer, intent(inout) :: code

    if (.not. array%contiguous) then
      call refuse(code, subject//" is not contiguous. It is a strided section, or a part of "// &
                  "each element, and halolink makes no copy. Pass a whole array or a "// &
                  "contiguous section.")
    else if (array%derived .and. array%rank > 0) then
      call refuse(code, subject//" is of a derived type, for which the compiler does not say "// &
                  "whether it is contiguous. If it is a whole array, pass a variable that "// &
                  "holds halolink_array(c_loc(x), size(x, kind=int64), mold=x). A strided "// &
                  "section must first be copied into one.")
    end if
  end subroutine

  !> Describes an array that must be contiguous and of known length.
  subroutine take_array(argument, subject, array, code)
    class(*), intent(in), target :: argument(..)
    character(*), intent(in) :: subject
    type(description), intent(out) :: array
    integer, intent(inout) :: code

    array = described(argument)
    call check_contiguous(array, subject, code)
    if (array%count < 0) then
      call refuse(code, subject//" has an assumed size. Pass a section, such as x(1:n).")
    end if
  end subroutine

  !> The `halolink_type` of the elements of `mold`.
  integer(c_int64_t) function type_of(mold)
    class(*), intent(in) :: mold(..)
    type(description) :: array

    array = described(mold)
    type_of = array%type
  end function

  !> A `halolink_type` in words, such as "8-byte reals".
  function type_name(type) result(name)
    integer(c_int64_t), intent(in) :: type
    character(:), allocatable :: name
    character(*), parameter :: kinds(0:4) = [character(17) :: "elements", "integers", &
                                             "unsigned integers", "reals", "complex numbers"]

    name = decimal(type/8)//"-byte "//trim(kinds(mod(type, 8_c_int64_t)))
  end function
end module halolink_arrays
