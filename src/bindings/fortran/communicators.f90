!> Communicators, their routes, send and receive, and the reduction.
module halolink_communicators
  use, intrinsic :: iso_c_binding
  use halolink_arrays
  use halolink_constants, only: halolink_success
  use halolink_errors
  use halolink_handles
  use halolink_mpi_types
  use halolink_reductions
  use halolink_requests
  use halolink_settings
  use halolink_streams
  use halolink_text
  implicit none
  private
  public :: halolink_communicator, halolink_route_name

  !> The ranks of an MPI communicator, and a route to each. A message is a whole argument: a scalar,
  !> an array or a contiguous section, in any memory. Matching follows MPI's rules.
  type, extends(halolink_handle) :: halolink_communicator
  contains
    generic :: create => create_for_integer, create_for_f08
    procedure, private :: create_for_integer, create_for_f08
    procedure :: destroy
    procedure :: rank => own_rank
    procedure :: size => rank_count
    procedure :: device, cuda_aware, route
    procedure :: send, recv, isend, irecv, sendrecv, probe, iprobe
    procedure :: allreduce, allreduce_in_place, allreduce_is_capturable, synchronize
  end type

  abstract interface
    integer(c_int) function c_post(comm, data, count, type, peer, tag, stream, request) bind(c)
      import
      type(c_ptr), value :: comm, data, stream
      integer(c_size_t), value :: count
      integer(c_int64_t), value :: type
      integer(c_int), value :: peer, tag
      type(c_ptr), intent(out) :: request
    end function
  end interface

  interface
    integer(c_int) function c_create(mpi_comm, options, comm) &
      bind(c, name="halolink_fortran_communicator_create")
      import
      integer(c_int), value :: mpi_comm
      type(c_options), intent(in) :: options
      type(c_ptr), intent(out) :: comm
    end function
    integer(c_int) function c_cuda_awareness(comm, aware, reason) &
      bind(c, name="halolink_communicator_cuda_awareness")
      import
      type(c_ptr), value :: comm
      integer(c_int), intent(inout) :: aware
      type(c_ptr), intent(inout) :: reason
    end function
    integer(c_int) function c_route(comm, peer, traffic, route, passed_over) &
      bind(c, name="halolink_communicator_route")
      import
      type(c_ptr), value :: comm
      integer(c_int), value :: peer, traffic
      integer(c_int), intent(inout) :: route
      type(c_ptr), intent(inout) :: passed_over
    end function
    integer(c_int) function c_synchronize(comm, stream) bind(c, name="halolink_synchronize")
      import
      type(c_ptr), value :: comm, stream
    end function
    type(c_ptr) function c_route_name(route) bind(c, name="halolink_route_name")
      import
      integer(c_int), value :: route
    end function
    integer(c_int) function c_send(comm, data, count, type, dest, tag, stream) &
      bind(c, name="halolink_send")
      import
      type(c_ptr), value :: comm, data, stream
      integer(c_size_t), value :: count
      integer(c_int64_t), value :: type
      integer(c_int), value :: dest, tag
    end function
    integer(c_int) function c_recv(comm, data, capacity, type, source, tag, stream, status) &
      bind(c, name="halolink_recv")
      import
      type(c_ptr), value :: comm, data, stream
      integer(c_size_t), value :: capacity
      integer(c_int64_t), value :: type
      integer(c_int), value :: source, tag
      type(halolink_status), intent(inout), optional :: status
    end function
    integer(c_int) function c_sendrecv(comm, send_data, count, send_type, dest, send_tag, &
                                       recv_data, capacity, recv_type, source, recv_tag, stream, &
                                       status) bind(c, name="halolink_sendrecv")
      import
      type(c_ptr), value :: comm, send_data, recv_data, stream
      integer(c_size_t), value :: count, capacity
      integer(c_int64_t), value :: send_type, recv_type
      integer(c_int), value :: dest, send_tag, source, recv_tag
      type(halolink_status), intent(inout), optional :: status
    end function
    integer(c_int) function c_probe(comm, type, source, tag, status) bind(c, name="halolink_probe")
      import
      type(c_ptr), value :: comm
      integer(c_int64_t), value :: type
      integer(c_int), value :: source, tag
      type(halolink_status), intent(inout) :: status
    end function
    integer(c_int) function c_iprobe(comm, type, source, tag, found, status) &
      bind(c, name="halolink_iprobe")
      import
      type(c_ptr), value :: comm
      integer(c_int64_t), value :: type
      integer(c_int), value :: source, tag
      integer(c_int), intent(inout) :: found
      type(halolink_status), intent(inout), optional :: status
    end function
  end interface
  procedure(c_post), bind(c, name="halolink_isend") :: c_isend
  procedure(c_post), bind(c, name="halolink_irecv") :: c_irecv
  procedure(c_destructor), bind(c, name="halolink_communicator_destroy") :: c_destroy
  procedure(c_int_query), bind(c, name="halolink_communicator_rank") :: c_rank
  procedure(c_int_query), bind(c, name="halolink_communicator_size") :: c_size
  procedure(c_int_query), bind(c, name="halolink_communicator_device") :: c_device
  procedure(c_int_query), bind(c, name="halolink_allreduce_is_capturable") :: c_is_capturable

