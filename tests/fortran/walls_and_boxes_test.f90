!> Walls, several boxes a rank, redistribution, and the mask and depth of a call.
program walls_and_boxes_test
  use mpi
  use halolink
  use checks
  implicit none

  !> A line of cells, in boxes of `n`. All ranks but rank 1 own two boxes.
  integer, parameter :: n = 3, unset = -1
  type(halolink_communicator) :: comm
  type(halolink_grid) :: grid
  type(halolink_box), allocatable :: boxes(:)
  integer :: rank, ranks, cells, ierr

  call MPI_Init(ierr)
  call comm%create(MPI_COMM_WORLD)
  rank = comm%rank()
  ranks = comm%size()
  call make_grid()

  call boxes_read_back()
  call walls_fill_ghosts()
  call a_mask_picks_fields()
  call rank_0_gathers()
  call maps_tell_owners()

  call grid%destroy()
  call finish_checks()
  call MPI_Finalize(ierr)

contains

  subroutine make_grid()
    integer :: b, place

    cells = 2*n*max(ranks - 1, 1)
    place = max(rank - 1, 0)
    allocate (boxes(merge(0, 2, rank == 1)))
    do b = 1, size(boxes)
      boxes(b)%first(1) = (b - 1)*cells/2 + place*n + 1
      boxes(b)%last(1) = boxes(b)%first(1) + n - 1
    end do
    call grid%adopt_boxes(comm, [cells], boxes, [.false.])
  end subroutine

  !> A box's array, in which cells within `depth` of the box hold their index, up to the walls.
  function filled(b, depth) result(u)
    integer, intent(in) :: b, depth
    real(8) :: u(-1:n + 2)
    integer :: i, global

    u = unset
    do i = 1 - depth, n + depth
      global = boxes(b)%first(1) + i - 1
      if (global >= 1 .and. global <= cells) u(i) = global
    end do
  end function

  subroutine boxes_read_back()
    type(halolink_box), allocatable :: found(:)
    type(halolink_box) :: box

    allocate (found, source=grid%boxes())
    call check(size(found) == size(boxes), "the number of boxes")
    if (size(boxes) == 0) return
    call check(all(found%first(1) == boxes%first(1) .and. found%last(1) == boxes%last(1)), "boxes")
    box = grid%interior(1, box=2)
    call check(box%first(1) == 2 .and. box%last(1) == 2, "the interior of a box")
    call check(size(grid%boundary(1, box=2)) == 2, "the boundary of a box")
    box = grid%beyond_wall(1, halolink_side_low, 2, box=1)
    call check(box%last(1) - box%first(1) + 1 == merge(2, 0, rank == 0), "beyond a wall")
    box = grid%interior(1, box=0, ierr=ierr)
    call check_error(ierr, halolink_error_argument, "`box` is 0. Count from 1.")
    box = grid%interior(1, ierr=ierr)
    call check_error(ierr, halolink_error, "2 boxes")
  end subroutine

  subroutine walls_fill_ghosts()
    type(halolink_layout) :: layout
    type(halolink_halo) :: halo
    real(8), target :: u(-1:n + 2, 2, 2)
    real(8) :: wanted(-1:n + 2, 2)
    type(halolink_array) :: arrays(size(boxes))
    integer :: b

    call layout%create(grid, 0d0, 2)
    call layout%set_components(2, halolink_planar)
    call layout%set_wall(1, halolink_side_both, halolink_wall_mirror, shift=1)
    call layout%set_wall(1, halolink_side_low, halolink_wall_odd, value=10, component=2)
    call layout%set_wall(1, halolink_side_high, halolink_wall_constant, value=0.5d0, component=1)
    call halo%create(grid, [layout])
    do b = 1, size(boxes)
      call check(layout%size(box=b) == 2*(n + 4), "the size of a box's array")
      u(:, :, b) = spread(filled(b, 0), 2, 2)
      arrays(b) = halolink_array(u(:, :, b))
    end do
    call halo%exchange(arrays)
    do b = 1, size(boxes)
      wanted = spread(filled(b, 2), 2, 2)
      if (boxes(b)%first(1) == 1) wanted(:0, :) = reshape([3, 2, 18, 19], [2, 2])
      if (boxes(b)%last(1) == cells) then
        wanted(n + 1:, :) = reshape([0.5d0, 0.5d0, cells - 1d0, cells - 2d0], [2, 2])
      end if
      call check(all(u(:, :, b) == wanted), "ghosts beyond walls and between boxes")
    end do
    call halo%destroy()
    call layout%set_wall(1, halolink_side_low, halolink_wall_edge, value=1, ierr=ierr)
    call check_error(ierr, halolink_error_argument, "takes no value")
    call layout%destroy()
  end subroutine

  subroutine a_mask_picks_fields()
    type(halolink_layout) :: layout
    type(halolink_halo) :: halo
    real(8), target :: u(-1:n + 2, 2), v(-1:n + 2, 2)
    type(halolink_array) :: us(size(boxes)), vs(size(boxes))
    integer :: b

    call layout%create(grid, 0d0, 2)
    call halo%create(grid, [layout, layout])
    do b = 1, size(boxes)
      u(:, b) = filled(b, 0)
      v(:, b) = filled(b, 0)
      us(b) = halolink_array(u(:, b))
      vs(b) = halolink_array(v(:, b))
    end do
    call halo%exchange(us, vs, mask=[.false., .false.])
    call halo%start(us, vs, mask=[.false., .true.], depth=1)
    call halo%finish()
    do b = 1, size(boxes)
      call check(all(u(:, b) == filled(b, 0) .and. v(:, b) == filled(b, 1)), "a mask and a depth")
    end do
    call halo%exchange(us, vs, mask=[.true., .false.])
    do b = 1, size(boxes)
      call check(all(u(:, b) == filled(b, 2) .and. v(:, b) == filled(b, 1)), "a mask alone")
    end do
    call halo%exchange(us, vs, mask=[.true.], ierr=ierr)
    call check_error(ierr, halolink_error_argument, "`mask` has 1 entries, but the plan has 2")
    call halo%destroy()
    call layout%destroy()
  end subroutine

  subroutine rank_0_gathers()
    type(halolink_grid) :: one
    type(halolink_layout) :: split, dense
    type(halolink_redistribution) :: plan
    real(8), target :: u(-1:n + 2, 2)
    real(8) :: whole(merge(cells, 0, rank == 0))
    type(halolink_array) :: arrays(size(boxes))
    integer :: b

    call one%adopt(comm, [1], [size(whole)], [.false.])
    call split%create(grid, 0d0, 2)
    call dense%create(one, 0d0, 0)
    call plan%create(grid, split, one, dense)
    do b = 1, size(boxes)
      u(:, b) = filled(b, 0)
      arrays(b) = halolink_array(u(:, b))
    end do
    whole = unset
    call plan%copy(arrays, whole)
    call check(all(whole == [(b, b=1, size(whole))]), "a gather")
    if (rank == 0) then
      call check(size(plan%peers()) == max(ranks - 1, 1), "the peers of a gather")
      call plan%copy(arrays, whole(2:), ierr=ierr)
      call check_error(ierr, halolink_error_argument, "copy: `target`: array 1 has")
    end if
    call plan%destroy()
    call split%destroy()
    call dense%destroy()
    call one%destroy()
  end subroutine

  subroutine maps_tell_owners()
    type(halolink_index_map) :: map

    call map%create(comm, [rank], [modulo(rank + 1, ranks)])
    call check(all(map%owners() == [rank, modulo(rank + 1, ranks)]), "the owners of entries")
    call map%destroy()
  end subroutine
end program walls_and_boxes_test
