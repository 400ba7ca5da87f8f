!> Structured grids.
module halolink_grids
  use, intrinsic :: iso_c_binding
  use halolink_communicators
  use halolink_constants
  use halolink_errors
  use halolink_handles
  use halolink_indices
  use halolink_text
  use halolink_widths
  implicit none
  private
  public :: halolink_box, halolink_grid, box_count

  !> The cells from `first` to `last`, both included. They count from the grid's `index_base`,
  !> which both are along an unused axis.
  type :: halolink_box
    integer :: first(halolink_max_axes) = 1, last(halolink_max_axes) = 0
  end type

  !> A grid of 1 to 4 axes, of which each rank owns a box, or several. Axes count from 1, and cells
  !> from the `index_base` that it was made with, by default 1. Its lists of numbers have an entry
  !> for each axis. Making one is collective, and if one rank's input is wrong, all fail.
  type, extends(halolink_handle) :: halolink_grid
    private
    integer :: index_base = 1
  contains
    generic :: create => create_from_int, create_from_int64
    generic :: adopt => adopt_from_int, adopt_from_int64
    procedure, private :: create_from_int, create_from_int64, adopt_from_int, adopt_from_int64
    procedure :: adopt_cartesian, adopt_boxes, destroy
    procedure :: axes => axis_count
    procedure :: cells => global_cells
    procedure :: extent => owned_cells
    procedure :: first => first_owned_cell
    procedure :: boxes => owned_boxes
    procedure :: interior, boundary, beyond_wall
  end type

  type, bind(c) :: c_box
    integer(c_int64_t) :: low(halolink_max_axes) = 0, high(halolink_max_axes) = 0
  end type

  type, bind(c) :: c_grid_options
    integer(c_size_t) :: size = 0
    integer(c_int64_t) :: blocks(halolink_max_axes) = 0
  end type

  abstract interface
    integer(c_int) function c_axis_query(grid, axis, answer) bind(c)
      import
      type(c_ptr), value :: grid
      integer(c_int), value :: axis
      integer(c_int64_t), intent(inout) :: answer
    end function
  end interface

  interface
    integer(c_int) function c_create(comm, axes, cells, periodic, options, grid) &
      bind(c, name="halolink_grid_create")
      import
      type(c_ptr), value :: comm
      integer(c_int), value :: axes
      integer(c_int64_t), intent(in) :: cells(*)
      integer(c_int), intent(in) :: periodic(*)
      type(c_grid_options), intent(in) :: options
      type(c_ptr), intent(out) :: grid
    end function
    integer(c_int) function c_adopt(comm, axes, offset, extent, periodic, grid) &
      bind(c, name="halolink_grid_adopt")
      import
      type(c_ptr), value :: comm
      integer(c_int), value :: axes
      integer(c_int64_t), intent(in) :: offset(*), extent(*)
      integer(c_int), intent(in) :: periodic(*)
      type(c_ptr), intent(out) :: grid
    end function
    integer(c_int) function c_adopt_cartesian(comm, axes, extent, grid) &
      bind(c, name="halolink_grid_adopt_cartesian")
      import
      type(c_ptr), value :: comm
      integer(c_int), value :: axes
      integer(c_int64_t), intent(in) :: extent(*)
      type(c_ptr), intent(out) :: grid
    end function
    integer(c_int) function c_adopt_boxes(comm, axes, cells, boxes, count, periodic, grid) &
      bind(c, name="halolink_grid_adopt_boxes")
      import
      type(c_ptr), value :: comm
      integer(c_int), value :: axes
      integer(c_int64_t), intent(in) :: cells(*)
      type(c_box), intent(in) :: boxes(*)
      integer(c_size_t), value :: count
      integer(c_int), intent(in) :: periodic(*)
      type(c_ptr), intent(out) :: grid
    end function
    integer(c_int) function c_boxes(grid, boxes, count) bind(c, name="halolink_grid_boxes")
      import
      type(c_ptr), value :: grid
      type(c_ptr), intent(inout) :: boxes
      integer(c_size_t), intent(inout) :: count
    end function
    integer(c_int) function c_beyond_wall(grid, index, axis, side, ghosts, box) &
      bind(c, name="halolink_grid_beyond_wall")
      import
      type(c_ptr), value :: grid
      integer(c_int64_t), value :: index
      integer(c_int), value :: axis, side
      type(c_ghosts), value :: ghosts
      type(c_box), intent(inout) :: box
    end function
    integer(c_int) function c_interior(grid, index, radius, box) &
      bind(c, name="halolink_grid_interior_of")
      import
      type(c_ptr), value :: grid
      integer(c_int64_t), value :: index
      type(c_ghosts), value :: radius
      type(c_box), intent(inout) :: box
    end function
    integer(c_int) function c_boundary(grid, index, radius, boxes, count) &
      bind(c, name="halolink_grid_boundary_of")
      import
      type(c_ptr), value :: grid
      integer(c_int64_t), value :: index
      type(c_ghosts), value :: radius
      type(c_ptr), intent(inout) :: boxes
      integer(c_size_t), intent(inout) :: count
    end function
  end interface
  procedure(c_destructor), bind(c, name="halolink_grid_destroy") :: c_destroy
  procedure(c_int_query), bind(c, name="halolink_grid_axes") :: c_axes
  procedure(c_axis_query), bind(c, name="halolink_grid_cells") :: c_cells
  procedure(c_axis_query), bind(c, name="halolink_grid_extent") :: c_extent
  procedure(c_axis_query), bind(c, name="halolink_grid_offset") :: c_offset