contains

  !> Collective. Takes the calling thread's current GPU, if any, and tries the node's routes.
  subroutine create_for_integer(self, mpi_comm, options, ierr)
    class(halolink_communicator), intent(out) :: self
    integer, intent(in) :: mpi_comm
    type(halolink_options), intent(in), target, optional :: options
    integer, intent(out), optional :: ierr
    type(c_ptr) :: handle

    call conclude(c_create(mpi_comm, options_for_c(options), handle), ierr)
    call set_handle(self, handle)
  end subroutine

  !> The same, for a communicator of `mpi_f08`.
  subroutine create_for_f08(self, mpi_comm, options, ierr)
    class(halolink_communicator), intent(out) :: self
    type(f08_comm), intent(in) :: mpi_comm
    type(halolink_options), intent(in), target, optional :: options
    integer, intent(out), optional :: ierr

    call create_for_integer(self, mpi_comm%MPI_VAL, options, ierr)
  end subroutine

  !> Local. What was built on the communicator stays usable.
  subroutine destroy(self)
    class(halolink_communicator), intent(inout) :: self

    call destroy_handle(self, c_destroy)
  end subroutine

  !> As in MPI, from 0.
  integer function own_rank(self, ierr)
    class(halolink_communicator), intent(in) :: self
    integer, intent(out), optional :: ierr

    own_rank = int_query(c_rank, handle_of(self), ierr)
  end function

  !> As in MPI.
  integer function rank_count(self, ierr)
    class(halolink_communicator), intent(in) :: self
    integer, intent(out), optional :: ierr

    rank_count = int_query(c_size, handle_of(self), ierr)
  end function

  !> The CUDA ordinal of this rank's GPU, or -1 if the communicator serves host arrays only.
  integer function device(self, ierr)
    class(halolink_communicator), intent(in) :: self
    integer, intent(out), optional :: ierr

    device = int_query(c_device, handle_of(self), ierr)
  end function

  !> Whether this rank hands device addresses to MPI, and why.
  logical function cuda_aware(self, reason, ierr)
    class(halolink_communicator), intent(in) :: self
    character(:), allocatable, intent(out), optional :: reason
    integer, intent(out), optional :: ierr
    integer(c_int) :: aware
    type(c_ptr) :: text

    aware = 0
    text = c_null_ptr
    call conclude(c_cuda_awareness(handle_of(self), aware, text), ierr)
    cuda_aware = aware /= 0
    if (present(reason)) reason = text_at(text)
  end function

  !> The `halolink_route_*` to `peer` for a `halolink_traffic_*`. `passed_over` gets a line
  !> "route: reason" for each better one. Local.
  integer function route(self, peer, traffic, passed_over, ierr)
    class(halolink_communicator), intent(in) :: self
    integer, intent(in) :: peer, traffic
    character(:), allocatable, intent(out), optional :: passed_over
    integer, intent(out), optional :: ierr
    type(c_ptr) :: text

    route = 0
    text = c_null_ptr
    call conclude(c_route(handle_of(self), peer, traffic, route, text), ierr)
    if (present(passed_over)) passed_over = text_at(text)
  end function

  !> A route's name, as `HALOLINK_ROUTES` spells it.
  function halolink_route_name(route) result(name)
    integer, intent(in) :: route
    character(:), allocatable :: name

    name = text_at(c_route_name(route))
  end function

  !> Returns when `data` may be reused. It may block until the message is matched.
  subroutine send(self, data, dest, tag, stream, ierr)
    class(halolink_communicator), intent(in) :: self
    class(*), intent(in), target :: data(..)
    integer, intent(in) :: dest, tag
    class(*), intent(in), optional :: stream
    integer, intent(out), optional :: ierr
    type(description) :: array
    type(c_ptr) :: queue
    integer :: code

    code = 0
    call take_array(data, "send: `data`", array, code)
    call take_stream(stream, queue, code)
    if (code == 0) then
      code = c_send(handle_of(self), array%address, array%count, array%type, dest, tag, queue)
    end if
    call conclude(code, ierr)
  end subroutine

  !> Returns when every stream sees the data. Takes MPI's wildcards and `MPI_PROC_NULL`. A message
  !> longer than `data`, or of another number type, is dropped, and is an error.
  subroutine recv(self, data, source, tag, stream, status, ierr)
    class(halolink_communicator), intent(in) :: self
    class(*), intent(inout), target :: data(..)
    integer, intent(in) :: source, tag
    class(*), intent(in), optional :: stream
    type(halolink_status), intent(out), optional :: status
    integer, intent(out), optional :: ierr
    type(description) :: array
    type(c_ptr) :: queue
    integer :: code

    code = 0
    call take_array(data, "recv: `data`", array, code)
    call take_stream(stream, queue, code)
    if (code == 0) then
      code = c_recv(handle_of(self), array%address, array%count, array%type, source, tag, queue, &
                    status)
    end if
    call conclude(code, ierr)
  end subroutine

  !> Begins a send. Leave `data` alone until the request has ended. It is only read, but is
  !> `intent(inout)` so that the compiler refuses an expression, whose value would not last.
  subroutine isend(self, data, dest, tag, request, stream, ierr)
    class(halolink_communicator), intent(in) :: self
    class(*), intent(inout), target, asynchronous :: data(..)
    integer, intent(in) :: dest, tag
    type(halolink_request), intent(out) :: request
    class(*), intent(in), optional :: stream
    integer, intent(out), optional :: ierr

    call post(c_isend, "isend: `data`", self, data, dest, tag, request, stream, ierr)
  end subroutine

  !> Begins a receive. Leave `data` alone until the request has ended.
  subroutine irecv(self, data, source, tag, request, stream, ierr)
    class(halolink_communicator), intent(in) :: self
    class(*), intent(inout), target, asynchronous :: data(..)
    integer, intent(in) :: source, tag
    type(halolink_request), intent(out) :: request
    class(*), intent(in), optional :: stream
    integer, intent(out), optional :: ierr

    call post(c_irecv, "irecv: `data`", self, data, source, tag, request, stream, ierr)
  end subroutine

  subroutine post(c_call, subject, comm, data, peer, tag, request, stream, ierr)
    procedure(c_post) :: c_call
    character(*), intent(in) :: subject
    class(halolink_communicator), intent(in) :: comm
    class(*), intent(inout), target, asynchronous :: data(..)
    integer, intent(in) :: peer, tag
    type(halolink_request), intent(out) :: request
    class(*), intent(in), optional :: stream
    integer, intent(out), optional :: ierr
    type(description) :: array
    type(c_ptr) :: queue, handle
    integer :: code

    code = 0
    call take_array(data, subject, array, code)
    call take_stream(stream, queue, code)
    if (code == 0) then
      code = c_call(handle_of(comm), array%address, array%count, array%type, peer, tag, queue, &
                    handle)
      call set_handle(request, handle)
    end if
    call conclude(code, ierr)
  end subroutine

  !> Sends and receives at once, as `MPI_Sendrecv`. The arrays must not overlap.
  subroutine sendrecv(self, send_data, dest, send_tag, recv_data, source, recv_tag, stream, &
                      status, ierr)
    class(halolink_communicator), intent(in) :: self
    class(*), intent(in), target :: send_data(..)
    class(*), intent(inout), target :: recv_data(..)
    integer, intent(in) :: dest, send_tag, source, recv_tag
    class(*), intent(in), optional :: stream
    type(halolink_status), intent(out), optional :: status
    integer, intent(out), optional :: ierr
    type(description) :: sent, received
    type(c_ptr) :: queue
    integer :: code

    code = 0
    call take_array(send_data, "sendrecv: `send_data`", sent, code)
    call take_array(recv_data, "sendrecv: `recv_data`", received, code)
    call take_stream(stream, queue, code)
    if (code == 0) then
      code = c_sendrecv(handle_of(self), sent%address, sent%count, sent%type, dest, send_tag, &
                        received%address, received%count, received%type, source, recv_tag, queue, &
                        status)
    end if
    call conclude(code, ierr)
  end subroutine

  !> Waits for a matching message, and describes it in elements like `mold` without receiving it.
  subroutine probe(self, mold, source, tag, status, ierr)
    class(halolink_communicator), intent(in) :: self
    class(*), intent(in) :: mold(..)
    integer, intent(in) :: source, tag
    type(halolink_status), intent(out) :: status
    integer, intent(out), optional :: ierr

    call conclude(c_probe(handle_of(self), type_of(mold), source, tag, status), ierr)
  end subroutine

  !> The same, but says whether one was `found` in place of blocking.
  subroutine iprobe(self, mold, source, tag, found, status, ierr)
    class(halolink_communicator), intent(in) :: self
    class(*), intent(in) :: mold(..)
    integer, intent(in) :: source, tag
    logical, intent(out) :: found
    type(halolink_status), intent(out), optional :: status
    integer, intent(out), optional :: ierr
    integer(c_int) :: flag

    flag = 0
    call conclude(c_iprobe(handle_of(self), type_of(mold), source, tag, flag, status), ierr)
    found = flag /= 0
  end subroutine

  !> Collective. Sets each element of `result` to that of all ranks' `data`, combined by `op`.
  subroutine allreduce(self, data, result, op, stream, ierr)
    class(halolink_communicator), intent(in) :: self
    class(*), intent(in), target :: data(..)
    class(*), intent(inout), target, asynchronous :: result(..)
    integer, intent(in) :: op
    class(*), intent(in), optional :: stream
    integer, intent(out), optional :: ierr

    call conclude(reduced(handle_of(self), data, result, op, stream), ierr)
  end subroutine

  !> The same, with the result in `data`.
  subroutine allreduce_in_place(self, data, op, stream, ierr)
    class(halolink_communicator), intent(in) :: self
    class(*), intent(inout), target, asynchronous :: data(..)
    integer, intent(in) :: op
    class(*), intent(in), optional :: stream
    integer, intent(out), optional :: ierr

    call conclude(reduced(handle_of(self), data, data, op, stream), ierr)
  end subroutine

  !> Whether this rank can capture `allreduce` of device arrays in a CUDA graph.
  logical function allreduce_is_capturable(self, ierr)
    class(halolink_communicator), intent(in) :: self
    integer, intent(out), optional :: ierr

    allreduce_is_capturable = int_query(c_is_capturable, handle_of(self), ierr) /= 0
  end function

  !> Waits for the work on `stream`, and advances MPI's requests and halolink's meanwhile. Local.
  subroutine synchronize(self, stream, ierr)
    class(halolink_communicator), intent(in) :: self
    class(*), intent(in), optional :: stream
    integer, intent(out), optional :: ierr
    type(c_ptr) :: handle
    integer :: code

    code = halolink_success
    call take_stream(stream, handle, code)
    if (code == halolink_success) code = c_synchronize(handle_of(self), handle)
    call conclude(code, ierr)
  end subroutine
end module halolink_communicators
