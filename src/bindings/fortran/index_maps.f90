!> Unstructured arrays.
module halolink_index_maps
  use, intrinsic :: iso_c_binding
  use halolink_communicators
  use halolink_errors
  use halolink_handles
  implicit none
  private
  public :: halolink_neighbour, halolink_index_map

  !> The i-th entry that one end sends lands in the i-th that the other receives. A list that is
  !> left out is empty.
  type :: halolink_neighbour
    integer :: rank
    integer, allocatable :: send(:), receive(:)
  end type

  !> The entries of an unstructured array, and which are copies of which. Making one is collective,
  !> and if one rank's input is wrong, all fail.
  type, extends(halolink_handle) :: halolink_index_map
  contains
    generic :: create => create_from_int, create_from_int64
    procedure, private :: create_from_int, create_from_int64
    procedure :: adopt, destroy, owners
    procedure :: size => entry_count
  end type

  !> `StridedList` in c/strided_lists.hpp, which says why lists are not copied here.
  type, bind(c) :: c_list
    type(c_ptr) :: first = c_null_ptr
    integer(c_size_t) :: count = 0
    integer(c_intptr_t) :: stride = 0
    integer(c_size_t) :: integer_bytes = 0
    integer(c_int64_t) :: base = 0
  end type

  type, bind(c) :: c_neighbour
    integer(c_int) :: rank
    type(c_list) :: send, receive
  end type

  interface
    integer(c_int) function c_create(comm, owned, ghosts, map) &
      bind(c, name="halolink_index_map_create_strided")
      import
      type(c_ptr), value :: comm
      type(c_list), intent(in) :: owned, ghosts
      type(c_ptr), intent(out) :: map
    end function
    integer(c_int) function c_adopt(comm, size, neighbours, count, map) &
      bind(c, name="halolink_index_map_adopt_strided")
      import
      type(c_ptr), value :: comm
      integer(c_int64_t), value :: size
      type(c_neighbour), intent(in) :: neighbours(*)
      integer(c_size_t), value :: count
      type(c_ptr), intent(out) :: map
    end function
  end interface
  procedure(c_destructor), bind(c, name="halolink_index_map_destroy") :: c_destroy
  procedure(c_size_query), bind(c, name="halolink_index_map_size") :: c_size
  procedure(c_pointer_query), bind(c, name="halolink_index_map_owners") :: c_owners

contains

  !> From global ids in storage order: the owned entries, then the ghosts. Ids are only names, and
  !> have no base. Each has one owner, which the library finds.
  subroutine create_from_int64(self, comm, owned, ghosts, ierr)
    class(halolink_index_map), intent(out) :: self
    type(halolink_communicator), intent(in) :: comm
    integer(c_int64_t), intent(in), target :: owned(:), ghosts(:)
    integer, intent(out), optional :: ierr
    type(c_ptr) :: handle

    call conclude(c_create(handle_of(comm), wide_view(owned), wide_view(ghosts), handle), ierr)
    call set_handle(self, handle)
  end subroutine

  !> The same, for default integers.
  subroutine create_from_int(self, comm, owned, ghosts, ierr)
    class(halolink_index_map), intent(out) :: self
    type(halolink_communicator), intent(in) :: comm
    integer, intent(in), target :: owned(:), ghosts(:)
    integer, intent(out), optional :: ierr
    type(c_ptr) :: handle

    call conclude(c_create(handle_of(comm), view(owned, 0), view(ghosts, 0), handle), ierr)
    call set_handle(self, handle)
  end subroutine

  !> Keeps the application's own lists, for an array of `entries` entries. The lists count from
  !> `index_base`, by default 1.
  subroutine adopt(self, comm, entries, neighbours, index_base, ierr)
    class(halolink_index_map), intent(out) :: self
    type(halolink_communicator), intent(in) :: comm
    integer, intent(in) :: entries
    type(halolink_neighbour), intent(in), target :: neighbours(:)
    integer, intent(in), optional :: index_base
    integer, intent(out), optional :: ierr
    type(c_neighbour) :: links(size(neighbours))
    type(c_ptr) :: handle
    integer :: base, i

    base = 1
    if (present(index_base)) base = index_base
    do i = 1, size(neighbours)
      links(i)%rank = neighbours(i)%rank
      if (allocated(neighbours(i)%send)) links(i)%send = view(neighbours(i)%send, base)
      if (allocated(neighbours(i)%receive)) links(i)%receive = view(neighbours(i)%receive, base)
    end do
    call conclude(c_adopt(handle_of(comm), int(entries, c_int64_t), links, &
                          size(links, kind=c_size_t), handle), ierr)
    call set_handle(self, handle)
  end subroutine

  !> Points into `list`, whose numbers count from `base`.
  type(c_list) function view(list, base)
    integer, intent(in), target :: list(:)
    integer, intent(in) :: base

    view = c_list(count=size(list, kind=c_size_t), integer_bytes=storage_size(list)/8, base=base)
    if (view%count > 0) view%first = c_loc(list(1))
    if (view%count > 1) view%stride = distance(view%first, c_loc(list(2)))
  end function

  !> The same for 64-bit ids, which have no base.
  type(c_list) function wide_view(list)
    integer(c_int64_t), intent(in), target :: list(:)

    wide_view = c_list(count=size(list, kind=c_size_t), integer_bytes=storage_size(list)/8)
    if (wide_view%count > 0) wide_view%first = c_loc(list(1))
    if (wide_view%count > 1) wide_view%stride = distance(wide_view%first, c_loc(list(2)))
  end function

  !> In bytes.
  integer(c_intptr_t) function distance(from, to)
    type(c_ptr), intent(in) :: from, to

    distance = transfer(to, distance) - transfer(from, distance)
  end function

  !> Local. What was built on the map stays usable.
  subroutine destroy(self)
    class(halolink_index_map), intent(inout) :: self

    call destroy_handle(self, c_destroy)
  end subroutine

  !> Entries in this rank's array.
  integer(c_int64_t) function entry_count(self, ierr)
    class(halolink_index_map), intent(in) :: self
    integer, intent(out), optional :: ierr

    entry_count = size_query(c_size, handle_of(self), ierr)
  end function

  !> For each entry, the rank from which an exchange fills it, or this rank if none does. Local.
  function owners(self, ierr)
    class(halolink_index_map), intent(in) :: self
    integer, intent(out), optional :: ierr
    integer, allocatable :: owners(:)
    integer(c_int), pointer :: found(:)
    integer(c_size_t) :: count
    type(c_ptr) :: address
    integer :: code

    count = 0
    address = c_null_ptr
    code = c_owners(handle_of(self), address)
    if (code == 0) code = c_size(handle_of(self), count)
    allocate (owners(count))
    call conclude(code, ierr)
    if (count == 0) return
    call c_f_pointer(address, found, [count])
    owners(:) = found
  end function
end module halolink_index_maps
