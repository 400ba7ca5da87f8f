!> Plans that copy a field from one split of a grid to another.
module halolink_redistributions
  use, intrinsic :: iso_c_binding
  use halolink_constants
  use halolink_errors
  use halolink_fields
  use halolink_grids
  use halolink_halos
  use halolink_handles
  use halolink_layouts
  use halolink_memory
  use halolink_streams
  implicit none
  private
  public :: halolink_redistribution

  type, extends(halolink_handle) :: halolink_redistribution
    private
    integer(c_size_t) :: source_boxes = 0, target_boxes = 0
  contains
    procedure :: create, destroy, copy, capturable, peers, memory_use
  end type

  interface
    integer(c_int) function c_create(from_grid, from_layout, to_grid, to_layout, memory, plan) &
      bind(c, name="halolink_redistribution_create")
      import
      type(c_ptr), value :: from_grid, from_layout, to_grid, to_layout
      integer(c_int), value :: memory
      type(c_ptr), intent(out) :: plan
    end function
    integer(c_int) function c_copy(plan, source, source_count, target, target_count, stream) &
      bind(c, name="halolink_redistribution_copy")
      import
      type(c_ptr), value :: plan, stream
      type(c_ptr) :: source(*), target(*)
      integer(c_size_t), value :: source_count, target_count
    end function
  end interface
  procedure(c_destructor), bind(c, name="halolink_redistribution_destroy") :: c_destroy
  procedure(c_array_query), bind(c, name="halolink_redistribution_source") :: c_source
  procedure(c_array_query), bind(c, name="halolink_redistribution_target") :: c_target
  procedure(c_int_query), bind(c, name="halolink_redistribution_capturable") :: c_capturable
  procedure(c_peers_query), bind(c, name="halolink_redistribution_peers") :: c_peers
  procedure(c_memory_query), bind(c, name="halolink_redistribution_memory_use") :: c_memory_use

contains

  !> Collective. The grids have the same cells, and the layouts the same type and components.
  !> `memory` is a `halolink_memory_*`.
  subroutine create(self, from_grid, from_layout, to_grid, to_layout, memory, ierr)
    class(halolink_redistribution), intent(out) :: self
    type(halolink_grid), intent(in) :: from_grid, to_grid
    type(halolink_layout), intent(in) :: from_layout, to_layout
    integer, intent(in), optional :: memory
    integer, intent(out), optional :: ierr
    type(c_ptr) :: handle
    integer :: code, kinds

    kinds = halolink_memory_auto
    if (present(memory)) kinds = memory
    code = c_create(handle_of(from_grid), handle_of(from_layout), handle_of(to_grid), &
                    handle_of(to_layout), kinds, handle)
    call set_handle(self, handle)
    if (code == 0) then
      self%source_boxes = box_count(from_grid)
      self%target_boxes = box_count(to_grid)
    end if
    call conclude(code, ierr)
  end subroutine

  !> Local.
  subroutine destroy(self)
    class(halolink_redistribution), intent(inout) :: self

    call destroy_handle(self, c_destroy)
  end subroutine

  !> Copies owned cells by their global index. Each side is an array, or a list of `halolink_array`
  !> with one for each box. A rank that owns nothing passes an empty array. Collective.
  subroutine copy(self, source, target, stream, ierr)
    class(halolink_redistribution), intent(in) :: self
    class(*), intent(in), target :: source(..)
    class(*), intent(inout), target, asynchronous :: target(..)
    class(*), intent(in), optional :: stream
    integer, intent(out), optional :: ierr
    type(c_ptr) :: from(self%source_boxes), to(self%target_boxes), queue
    integer :: code

    code = 0
    call take_fields("copy: `source`", c_source, handle_of(self), from, code, source)
    call take_fields("copy: `target`", c_target, handle_of(self), to, code, target)
    call take_stream(stream, queue, code)
    if (code == 0) then
      code = c_copy(handle_of(self), from, self%source_boxes, to, self%target_boxes, queue)
    end if
    call conclude(code, ierr)
  end subroutine

  !> This and the next two are local, and as for a halo.
  logical function capturable(self, ierr)
    class(halolink_redistribution), intent(in) :: self
    integer, intent(out), optional :: ierr

    capturable = int_query(c_capturable, handle_of(self), ierr) /= 0
  end function

  function peers(self, ierr)
    class(halolink_redistribution), intent(in) :: self
    integer, intent(out), optional :: ierr
    type(halolink_halo_peer), allocatable :: peers(:)

    peers = peers_of(c_peers, handle_of(self), ierr)
  end function

  type(halolink_memory_use) function memory_use(self, ierr) result(held)
    class(halolink_redistribution), intent(in) :: self
    integer, intent(out), optional :: ierr

    call conclude(c_memory_use(handle_of(self), held), ierr)
  end function
end module halolink_redistributions
