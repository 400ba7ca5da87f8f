!> Plans that fill ghosts.
module halolink_halos
  use, intrinsic :: iso_c_binding
  use halolink_errors
  use halolink_fields
  use halolink_grids
  use halolink_handles
  use halolink_index_maps
  use halolink_layouts
  use halolink_memory
  use halolink_streams
  use halolink_text
  use halolink_widths
  implicit none
  private
  public :: halolink_halo, halolink_halo_peer, c_peers_query, c_memory_query, peers_of

  !> What a plan exchanges with one rank.
  type, bind(c) :: halolink_halo_peer
    integer(c_int) :: rank, route
    integer(c_int64_t) :: send_bytes, receive_bytes
  end type

  !> A plan for filling ghosts. Its calls are collective unless they say otherwise, and take one
  !> array for each field and box, those of field 1 first: up to eight as arguments, or any number
  !> in lists of `halolink_array`. Each must be contiguous, and of its layout's type and size.
  type, extends(halolink_handle) :: halolink_halo
    private
    integer(c_size_t) :: fields = 0, boxes = 0
  contains
    generic :: create => create_for_grid, create_for_map
    procedure, private :: create_for_grid, create_for_map
    procedure :: create_subset, destroy
    procedure :: exchange, start, finish, accumulate, attach, detach, self_check
    procedure :: capturable, peers, memory_use, describe
  end type

  type, bind(c) :: c_halo_options
    integer(c_size_t) :: size = 0
    integer(c_int) :: memory = 0, tune = 0
  end type

  abstract interface
    integer(c_int) function c_plan(domain, fields, count, options, halo) bind(c)
      import
      type(c_ptr), value :: domain
      type(c_ptr), intent(in) :: fields(*)
      integer(c_size_t), value :: count
      type(c_halo_options), intent(in) :: options
      type(c_ptr), intent(out) :: halo
    end function
    integer(c_int) function c_transfer(halo, arrays, count, stream) bind(c)
      import
      type(c_ptr), value :: halo, stream
      type(c_ptr) :: arrays(*)
      integer(c_size_t), value :: count
    end function
    integer(c_int) function c_attachment(halo, arrays, count) bind(c)
      import
      type(c_ptr), value :: halo
      type(c_ptr) :: arrays(*)
      integer(c_size_t), value :: count
    end function
    integer(c_int) function c_peers_query(plan, peers, count) bind(c)
      import
      type(c_ptr), value :: plan
      type(c_ptr), intent(inout) :: peers
      integer(c_size_t), intent(inout) :: count
    end function
    integer(c_int) function c_memory_query(plan, held) bind(c)
      import
      type(c_ptr), value :: plan
      type(halolink_memory_use), intent(inout) :: held
    end function
  end interface

  interface
    integer(c_int) function c_subset(halo, fields, count, depth, subset) &
      bind(c, name="halolink_halo_subset")
      import
      type(c_ptr), value :: halo
      integer(c_int), intent(in) :: fields(*)
      integer(c_size_t), value :: count
      type(c_ghosts), intent(in), optional :: depth
      type(c_ptr), intent(out) :: subset
    end function
    integer(c_int) function c_accumulate(halo, arrays, count, op, stream) &
      bind(c, name="halolink_halo_accumulate")
      import
      type(c_ptr), value :: halo, stream
      type(c_ptr) :: arrays(*)
      integer(c_size_t), value :: count
      integer(c_int), value :: op
    end function
  end interface
  procedure(c_plan), bind(c, name="halolink_halo_create") :: c_create
  procedure(c_plan), bind(c, name="halolink_halo_create_for_map") :: c_create_for_map
  procedure(c_destructor), bind(c, name="halolink_halo_destroy") :: c_destroy
  procedure(c_transfer), bind(c, name="halolink_halo_exchange") :: c_exchange
  procedure(c_transfer), bind(c, name="halolink_halo_start") :: c_start
  procedure(c_action), bind(c, name="halolink_halo_finish") :: c_finish
  procedure(c_attachment), bind(c, name="halolink_halo_attach") :: c_attach
  procedure(c_attachment), bind(c, name="halolink_halo_detach") :: c_detach
  procedure(c_action), bind(c, name="halolink_halo_self_check") :: c_self_check
  procedure(c_int_query), bind(c, name="halolink_halo_capturable") :: c_capturable
  procedure(c_pointer_query), bind(c, name="halolink_halo_describe") :: c_describe
  procedure(c_stream_action), bind(c, name="halolink_halo_finish_on") :: c_finish_on
  procedure(c_array_query), bind(c, name="halolink_halo_field") :: c_field
  procedure(c_peers_query), bind(c, name="halolink_halo_peers") :: c_peers
  procedure(c_memory_query), bind(c, name="halolink_halo_memory_use") :: c_memory_use

