!> The whole Fortran interface, and the only module that a program should use. Each call keeps the
!> contract of its C++ namesake on streams, order and what is collective.
!>
!> - Axes, fields, boxes, components, requests, cells and entries count from 1. Ranks, tags and
!>   GPUs count from 0.
!> - `ierr` gets `halolink_success` or a `halolink_error*`. Without it, an error prints its message
!>   and ends the job.
!> - `stream` is a `type(c_ptr)` or an `integer(c_intptr_t)`. Left out, it is the legacy default
!>   stream.
!> - `mold` is any scalar or array of the elements' type. Its value is never read.
!> - Objects are handles, as MPI's are: assignment gives another name for the same one, and each is
!>   destroyed once, in any order. Destroying one that was never created does nothing.
module halolink
  use halolink_arrays, only: halolink_array
  use halolink_communicators, only: halolink_communicator, halolink_route_name
  use halolink_constants
  use halolink_errors, only: halolink_last_error
  use halolink_grids, only: halolink_box, halolink_grid
  use halolink_halos, only: halolink_halo, halolink_halo_peer
  use halolink_index_maps, only: halolink_index_map, halolink_neighbour
  use halolink_layouts, only: halolink_layout
  use halolink_memory, only: halolink_buffer, halolink_memory_use, halolink_pool, &
                             halolink_process_memory_use
  use halolink_placements, only: halolink_environment, halolink_placement, &
                                 halolink_select_device, halolink_select_device_early
  use halolink_redistributions, only: halolink_redistribution
  use halolink_requests, only: halolink_request, halolink_status, halolink_wait_all, &
                               halolink_wait_any
  use halolink_settings, only: halolink_options
  implicit none
  public
end module halolink
