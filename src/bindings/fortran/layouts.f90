!> How a field lies in memory.
module halolink_layouts
  use, intrinsic :: iso_c_binding
  use halolink_arrays
  use halolink_constants
  use halolink_errors
  use halolink_grids
  use halolink_handles
  use halolink_index_maps
  use halolink_indices
  use halolink_widths
  implicit none
  private
  public :: halolink_layout

  !> How one field lies in this rank's memory, and which of its ghosts travel. All calls are local.
  !> A `set` call changes this layout, and no plan that was built from it.
  type, extends(halolink_handle) :: halolink_layout
  contains
    generic :: create => create_for_grid, create_for_map
    procedure, private :: create_for_grid, create_for_map
    procedure :: create_copy, destroy
    procedure :: size => element_count
    procedure :: set_components, set_allocated, set_first_owned, set_last_axis_fastest, set_pitch
    procedure :: set_strides, set_depth, set_faces_only, set_components_where, set_on_nodes
    procedure :: set_carrying_wall_ghosts, set_wall
  end type

  abstract interface
    logical function component_filter(component, direction)
      integer, intent(in) :: component, direction(:)
    end function
    integer(c_int) function c_set_per_axis(layout, axes, values) bind(c)
      import
      type(c_ptr), value :: layout
      integer(c_int), value :: axes
      integer(c_int64_t), intent(in) :: values(*)
    end function
  end interface

  type, bind(c) :: c_wall
    integer(c_int) :: kind = 0
    type(c_ptr) :: value = c_null_ptr
    integer(c_int64_t) :: type = 0, shift = 0
  end type

  !> Passes a filter through C's `context` pointer.
  type :: filter_holder
    procedure(component_filter), pointer, nopass :: wanted
  end type

  interface
    integer(c_int) function c_grid_layout(grid, type, ghosts, layout) &
      bind(c, name="halolink_grid_layout")
      import
      type(c_ptr), value :: grid
      integer(c_int64_t), value :: type
      type(c_ghosts), value :: ghosts
      type(c_ptr), intent(out) :: layout
    end function
    integer(c_int) function c_map_layout(map, type, components, layout) &
      bind(c, name="halolink_index_map_layout")
      import
      type(c_ptr), value :: map
      integer(c_int64_t), value :: type, components
      type(c_ptr), intent(out) :: layout
    end function
    integer(c_int) function c_set_components(layout, count, order) &
      bind(c, name="halolink_layout_set_components")
      import
      type(c_ptr), value :: layout
      integer(c_int64_t), value :: count
      integer(c_int), value :: order
    end function
    integer(c_int) function c_set_pitch(layout, bytes) bind(c, name="halolink_layout_set_pitch")
      import
      type(c_ptr), value :: layout
      integer(c_int64_t), value :: bytes
    end function
    integer(c_int) function c_set_strides(layout, axes, strides, component_stride) &
      bind(c, name="halolink_layout_set_strides")
      import
      type(c_ptr), value :: layout
      integer(c_int), value :: axes
      integer(c_int64_t), intent(in) :: strides(*)
      integer(c_int64_t), value :: component_stride
    end function
    integer(c_int) function c_set_depth(layout, depth) bind(c, name="halolink_layout_set_depth")
      import
      type(c_ptr), value :: layout
      type(c_ghosts), value :: depth
    end function
    integer(c_int) function c_set_components_where(layout, wanted, context) &
      bind(c, name="halolink_layout_set_components_where")
      import
      type(c_ptr), value :: layout, context
      type(c_funptr), value :: wanted
    end function
    integer(c_int) function c_set_on_nodes(layout, axes, flags, shared) &
      bind(c, name="halolink_layout_set_on_nodes")
      import
      type(c_ptr), value :: layout
      integer(c_int), value :: axes, shared
      integer(c_int), intent(in) :: flags(*)
    end function
    integer(c_int) function c_set_wall(layout, axis, side, wall, component) &
      bind(c, name="halolink_layout_set_wall")
      import
      type(c_ptr), value :: layout
      integer(c_int), value :: axis, side, component
      type(c_wall), intent(in) :: wall
    end function
    integer(c_int) function c_size(layout, box, size) bind(c, name="halolink_layout_size_of")
      import
      type(c_ptr), value :: layout
      integer(c_int64_t), value :: box
      integer(c_size_t), intent(inout) :: size
    end function
  end interface
  procedure(c_destructor), bind(c, name="halolink_layout_destroy") :: c_destroy
  procedure(c_set_per_axis), bind(c, name="halolink_layout_set_allocated") :: c_set_allocated
  procedure(c_set_per_axis), bind(c, name="halolink_layout_set_first_owned") :: c_set_first_owned
  procedure(c_action), bind(c, name="halolink_layout_set_last_axis_fastest") :: c_set_last_fastest
  procedure(c_action), bind(c, name="halolink_layout_set_faces_only") :: c_set_faces_only
  procedure(c_action), bind(c, name="halolink_layout_set_carrying_wall_ghosts") :: c_set_carrying
  procedure(c_pointer_query), bind(c, name="halolink_layout_copy") :: c_copy

