!> What may be passed as an array, and that it is never a copy.
program arrays_test
  use, intrinsic :: iso_c_binding, only: c_loc
  use, intrinsic :: iso_fortran_env
  use mpi_f08
  use halolink
  use checks
  implicit none

  type :: cell
    real(real64) :: density, energy
  end type

  !> Each rank owns n by n cells of a grid that is periodic on both axes, with two ghosts.
  integer, parameter :: n = 4
  real(real64), parameter :: unset = -1
  type(halolink_communicator) :: comm
  type(halolink_grid) :: grid
  type(halolink_layout) :: layout
  type(halolink_halo) :: halo
  real(real64) :: before(-1:n + 2, -1:n + 2), after(-1:n + 2, -1:n + 2)
  integer :: ierr

  call MPI_Init()
  call comm%create(MPI_COMM_WORLD)
  call grid%adopt(comm, [comm%rank()*n + 1, 1], [n, n], [.true., .true.])
  call layout%create(grid, mold=1.0_real64, ghosts=2)
  call halo%create(grid, [layout])
  call work_out_values()

  call whole_arrays_and_planes_are_updated_in_place()
  call sections_with_gaps_are_refused()
  call wrong_types_sizes_and_counts_are_refused()
  call many_fields_go_in_one_call()
  call every_intrinsic_type_travels()
  call derived_types_go_by_address()

  call halo%destroy()
  call halo%exchange(before, ierr=ierr)
  call check_error(ierr, halolink_error_argument, "never created, or has been destroyed")
  call finish_checks()
  call MPI_Finalize()

