!> The enumerations of halolink.h, under the same names.
module halolink_constants
  implicit none
  public

  !> The most axes that a grid may have.
  integer, parameter :: halolink_max_axes = 4

  !> Values of `ierr`: none, one that the library found, a malformed argument or an object that was
  !> never created, no host memory, and any other.
  integer, parameter :: halolink_success = 0, halolink_error = 1, halolink_error_argument = 2, &
                        halolink_error_memory = 3, halolink_error_other = 4

  !> The path that data takes to a peer.
  integer, parameter :: halolink_route_ipc = 1, halolink_route_gpudirect = 2, &
                        halolink_route_shared = 3, halolink_route_staged = 4, &
                        halolink_route_self = 5, halolink_route_nccl = 6

  !> Sends of device arrays, halos of device arrays, or anything with a host array.
  integer, parameter :: halolink_traffic_send = 1, halolink_traffic_halo = 2, &
                        halolink_traffic_host = 3

  !> A switch. Where a setting is only on or off, `halolink_auto` leaves it unset.
  integer, parameter :: halolink_on = 1, halolink_off = 2, halolink_auto = 3

  !> How much the library prints.
  integer, parameter :: halolink_log_off = 1, halolink_log_warn = 2, halolink_log_info = 3, &
                        halolink_log_debug = 4

  !> The arrays that a plan serves.
  integer, parameter :: halolink_memory_auto = 1, halolink_memory_device = 2, &
                        halolink_memory_host = 3

  !> How a rank's GPU is picked.
  integer, parameter :: halolink_device_nearest = 1, halolink_device_round_robin = 2, &
                        halolink_device_block = 3, halolink_device_keep = 4

  !> Where the component index is: `a(c, x, y)` or `a(x, y, c)`.
  integer, parameter :: halolink_interleaved = 1, halolink_planar = 2

  !> What becomes of a node that several ranks hold.
  integer, parameter :: halolink_shared_leave = 1, halolink_shared_from_upper = 2, &
                        halolink_shared_from_lower = 3, halolink_shared_sum = 4

  !> An end of an axis.
  integer, parameter :: halolink_side_low = 1, halolink_side_high = 2, halolink_side_both = 3

  !> How the ghosts beyond a wall are filled.
  integer, parameter :: halolink_wall_mirror = 1, halolink_wall_odd = 2, halolink_wall_edge = 3, &
                        halolink_wall_constant = 4

  !> How `accumulate` folds.
  integer, parameter :: halolink_sum = 1, halolink_min = 2, halolink_max = 3
end module halolink_constants