contains

  !> Every rank must describe the same fields, in the same order. `memory` is a `halolink_memory_*`
  !> and `tune` a switch; left out, they follow the communicator's options.
  subroutine create_for_grid(self, grid, layouts, memory, tune, ierr)
    class(halolink_halo), intent(out) :: self
    type(halolink_grid), intent(in) :: grid
    type(halolink_layout), intent(in) :: layouts(:)
    integer, intent(in), optional :: memory, tune
    integer, intent(out), optional :: ierr

    call create_with(c_create, self, handle_of(grid), layouts, memory, tune, ierr)
    if (c_associated(handle_of(self))) self%boxes = box_count(grid)
  end subroutine

  !> The same, for an index map.
  subroutine create_for_map(self, map, layouts, memory, tune, ierr)
    class(halolink_halo), intent(out) :: self
    type(halolink_index_map), intent(in) :: map
    type(halolink_layout), intent(in) :: layouts(:)
    integer, intent(in), optional :: memory, tune
    integer, intent(out), optional :: ierr

    call create_with(c_create_for_map, self, handle_of(map), layouts, memory, tune, ierr)
    self%boxes = 1
  end subroutine

  subroutine create_with(c_call, halo, domain, layouts, memory, tune, ierr)
    procedure(c_plan) :: c_call
    class(halolink_halo), intent(inout) :: halo
    type(c_ptr), intent(in) :: domain
    type(halolink_layout), intent(in) :: layouts(:)
    integer, intent(in), optional :: memory, tune
    integer, intent(out), optional :: ierr
    type(c_halo_options) :: options
    type(c_ptr) :: fields(size(layouts)), handle
    integer :: code

    options%size = c_sizeof(options)
    if (present(memory)) options%memory = memory
    if (present(tune)) options%tune = tune
    fields = handle_of(layouts)
    code = c_call(domain, fields, size(fields, kind=c_size_t), options, handle)
    call set_handle(halo, handle)
    if (code == 0) halo%fields = size(fields)
    call conclude(code, ierr)
  end subroutine

  !> A plan for some `fields` of `whole`, counted from 1, which shares its buffers. It goes no
  !> deeper than `depth`, which `low` and `high` replace by axis. Local.
  subroutine create_subset(self, whole, fields, depth, low, high, ierr)
    class(halolink_halo), intent(out) :: self
    type(halolink_halo), intent(in) :: whole
    integer, intent(in) :: fields(:)
    integer, intent(in), optional :: depth, low(:), high(:)
    integer, intent(out), optional :: ierr
    type(c_ghosts), allocatable :: limit  ! Absent while it is not allocated.
    type(c_ptr) :: handle
    integer :: code, uniform

    code = 0
    handle = c_null_ptr
    if (c_associated(handle_of(whole)) .and. any(fields < 1 .or. fields > whole%fields)) then
      call refuse(code, "create_subset: the plan's fields are 1 to "//decimal(whole%fields)// &
                  ", but `fields` runs from "//decimal(minval(fields))//" to "// &
                  decimal(maxval(fields))//".")
    end if
    if (present(depth) .or. present(low) .or. present(high)) then
      uniform = huge(uniform)
      if (present(depth)) uniform = depth
      allocate (limit)
      call take_widths(uniform, low, high, limit, code)
    end if
    if (code == 0) then
      code = c_subset(handle_of(whole), fields - 1, size(fields, kind=c_size_t), limit, handle)
    end if
    call set_handle(self, handle)
    if (code == 0) self%fields = size(fields)
    self%boxes = whole%boxes
    call conclude(code, ierr)
  end subroutine

  !> Local. Its subsets stay usable.
  subroutine destroy(self)
    class(halolink_halo), intent(inout) :: self

    call destroy_handle(self, c_destroy)
    self%fields = 0
  end subroutine

  !> Fills the ghosts. Work queued on `stream` afterwards sees them. Here and below, `mask` picks
  !> among the fields, whose arrays are all given, and no ghost deeper than `depth` is filled.
  subroutine exchange(self, array1, array2, array3, array4, array5, array6, array7, array8, &
                      stream, ierr, mask, depth)
    class(halolink_halo), intent(in) :: self
    class(*), intent(inout), target, asynchronous :: array1(..)
    class(*), intent(inout), target, asynchronous, optional :: &
      array2(..), array3(..), array4(..), array5(..), array6(..), array7(..), array8(..)
    class(*), intent(in), optional :: stream
    integer, intent(out), optional :: ierr
    logical, intent(in), optional :: mask(:)
    integer, intent(in), optional :: depth
    type(c_ptr) :: addresses(self%fields*self%boxes)
    integer :: code

    code = 0
    call take_fields("exchange", c_field, handle_of(self), addresses, code, &
                     array1, array2, array3, array4, array5, array6, array7, array8)
    if (code == 0) call run(self, addresses, stream, mask, depth, code, is_start=.false.)
    call conclude(code, ierr)
  end subroutine

  !> The first half of an exchange. Until `finish`, work must leave the ghosts alone. Host arrays
  !> must be `asynchronous` or `target` wherever they are used meanwhile.
  subroutine start(self, array1, array2, array3, array4, array5, array6, array7, array8, &
                   stream, ierr, mask, depth)
    class(halolink_halo), intent(in) :: self
    class(*), intent(inout), target, asynchronous :: array1(..)
    class(*), intent(inout), target, asynchronous, optional :: &
      array2(..), array3(..), array4(..), array5(..), array6(..), array7(..), array8(..)
    class(*), intent(in), optional :: stream
    integer, intent(out), optional :: ierr
    logical, intent(in), optional :: mask(:)
    integer, intent(in), optional :: depth
    type(c_ptr) :: addresses(self%fields*self%boxes)
    integer :: code

    code = 0
    call take_fields("start", c_field, handle_of(self), addresses, code, &
                     array1, array2, array3, array4, array5, array6, array7, array8)
    if (code == 0) call run(self, addresses, stream, mask, depth, code, is_start=.true.)
    call conclude(code, ierr)
  end subroutine

  !> The second half, on `start`'s stream unless given another.
  subroutine finish(self, stream, ierr)
    class(halolink_halo), intent(in) :: self
    class(*), intent(in), optional :: stream
    integer, intent(out), optional :: ierr
    type(c_ptr) :: queue
    integer :: code

    code = 0
    if (present(stream)) then
      call take_stream(stream, queue, code)
      if (code == 0) code = c_finish_on(handle_of(self), queue)
    else
      code = c_finish(handle_of(self))
    end if
    call conclude(code, ierr)
  end subroutine

  !> Folds each ghost into the entry that it is a copy of, with `halolink_sum`, `halolink_min` or
  !> `halolink_max`, and leaves the ghosts alone.
  subroutine accumulate(self, op, array1, array2, array3, array4, array5, array6, array7, array8, &
                        stream, ierr, mask, depth)
    class(halolink_halo), intent(in) :: self
    integer, intent(in) :: op
    class(*), intent(inout), target, asynchronous :: array1(..)
    class(*), intent(inout), target, asynchronous, optional :: &
      array2(..), array3(..), array4(..), array5(..), array6(..), array7(..), array8(..)
    class(*), intent(in), optional :: stream
    integer, intent(out), optional :: ierr
    logical, intent(in), optional :: mask(:)
    integer, intent(in), optional :: depth
    type(c_ptr) :: addresses(self%fields*self%boxes)
    integer :: code

    code = 0
    call take_fields("accumulate", c_field, handle_of(self), addresses, code, &
                     array1, array2, array3, array4, array5, array6, array7, array8)
    if (code == 0) call run(self, addresses, stream, mask, depth, code, is_start=.false., op=op)
    call conclude(code, ierr)
  end subroutine

  !> Exchanges, starts or accumulates with the subset of `halo` that `mask` and `depth` pick.
  subroutine run(halo, addresses, stream, mask, depth, code, is_start, op)
    class(halolink_halo), intent(in) :: halo
    type(c_ptr), intent(inout), contiguous :: addresses(:)
    class(*), intent(in), optional :: stream
    logical, intent(in), optional :: mask(:)
    integer, intent(in), optional :: depth, op
    integer, intent(inout) :: code
    logical, intent(in) :: is_start
    type(c_ptr) :: plan, subset, queue
    integer(c_size_t) :: count

    plan = handle_of(halo)
    subset = c_null_ptr
    count = size(addresses, kind=c_size_t)
    call take_stream(stream, queue, code)
    if (code == 0 .and. (present(mask) .or. present(depth))) then
      call pick(halo, mask, depth, addresses, count, subset, code)
      plan = subset
    end if
    if (code /= 0) return
    if (present(op)) then
      code = c_accumulate(plan, addresses, count, op, queue)
    else if (is_start) then
      code = c_start(plan, addresses, count, queue)
    else
      code = c_exchange(plan, addresses, count, queue)
    end if
    call c_destroy(subset)
  end subroutine

  !> Makes that `subset`, and moves its `count` arrays to the front of `addresses`.
  subroutine pick(halo, mask, depth, addresses, count, subset, code)
    class(halolink_halo), intent(in) :: halo
    logical, intent(in), optional :: mask(:)
    integer, intent(in), optional :: depth
    type(c_ptr), intent(inout) :: addresses(:), subset
    integer(c_size_t), intent(inout) :: count
    integer, intent(inout) :: code
    type(c_ghosts), allocatable :: limit  ! Absent while it is not allocated.
    integer(c_int) :: fields(halo%fields)
    integer(c_size_t) :: picked, field

    if (present(mask)) then
      if (size(mask) /= halo%fields) then
        call refuse(code, "`mask` has "//decimal(size(mask))//" entries, but the plan has "// &
                    decimal(halo%fields)//" fields. Give one a field.")
        return
      end if
    end if
    picked = 0
    do field = 0, halo%fields - 1
      if (present(mask)) then
        if (.not. mask(field + 1)) cycle
      end if
      addresses(picked*halo%boxes + 1:(picked + 1)*halo%boxes) = &
        addresses(field*halo%boxes + 1:(field + 1)*halo%boxes)
      picked = picked + 1
      fields(picked) = int(field, c_int)
    end do
    count = picked*halo%boxes
    if (present(depth)) then
      allocate (limit)
      call take_widths(depth, widths=limit, code=code)
    end if
    code = c_subset(handle_of(halo), fields, picked, limit, subset)
  end subroutine

  !> Promises that the arrays stay in place until detached, so that peers may write their ghosts.
  subroutine attach(self, array1, array2, array3, array4, array5, array6, array7, array8, &
                    ierr)
    class(halolink_halo), intent(in) :: self
    class(*), intent(inout), target, asynchronous :: array1(..)
    class(*), intent(inout), target, asynchronous, optional :: &
      array2(..), array3(..), array4(..), array5(..), array6(..), array7(..), array8(..)
    integer, intent(out), optional :: ierr
    type(c_ptr) :: addresses(self%fields*self%boxes)
    integer :: code

    code = 0
    call take_fields("attach", c_field, handle_of(self), addresses, code, &
                     array1, array2, array3, array4, array5, array6, array7, array8)
    if (code == 0) code = c_attach(handle_of(self), addresses, size(addresses, kind=c_size_t))
    call conclude(code, ierr)
  end subroutine

  !> Ends that promise.
  subroutine detach(self, array1, array2, array3, array4, array5, array6, array7, array8, &
                    ierr)
    class(halolink_halo), intent(in) :: self
    class(*), intent(inout), target, asynchronous :: array1(..)
    class(*), intent(inout), target, asynchronous, optional :: &
      array2(..), array3(..), array4(..), array5(..), array6(..), array7(..), array8(..)
    integer, intent(out), optional :: ierr
    type(c_ptr) :: addresses(self%fields*self%boxes)
    integer :: code

    code = 0
    call take_fields("detach", c_field, handle_of(self), addresses, code, &
                     array1, array2, array3, array4, array5, array6, array7, array8)
    if (code == 0) code = c_detach(handle_of(self), addresses, size(addresses, kind=c_size_t))
    call conclude(code, ierr)
  end subroutine

  !> Exchanges scratch arrays and verifies every byte. Slow.
  subroutine self_check(self, ierr)
    class(halolink_halo), intent(in) :: self
    integer, intent(out), optional :: ierr

    call conclude(c_self_check(handle_of(self)), ierr)
  end subroutine

  !> Whether this rank's calls on device arrays can be captured in a CUDA graph. Local.
  logical function capturable(self, ierr)
    class(halolink_halo), intent(in) :: self
    integer, intent(out), optional :: ierr

    capturable = int_query(c_capturable, handle_of(self), ierr) /= 0
  end function

  !> The ranks that this one exchanges with, itself included, in rank order. Local.
  function peers(self, ierr)
    class(halolink_halo), intent(in) :: self
    integer, intent(out), optional :: ierr
    type(halolink_halo_peer), allocatable :: peers(:)

    peers = peers_of(c_peers, handle_of(self), ierr)
  end function

  function peers_of(query, plan, ierr) result(peers)
    procedure(c_peers_query) :: query
    type(c_ptr), intent(in) :: plan
    integer, intent(out), optional :: ierr
    type(halolink_halo_peer), allocatable :: peers(:)
    type(halolink_halo_peer), pointer :: found(:)
    type(c_ptr) :: address
    integer(c_size_t) :: count

    count = 0
    address = c_null_ptr
    call conclude(query(plan, address, count), ierr)
    allocate (peers(count))
    if (count == 0) return
    call c_f_pointer(address, found, [count])
    peers(:) = found
  end function

  !> The memory that the plan and its subsets hold. Local.
  type(halolink_memory_use) function memory_use(self, ierr) result(held)
    class(halolink_halo), intent(in) :: self
    integer, intent(out), optional :: ierr

    call conclude(c_memory_use(handle_of(self), held), ierr)
  end function

  !> The peers, routes, regions, memory and tuning, as lines for a person to read. It counts from 0.
  !> Local.
  function describe(self, ierr) result(text)
    class(halolink_halo), intent(in) :: self
    integer, intent(out), optional :: ierr
    character(:), allocatable :: text
    type(c_ptr) :: address

    address = c_null_ptr
    call conclude(c_describe(handle_of(self), address), ierr)
    text = text_at(address)
  end function
end module halolink_halos