contains

  subroutine work_out_values()
    integer :: i, j

    do j = -1, n + 2
      do i = -1, n + 2
        after(i, j) = modulo(comm%rank()*n + i - 1, comm%size()*n) + 100*modulo(j - 1, n)
      end do
    end do
    before = unset
    before(1:n, 1:n) = after(1:n, 1:n)
  end subroutine

  ! `start` returns before the ghosts are written, so a temporary would lose them.
  subroutine whole_arrays_and_planes_are_updated_in_place()
    real(real64), allocatable, target :: u(:, :), planes(:, :, :), flat(:)
    real(real64), pointer :: view(:, :)

    allocate (u(-1:n + 2, -1:n + 2), source=before)
    call halo%start(u)
    call halo%finish()
    call check(all(u == after), "an allocatable with lower bound -1")

    allocate (planes(-1:n + 2, -1:n + 2, 3), source=spread(before, 3, 3))
    call halo%start(planes(:, :, 2))
    call halo%finish()
    call check(all(planes(:, :, 2) == after), "a plane")
    call check(all(planes(:, :, 1) == before .and. planes(:, :, 3) == before), "the other planes")

    call halo%exchange(planes(:, :, 1:1:2))
    call check(all(planes(:, :, 1) == after), "a stride along an axis of one element")

    view => planes(:, :, 3)
    call through_assumed_shape(view)
    call check(all(view == after), "a pointer, through an assumed-shape dummy")

    u(:, :) = before
    call through_assumed_size(u)
    call check(all(u == after), "an assumed-size dummy")

    allocate (flat(size(u) + 1), source=[pack(before, .true.), unset])
    call halo%exchange(flat)
    call check(all(flat == [pack(after, .true.), unset]), "a flat array with room to spare")
  end subroutine

  subroutine through_assumed_shape(u)
    real(real64), intent(inout), target :: u(:, :)

    call halo%start(u)
    call halo%finish()
  end subroutine

  subroutine through_assumed_size(u)
    real(real64), intent(inout) :: u(n + 4, *)

    call halo%exchange(u)
    call comm%send(u, MPI_PROC_NULL, 0, ierr=ierr)
    call check_error(ierr, halolink_error_argument, "assumed size")
  end subroutine

  subroutine sections_with_gaps_are_refused()
    real(real64), target :: pairs(2, n + 4, n + 4), wide(n + 5, n + 4)
    type(cell), target :: cells(n + 4, n + 4)
    complex(real64) :: waves(n + 4, n + 4)
    real(real64), pointer :: energy(:, :)
    type(halolink_array) :: stand_in
    type(halolink_request) :: request

    pairs = unset
    call halo%exchange(pairs(1, :, :), ierr=ierr)
    call check_gaps("exchange: array 1")
    call halo%start(wide(:n + 4, :), ierr=ierr)
    call check_gaps("start: array 1")
    call halo%accumulate(halolink_sum, before(n + 2:-1:-1, :), ierr=ierr)
    call check_gaps("accumulate: array 1")
    call halo%attach(cells%energy, ierr=ierr)
    call check_gaps("attach: array 1")
    energy => cells%energy
    call halo%detach(energy, ierr=ierr)
    call check_gaps("detach: array 1")
    call halo%exchange(waves%im, ierr=ierr)
    call check_gaps("exchange: array 1")
    stand_in = halolink_array(pairs(2, :, :))
    call halo%start(stand_in, ierr=ierr)
    call check_gaps("start: array 1")

    call comm%send(pairs(1, :, 1), MPI_PROC_NULL, 0, ierr=ierr)
    call check_gaps("send: `data`")
    ! One element has no gaps, but gfortran gives the address of the whole cell.
    call comm%recv(cells(1:merge(1, 2, index(compiler_version(), "GCC") > 0), 1)%energy, &
                   MPI_PROC_NULL, 0, ierr=ierr)
    call check_gaps("recv: `data`")
    call comm%isend(cells%density, MPI_PROC_NULL, 0, request, ierr=ierr)
    call check_gaps("isend: `data`")
    call comm%irecv(pairs(1, :, 1), MPI_PROC_NULL, 0, request, ierr=ierr)
    call check_gaps("irecv: `data`")
    call comm%sendrecv(before, MPI_PROC_NULL, 0, wide(1, :), MPI_PROC_NULL, 0, ierr=ierr)
    call check_gaps("sendrecv: `recv_data`")
    call check(all(pairs == unset), "a refused array is left alone")
  end subroutine

  subroutine check_gaps(subject)
    character(*), intent(in) :: subject

    call check_error(ierr, halolink_error_argument, subject//" is not contiguous")
  end subroutine

  subroutine wrong_types_sizes_and_counts_are_refused()
    real(real32) :: single(n + 4, n + 4)
    integer(int64) :: whole(n + 4, n + 4)
    real(real64) :: short(63), wide(n + 5, n + 4), u(n + 4, n + 4)

    call halo%exchange(single, ierr=ierr)
    call check_error(ierr, halolink_error_argument, &
                     "holds 4-byte reals, but its layout was made for 8-byte reals")
    call halo%exchange(whole, ierr=ierr)
    call check_error(ierr, halolink_error_argument, "holds 8-byte integers")
    call halo%exchange(short, ierr=ierr)
    call check_error(ierr, halolink_error_argument, "has 63 elements, but its layout has 64")
    call halo%exchange(wide, ierr=ierr)
    call check_error(ierr, halolink_error_argument, "has 72 elements, but its layout has 64")
    call check_error(ierr, halolink_error_argument, "64. If its values sit on nodes or faces")
    call halo%exchange(short(:0), ierr=ierr)
    call check_error(ierr, halolink_error, "null")
    u = before
    call halo%exchange(u, wide, ierr=ierr)
    call check_error(ierr, halolink_error_argument, "the number of arrays is 2")
    call halo%exchange(u, ierr=ierr)
    call check(ierr == halolink_success .and. all(u == after), "the plan works after refusals")
  end subroutine

  subroutine many_fields_go_in_one_call()
    real(real64), target :: u(n + 4, n + 4, 11)
    type(halolink_array) :: list(11)
    type(halolink_halo) :: eight, eleven
    integer :: i

    call eight%create(grid, [(layout, i=1, 8)])
    call eleven%create(grid, [(layout, i=1, 11)])
    call refill(u)
    call eight%exchange(u(:, :, 1), u(:, :, 2), u(:, :, 3), u(:, :, 4), u(:, :, 5), u(:, :, 6), &
                        u(:, :, 7), u(:, :, 8))
    call check(all([(all(u(:, :, i) == i*after), i=1, 8)]), "eight arguments")

    do i = 1, 11
      list(i) = halolink_array(u(:, :, i))
    end do
    call refill(u)
    call eleven%start(list)
    call eleven%finish()
    call check(all([(all(u(:, :, i) == i*after), i=1, 11)]), "a list of eleven")
    call refill(u)
    call eleven%exchange(u(:, :, 1), list(2:10), list(11))
    call check(all([(all(u(:, :, i) == i*after), i=1, 11)]), "an array, a list and an item")
    call eleven%exchange(list(:10), ierr=ierr)
    call check_error(ierr, halolink_error_argument, "10, but that of the plan's fields is 11")
    call eight%destroy()
    call eleven%destroy()
  end subroutine

  subroutine refill(u)
    real(real64), intent(out) :: u(:, :, :)
    integer :: i

    do i = 1, size(u, 3)
      u(:, :, i) = i*before
    end do
  end subroutine

  subroutine every_intrinsic_type_travels()
    integer(int16) :: small(n + 4, n + 4)
    real(real32) :: single(1, n + 4, 1, n + 4, 1, 1, 1)
    complex(real64) :: waves(n + 4, n + 4)
    logical :: flags(n + 4, n + 4)
    character(3) :: words(n + 4, n + 4)
    type(halolink_layout) :: layouts(5)
    type(halolink_halo) :: mixed
    integer :: i

    small = int(before, int16)
    single = reshape(real(before, real32), shape(single))
    waves = cmplx(before, -before, real64)
    flags = before > 200
    words = merge("yes", "no ", flags)
    call layouts(1)%create(grid, small, 2)
    call layouts(2)%create(grid, single, 2)
    call layouts(3)%create(grid, waves, 2)
    call layouts(4)%create(grid, .true., 2)
    call layouts(5)%create(grid, words, 2)
    call mixed%create(grid, layouts)
    call mixed%exchange(small, single, waves, flags, words)
    call check(all(small == after), "short integers")
    call check(all(single(1, :, 1, :, 1, 1, 1) == after), "single precision, of rank 7")
    call check(all(waves == cmplx(after, -after, real64)), "complex numbers")
    call check(all(flags .eqv. after > 200), "logicals")
    call check(all(words == merge("yes", "no ", after > 200)), "strings")
    call mixed%destroy()
    do i = 1, size(layouts)
      call layouts(i)%destroy()
    end do
  end subroutine

  subroutine derived_types_go_by_address()
    type(cell), target :: cells(n + 4, n + 4)
    type(halolink_array) :: stand_in
    type(halolink_layout) :: cell_layout
    type(halolink_halo) :: cell_halo

    cells%density = before
    cells%energy = 2*before
    call cell_layout%create(grid, cells, 2)
    call cell_halo%create(grid, [cell_layout])
    call cell_halo%exchange(cells, ierr=ierr)
    call check_error(ierr, halolink_error_argument, "is of a derived type")
    stand_in = halolink_array(c_loc(cells), size(cells, kind=int64), mold=cells)
    call cell_halo%exchange(stand_in)
    call check(all(cells%density == after .and. cells%energy == 2*after), "cells by address")
    call cell_halo%destroy()
    call cell_layout%destroy()
  end subroutine
end program arrays_test