contains

  !> Splits `cells` over the ranks. `blocks` fixes the number of blocks along some axes; 0 leaves
  !> one to the library.
  subroutine create_from_int64(self, comm, cells, periodic, blocks, index_base, ierr)
    class(halolink_grid), intent(out) :: self
    type(halolink_communicator), intent(in) :: comm
    integer(c_int64_t), intent(in) :: cells(:)
    logical, intent(in) :: periodic(:)
    integer, intent(in), optional :: blocks(:), index_base
    integer, intent(out), optional :: ierr
    type(c_grid_options) :: options
    type(c_ptr) :: handle
    logical :: same_length
    integer :: code, kept

    if (present(index_base)) self%index_base = index_base
    options%size = c_sizeof(options)
    same_length = size(periodic) == size(cells)
    if (present(blocks)) then
      same_length = same_length .and. size(blocks) == size(cells)
      kept = min(size(blocks), halolink_max_axes)
      options%blocks(:kept) = blocks(:kept)
    end if
    ! A rank whose lists differ in length still takes part, with no axes, so that all ranks fail.
    code = c_create(handle_of(comm), merge(size(cells), 0, same_length), cells, &
                    merge(1, 0, periodic), options, handle)
    call set_handle(self, handle)
    if (.not. same_length) then
      call refuse(code, "grid%create: `cells`, `periodic` and `blocks` differ in length. Give "// &
                  "each an entry for every axis.")
    end if
    call conclude(code, ierr)
  end subroutine

  !> The same, for default integers.
  subroutine create_from_int(self, comm, cells, periodic, blocks, index_base, ierr)
    class(halolink_grid), intent(out) :: self
    type(halolink_communicator), intent(in) :: comm
    integer, intent(in) :: cells(:)
    logical, intent(in) :: periodic(:)
    integer, intent(in), optional :: blocks(:), index_base
    integer, intent(out), optional :: ierr

    call create_from_int64(self, comm, int(cells, c_int64_t), periodic, blocks, index_base, ierr)
  end subroutine

  !> Keeps the application's own split. Each rank gives the global index of its `first` cell, and
  !> its `extent` in cells.
  subroutine adopt_from_int64(self, comm, first, extent, periodic, index_base, ierr)
    class(halolink_grid), intent(out) :: self
    type(halolink_communicator), intent(in) :: comm
    integer(c_int64_t), intent(in) :: first(:), extent(:)
    logical, intent(in) :: periodic(:)
    integer, intent(in), optional :: index_base
    integer, intent(out), optional :: ierr
    type(c_ptr) :: handle
    logical :: same_length
    integer :: code

    if (present(index_base)) self%index_base = index_base
    same_length = size(extent) == size(first) .and. size(periodic) == size(first)
    code = c_adopt(handle_of(comm), merge(size(first), 0, same_length), first - self%index_base, &
                   extent, merge(1, 0, periodic), handle)
    call set_handle(self, handle)
    if (.not. same_length) then
      call refuse(code, "grid%adopt: `first`, `extent` and `periodic` differ in length. Give "// &
                  "each an entry for every axis.")
    end if
    call conclude(code, ierr)
  end subroutine

  !> The same, for default integers.
  subroutine adopt_from_int(self, comm, first, extent, periodic, index_base, ierr)
    class(halolink_grid), intent(out) :: self
    type(halolink_communicator), intent(in) :: comm
    integer, intent(in) :: first(:), extent(:)
    logical, intent(in) :: periodic(:)
    integer, intent(in), optional :: index_base
    integer, intent(out), optional :: ierr

    call adopt_from_int64(self, comm, int(first, c_int64_t), int(extent, c_int64_t), periodic, &
                          index_base, ierr)
  end subroutine

  !> The same, for a `comm` that was built on an MPI Cartesian one. `dims(d)` lies along axis d.
  subroutine adopt_cartesian(self, comm, extent, index_base, ierr)
    class(halolink_grid), intent(out) :: self
    type(halolink_communicator), intent(in) :: comm
    integer, intent(in) :: extent(:)
    integer, intent(in), optional :: index_base
    integer, intent(out), optional :: ierr
    type(c_ptr) :: handle

    if (present(index_base)) self%index_base = index_base
    call conclude(c_adopt_cartesian(handle_of(comm), size(extent), int(extent, c_int64_t), &
                                    handle), ierr)
    call set_handle(self, handle)
  end subroutine

  !> Each rank gives any number of `boxes`, in global indices. Cells in no box are holes.
  subroutine adopt_boxes(self, comm, cells, boxes, periodic, index_base, ierr)
    class(halolink_grid), intent(out) :: self
    type(halolink_communicator), intent(in) :: comm
    integer, intent(in) :: cells(:)
    type(halolink_box), intent(in) :: boxes(:)
    logical, intent(in) :: periodic(:)
    integer, intent(in), optional :: index_base
    integer, intent(out), optional :: ierr
    type(c_box), allocatable :: owned(:)
    type(c_ptr) :: handle
    logical :: same_length
    integer :: code, i

    if (present(index_base)) self%index_base = index_base
    allocate (owned(size(boxes)))
    do i = 1, size(boxes)
      owned(i)%low = int(boxes(i)%first, c_int64_t) - self%index_base
      owned(i)%high = int(boxes(i)%last, c_int64_t) - self%index_base + 1
    end do
    same_length = size(periodic) == size(cells)
    code = c_adopt_boxes(handle_of(comm), merge(size(cells), 0, same_length), &
                         int(cells, c_int64_t), owned, size(owned, kind=c_size_t), &
                         merge(1, 0, periodic), handle)
    call set_handle(self, handle)
    if (.not. same_length) then
      call refuse(code, "grid%adopt_boxes: `cells` and `periodic` differ in length. Give each "// &
                  "an entry for every axis.")
    end if
    call conclude(code, ierr)
  end subroutine

  !> Local. What was built on the grid stays usable.
  subroutine destroy(self)
    class(halolink_grid), intent(inout) :: self

    call destroy_handle(self, c_destroy)
  end subroutine

  !> The number of axes.
  integer function axis_count(self, ierr)
    class(halolink_grid), intent(in) :: self
    integer, intent(out), optional :: ierr

    axis_count = int_query(c_axes, handle_of(self), ierr)
  end function

  !> The whole grid's cells along `axis`.
  integer(c_int64_t) function global_cells(self, axis, ierr) result(cells)
    class(halolink_grid), intent(in) :: self
    integer, intent(in) :: axis
    integer, intent(out), optional :: ierr
    integer :: code

    call query_axis(c_cells, self, axis, cells, code)
    call conclude(code, ierr)
  end function

  !> This rank's cells along `axis`.
  integer function owned_cells(self, axis, ierr) result(extent)
    class(halolink_grid), intent(in) :: self
    integer, intent(in) :: axis
    integer, intent(out), optional :: ierr
    integer(c_int64_t) :: cells
    integer :: code

    call query_axis(c_extent, self, axis, cells, code)
    call narrow(cells, extent, code)
    call conclude(code, ierr)
  end function

  !> The global index of this rank's first cell along `axis`.
  integer(c_int64_t) function first_owned_cell(self, axis, ierr) result(first)
    class(halolink_grid), intent(in) :: self
    integer, intent(in) :: axis
    integer, intent(out), optional :: ierr
    integer :: code

    call query_axis(c_offset, self, axis, first, code)
    first = first + self%index_base
    call conclude(code, ierr)
  end function

  !> This rank's boxes, in global indices.
  function owned_boxes(self, ierr) result(boxes)
    class(halolink_grid), intent(in) :: self
    integer, intent(out), optional :: ierr
    type(halolink_box), allocatable :: boxes(:)
    type(c_ptr) :: address
    integer(c_size_t) :: count
    integer :: code

    count = 0
    address = c_null_ptr
    code = c_boxes(handle_of(self), address, count)
    call copy_boxes(address, count, self%index_base, boxes, code)
    call conclude(code, ierr)
  end function

  !> The number of those, for a grid that has been created.
  integer(c_size_t) function box_count(grid) result(count)
    type(halolink_grid), intent(in) :: grid
    type(c_ptr) :: address

    count = 0
    address = c_null_ptr
    call conclude(c_boxes(handle_of(grid), address, count))
  end function

  !> The owned cells whose stencil reads no ghost. `low` and `high` replace `radius` by axis. Here
  !> and below, the first cell of `box` is `index_base`. Name the box if the rank has several.
  type(halolink_box) function interior(self, radius, low, high, ierr, box) result(cells)
    class(halolink_grid), intent(in) :: self
    integer, intent(in) :: radius
    integer, intent(in), optional :: low(:), high(:), box
    integer, intent(out), optional :: ierr
    type(c_ghosts) :: widths
    type(c_box) :: found
    integer(c_int64_t) :: index
    integer :: code

    code = 0
    call take_index("box", box, index, code)
    call take_widths(radius, low, high, widths, code)
    if (code == 0) code = c_interior(handle_of(self), index, widths, found)
    call copy_box(found, self%index_base, cells, code)
    call conclude(code, ierr)
  end function

  !> The other owned cells, as boxes that do not overlap.
  function boundary(self, radius, low, high, ierr, box) result(boxes)
    class(halolink_grid), intent(in) :: self
    integer, intent(in) :: radius
    integer, intent(in), optional :: low(:), high(:), box
    integer, intent(out), optional :: ierr
    type(halolink_box), allocatable :: boxes(:)
    type(c_ghosts) :: widths
    type(c_ptr) :: address
    integer(c_size_t) :: count
    integer(c_int64_t) :: index
    integer :: code

    code = 0
    count = 0
    address = c_null_ptr
    call take_index("box", box, index, code)
    call take_widths(radius, low, high, widths, code)
    if (code == 0) code = c_boundary(handle_of(self), index, widths, address, count)
    call copy_boxes(address, count, self%index_base, boxes, code)
    call conclude(code, ierr)
  end function

  !> Those of the `ghosts` that lie beyond the wall at one `side` of `axis`, corners included.
  type(halolink_box) function beyond_wall(self, axis, side, ghosts, low, high, ierr, box) &
    result(cells)
    class(halolink_grid), intent(in) :: self
    integer, intent(in) :: axis, side, ghosts
    integer, intent(in), optional :: low(:), high(:), box
    integer, intent(out), optional :: ierr
    type(c_ghosts) :: widths
    type(c_box) :: found
    integer(c_int64_t) :: index
    integer :: code

    code = 0
    call take_index("box", box, index, code)
    call take_widths(ghosts, low, high, widths, code)
    if (code == 0) code = c_beyond_wall(handle_of(self), index, axis - 1, side, widths, found)
    call copy_box(found, self%index_base, cells, code)
    call conclude(code, ierr)
  end function

  subroutine copy_boxes(address, count, index_base, boxes, code)
    type(c_ptr), intent(in) :: address
    integer(c_size_t), intent(in) :: count
    integer, intent(in) :: index_base
    type(halolink_box), allocatable, intent(out) :: boxes(:)
    integer, intent(inout) :: code
    type(c_box), pointer :: found(:)
    integer :: i

    allocate (boxes(count))
    if (count == 0) return
    call c_f_pointer(address, found, [count])
    do i = 1, size(boxes)
      call copy_box(found(i), index_base, boxes(i), code)
    end do
  end subroutine

  subroutine query_axis(query, grid, axis, answer, code)
    procedure(c_axis_query) :: query
    class(halolink_grid), intent(in) :: grid
    integer, intent(in) :: axis
    integer(c_int64_t), intent(out) :: answer
    integer, intent(out) :: code
    integer :: axes

    answer = 0
    axes = 0
    code = c_axes(handle_of(grid), axes)
    if (code /= 0) return
    if (axis >= 1 .and. axis <= axes) then
      code = query(handle_of(grid), axis - 1, answer)
    else
      call refuse(code, "there is no axis "//decimal(axis)//". The grid's axes are 1 to "// &
                  decimal(axes)//".")
    end if
  end subroutine

  subroutine copy_box(found, index_base, box, code)
    type(c_box), intent(in) :: found
    integer, intent(in) :: index_base
    type(halolink_box), intent(out) :: box
    integer, intent(inout) :: code
    integer :: axis

    do axis = 1, halolink_max_axes
      call narrow(found%low(axis) + index_base, box%first(axis), code)
      call narrow(found%high(axis) + index_base - 1, box%last(axis), code)
    end do
  end subroutine

  subroutine narrow(wide, number, code)
    integer(c_int64_t), intent(in) :: wide
    integer, intent(out) :: number
    integer, intent(inout) :: code

    number = 0
    if (wide <= huge(number)) then
      number = int(wide)
    else
      call refuse(code, "this rank owns about "//decimal(wide)//" cells along one axis, which "// &
                  "no default integer holds. Use more ranks.")
    end if
  end subroutine
end module halolink_grids
