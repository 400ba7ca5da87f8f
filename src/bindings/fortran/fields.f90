!> Matches the arrays of one call with the fields of a plan.
module halolink_fields
  use, intrinsic :: iso_c_binding
  use halolink_arrays
  use halolink_errors
  use halolink_text
  implicit none
  private
  public :: take_fields, c_array_query

  abstract interface
    !> The type and the size that a plan expects of the array with this `index`.
    integer(c_int) function c_array_query(plan, index, type, size) bind(c)
      import
      type(c_ptr), value :: plan
      integer(c_size_t), value :: index
      integer(c_int64_t), intent(out) :: type
      integer(c_size_t), intent(out) :: size
    end function
  end interface

contains

  !> Fills `addresses`, which has an entry for each field and box of `plan`. An argument is an
  !> array, or a list of `halolink_array`. If there is no box, the arguments are ignored.
  subroutine take_fields(call_name, query, plan, addresses, code, array1, array2, array3, array4, &
                         array5, array6, array7, array8)
    character(*), intent(in) :: call_name
    procedure(c_array_query) :: query
    type(c_ptr), intent(in) :: plan
    type(c_ptr), intent(out) :: addresses(:)
    integer, intent(inout) :: code
    class(*), intent(in), target :: array1(..)
    class(*), intent(in), target, optional :: array2(..), array3(..), array4(..), array5(..), &
                                              array6(..), array7(..), array8(..)
    integer :: given

    if (.not. c_associated(plan)) then
      call refuse(code, call_name//": the plan was never created, or has been destroyed.")
      return
    end if
    if (size(addresses) == 0) return
    given = 0
    call take_argument(array1)
    if (present(array2)) call take_argument(array2)
    if (present(array3)) call take_argument(array3)
    if (present(array4)) call take_argument(array4)
    if (present(array5)) call take_argument(array5)
    if (present(array6)) call take_argument(array6)
    if (present(array7)) call take_argument(array7)
    if (present(array8)) call take_argument(array8)
    if (given /= size(addresses)) then
      call refuse(code, call_name//": the number of arrays is "//decimal(given)//", but that "// &
                  "of the plan's fields is "//decimal(size(addresses))//", counting each box. "// &
                  "Pass one array for each, and name the rest, as in stream=s.")
    end if
  contains
    subroutine take_argument(argument)
      class(*), intent(in), target :: argument(..)
      type(halolink_array), pointer :: list(:)
      integer :: i

      if (is_list(argument)) then
        list => list_in(argument)
        if (.not. associated(list)) return
        do i = 1, size(list)
          call take(described(list(i)))
        end do
      else
        call take(described(argument))
      end if
    end subroutine

    subroutine take(array)
      type(description), intent(in) :: array

      given = given + 1
      if (given > size(addresses) .or. code /= 0) return
      addresses(given) = array%address
      ! The library takes null from a rank that owns nothing, and from no other.
      if (array%count == 0) addresses(given) = c_null_ptr
      call check_field(call_name, query, plan, given, array, code)
    end subroutine
  end subroutine

  subroutine check_field(call_name, query, plan, field, array, code)
    character(*), intent(in) :: call_name
    procedure(c_array_query) :: query
    type(c_ptr), intent(in) :: plan
    integer, intent(in) :: field
    type(description), intent(in) :: array
    integer, intent(inout) :: code
    integer(c_int64_t) :: type, count

    code = query(plan, int(field - 1, c_size_t), type, count)
    if (code /= 0) return
    if (.not. array%contiguous .or. array%derived) call check_contiguous(array, subject(), code)
    if (array%type /= type) then
      call refuse(code, subject()//" holds "//type_name(array%type)//", but its layout was "// &
                  "made for "//type_name(type)//".")
    else if (.not. fits(array, count)) then
      call refuse(code, subject()//" has "//decimal(array%count)//" elements, but its layout "// &
                  "has "//decimal(count)//". "//size_remedy(array%count > count))
    end if
  contains
    function subject()
      character(:), allocatable :: subject

      subject = call_name//": array "//decimal(field)
    end function
  end subroutine

  !> The likely cause comes first. `set_allocated` makes any larger array fit, but the layout then
  !> takes a staggered array's last values for padding, and puts its ghosts in the wrong cells.
  function size_remedy(larger) result(remedy)
    logical, intent(in) :: larger
    character(:), allocatable :: remedy

    if (larger) then
      remedy = "If its values sit on nodes or faces, as on a staggered grid, say so with "// &
               "set_on_nodes. Otherwise check the layout's ghost widths and components. "// &
               "set_allocated is only for padding that holds no values."
    else
      remedy = "Check that the array includes its ghosts, and that the layout has its ghost "// &
               "widths, its components and, in set_on_nodes, its staggered axes."
    end if
  end function

  !> A flat array may have room to spare. One with several indices and another size has another
  !> shape than its layout, so its ghosts would land in the wrong cells.
  logical function fits(array, count)
    type(description), intent(in) :: array
    integer(c_int64_t), intent(in) :: count

    if (array%count <= 0) then
      fits = .true.
    else if (array%rank <= 1) then
      fits = array%count >= count
    else
      fits = array%count == count
    end if
  end function
end module halolink_fields
