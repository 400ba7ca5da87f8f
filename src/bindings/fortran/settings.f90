!> Run-time settings, and their form in C.
module halolink_settings
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: halolink_options, c_options, options_for_c

  !> A member that is left out follows its `HALOLINK_*` variable, or the default.
  type :: halolink_options
    integer, allocatable :: routes(:)   !< `halolink_route_*`, in order of preference.
    integer, allocatable :: devices(:)  !< A CUDA ordinal for each local rank, in place of `device`.
    integer(c_int64_t) :: staging = 0   !< Bytes.
    real(c_double) :: timeout = 0       !< Seconds. `huge(1d0)` is no limit.
    !> Switches: `halolink_auto`, `halolink_on` or `halolink_off`.
    integer :: cuda_aware_mpi = 0, stream_waits = 0, check_calls = 0, tune = 0, bind = 0, &
               early_device = 0
    integer :: log = 0            !< A `halolink_log_*`.
    integer :: memory = 0         !< A `halolink_memory_*`.
    integer :: device = 0         !< A `halolink_device_*`.
    integer :: pretend_nodes = 0  !< Splits each node's ranks into this many, for tests.
  end type

  type, bind(c) :: c_options
    integer(c_size_t) :: size = 0
    type(c_ptr) :: routes = c_null_ptr
    integer(c_size_t) :: route_count = 0
    type(c_ptr) :: devices = c_null_ptr
    integer(c_size_t) :: device_count = 0, staging = 0
    real(c_double) :: timeout = 0
    integer(c_int) :: cuda_aware_mpi = 0, stream_waits = 0, check_calls = 0, tune = 0, bind = 0, &
                      early_device = 0, log = 0, memory = 0, device = 0, pretend_nodes = 0
  end type

contains

  !> The result points into `options`.
  type(c_options) function options_for_c(options) result(set)
    type(halolink_options), intent(in), target, optional :: options

    set = c_options()
    if (present(options)) then
      set = c_options(staging=options%staging, timeout=options%timeout, &
                      cuda_aware_mpi=options%cuda_aware_mpi, stream_waits=options%stream_waits, &
                      check_calls=options%check_calls, tune=options%tune, bind=options%bind, &
                      early_device=options%early_device, log=options%log, memory=options%memory, &
                      device=options%device, pretend_nodes=options%pretend_nodes)
      if (allocated(options%routes)) set%route_count = size(options%routes)
      if (set%route_count > 0) set%routes = c_loc(options%routes)
      if (allocated(options%devices)) set%device_count = size(options%devices)
      if (set%device_count > 0) set%devices = c_loc(options%devices)
    end if
    set%size = c_sizeof(set)
  end function
end module halolink_settings