contains

  !> A dense array of elements like `mold`, with axis 1 as its first index: the owned cells, and
  !> `ghosts` around them. `low` and `high` replace that width by axis.
  subroutine create_for_grid(self, grid, mold, ghosts, low, high, ierr)
    class(halolink_layout), intent(out) :: self
    type(halolink_grid), intent(in) :: grid
    class(*), intent(in) :: mold(..)
    integer, intent(in) :: ghosts
    integer, intent(in), optional :: low(:), high(:)
    integer, intent(out), optional :: ierr
    type(c_ghosts) :: widths
    type(c_ptr) :: handle
    integer :: code

    code = 0
    handle = c_null_ptr
    call take_widths(ghosts, low, high, widths, code)
    if (code == 0) code = c_grid_layout(handle_of(grid), type_of(mold), widths, handle)
    call set_handle(self, handle)
    call conclude(code, ierr)
  end subroutine

  !> An array `x(components, entries)` of elements like `mold`. By default there is one component.
  subroutine create_for_map(self, map, mold, components, ierr)
    class(halolink_layout), intent(out) :: self
    type(halolink_index_map), intent(in) :: map
    class(*), intent(in) :: mold(..)
    integer, intent(in), optional :: components
    integer, intent(out), optional :: ierr
    integer(c_int64_t) :: count
    type(c_ptr) :: handle

    count = 1
    if (present(components)) count = components
    call conclude(c_map_layout(handle_of(map), type_of(mold), count, handle), ierr)
    call set_handle(self, handle)
  end subroutine

  !> An independent copy of `original`.
  subroutine create_copy(self, original, ierr)
    class(halolink_layout), intent(out) :: self
    type(halolink_layout), intent(in) :: original
    integer, intent(out), optional :: ierr
    type(c_ptr) :: handle

    handle = c_null_ptr
    call conclude(c_copy(handle_of(original), handle), ierr)
    call set_handle(self, handle)
  end subroutine

  !> Plans that were built from the layout stay usable.
  subroutine destroy(self)
    class(halolink_layout), intent(inout) :: self

    call destroy_handle(self, c_destroy)
  end subroutine

  !> Elements to allocate. Name the `box` if the rank has several.
  integer(c_int64_t) function element_count(self, ierr, box)
    class(halolink_layout), intent(in) :: self
    integer, intent(out), optional :: ierr
    integer, intent(in), optional :: box
    integer(c_int64_t) :: index
    integer :: code

    code = 0
    element_count = 0
    call take_index("box", box, index, code)
    if (code == 0) code = c_size(handle_of(self), index, element_count)
    call conclude(code, ierr)
  end function

  !> `count` values a cell, in the `order` `halolink_interleaved` or `halolink_planar`.
  subroutine set_components(self, count, order, ierr)
    class(halolink_layout), intent(inout) :: self
    integer, intent(in) :: count, order
    integer, intent(out), optional :: ierr

    call conclude(c_set_components(handle_of(self), int(count, c_int64_t), order), ierr)
  end subroutine

  !> Elements allocated along each axis, padding included.
  subroutine set_allocated(self, extents, ierr)
    class(halolink_layout), intent(inout) :: self
    integer, intent(in) :: extents(:)
    integer, intent(out), optional :: ierr

    call conclude(c_set_allocated(handle_of(self), size(extents), int(extents, c_int64_t)), ierr)
  end subroutine

  !> Which element along each axis is the first owned cell, counted from 1 whatever the array's
  !> lower bound: 3 for cell 1 of `u(-1:)`.
  subroutine set_first_owned(self, positions, ierr)
    class(halolink_layout), intent(inout) :: self
    integer, intent(in) :: positions(:)
    integer, intent(out), optional :: ierr

    call conclude(c_set_first_owned(handle_of(self), size(positions), &
                                    int(positions, c_int64_t) - 1), ierr)
  end subroutine

  !> The array is `a(z, y, x)`, in place of `a(x, y, z)`.
  subroutine set_last_axis_fastest(self, ierr)
    class(halolink_layout), intent(inout) :: self
    integer, intent(out), optional :: ierr

    call conclude(c_set_last_fastest(handle_of(self)), ierr)
  end subroutine

  !> Bytes from one row along the fastest axis to the next.
  subroutine set_pitch(self, bytes, ierr)
    class(halolink_layout), intent(inout) :: self
    integer(c_int64_t), intent(in) :: bytes
    integer, intent(out), optional :: ierr

    call conclude(c_set_pitch(handle_of(self), bytes), ierr)
  end subroutine

  !> Elements between neighbours along each axis, and between the components of a cell.
  subroutine set_strides(self, strides, component_stride, ierr)
    class(halolink_layout), intent(inout) :: self
    integer(c_int64_t), intent(in) :: strides(:)
    integer(c_int64_t), intent(in), optional :: component_stride
    integer, intent(out), optional :: ierr
    integer(c_int64_t) :: between

    between = 1
    if (present(component_stride)) between = component_stride
    call conclude(c_set_strides(handle_of(self), size(strides), strides, between), ierr)
  end subroutine

  !> Exchanges fewer ghosts than are allocated. `low` and `high` replace `depth` by axis.
  subroutine set_depth(self, depth, low, high, ierr)
    class(halolink_layout), intent(inout) :: self
    integer, intent(in) :: depth
    integer, intent(in), optional :: low(:), high(:)
    integer, intent(out), optional :: ierr
    type(c_ghosts) :: widths
    integer :: code

    code = 0
    call take_widths(depth, low, high, widths, code)
    if (code == 0) code = c_set_depth(handle_of(self), widths)
    call conclude(code, ierr)
  end subroutine

  !> Leaves the ghosts of edges and corners alone.
  subroutine set_faces_only(self, ierr)
    class(halolink_layout), intent(inout) :: self
    integer, intent(out), optional :: ierr

    call conclude(c_set_faces_only(handle_of(self)), ierr)
  end subroutine

  !> Fills a component, counted from 1, only where `wanted(component, direction)`. `direction(axis)`
  !> is -1 for ghosts below the owned cells, 1 above and 0 beside. It is called before this returns.
  subroutine set_components_where(self, wanted, ierr)
    class(halolink_layout), intent(inout) :: self
    procedure(component_filter) :: wanted
    integer, intent(out), optional :: ierr
    type(filter_holder), target :: holder

    holder%wanted => wanted
    call conclude(c_set_components_where(handle_of(self), c_funloc(call_filter), c_loc(holder)), &
                  ierr)
  end subroutine

  integer(c_int) function call_filter(component, direction, context) &
    bind(c, name="halolink_fortran_call_filter")
    integer(c_int), value :: component
    integer(c_int), intent(in) :: direction(halolink_max_axes)
    type(c_ptr), value :: context
    type(filter_holder), pointer :: holder

    call c_f_pointer(context, holder)
    call_filter = merge(1, 0, holder%wanted(component + 1, direction))
  end function

  !> Values sit on nodes along the flagged `axes`. `shared` is a `halolink_shared_*`, by default
  !> `halolink_shared_leave`.
  subroutine set_on_nodes(self, axes, shared, ierr)
    class(halolink_layout), intent(inout) :: self
    logical, intent(in) :: axes(:)
    integer, intent(in), optional :: shared
    integer, intent(out), optional :: ierr
    integer :: planes

    planes = halolink_shared_leave
    if (present(shared)) planes = shared
    call conclude(c_set_on_nodes(handle_of(self), size(axes), merge(1, 0, axes), planes), ierr)
  end subroutine

  !> Ghosts beyond a wall travel along the other axes, as in an axis-by-axis sweep.
  subroutine set_carrying_wall_ghosts(self, ierr)
    class(halolink_layout), intent(inout) :: self
    integer, intent(out), optional :: ierr

    call conclude(c_set_carrying(handle_of(self)), ierr)
  end subroutine

  !> Fills the ghosts beyond the wall at a `halolink_side_*` of `axis` by a `halolink_wall_*`, for
  !> all components or for one. `value` is any number that the field can hold, by default 0. With
  !> `shift`, mirror images lie that many cells further from the wall. A later call wins.
  subroutine set_wall(self, axis, side, wall, value, shift, component, ierr)
    class(halolink_layout), intent(inout) :: self
    integer, intent(in) :: axis, side, wall
    class(*), intent(in), target, optional :: value(..)
    integer, intent(in), optional :: shift, component
    integer, intent(out), optional :: ierr
    type(c_wall) :: rule
    type(description) :: given
    integer(c_int64_t) :: index
    integer :: code

    code = 0
    rule%kind = wall
    if (present(shift)) rule%shift = shift
    if (present(value)) then
      given = described(value)
      if (given%count /= 1) call refuse(code, "set_wall: `value` is an array. Give one number.")
      rule%value = given%address
      rule%type = given%type
    end if
    call take_index("component", component, index, code)
    if (code == 0) code = c_set_wall(handle_of(self), axis - 1, side, rule, int(index, c_int))
    call conclude(code, ierr)
  end subroutine
end module halolink_layouts
