!> Index maps, on three ranks or more.
program maps_test
  use, intrinsic :: iso_fortran_env, only: int64
  use mpi_f08
  use halolink
  use checks
  implicit none

  type(halolink_communicator) :: comm
  type(halolink_index_map) :: map
  type(halolink_layout) :: layout
  type(halolink_halo) :: halo
  integer :: rank, left, right, ierr, ids(4)
  integer(int64) :: wide_ids(4)

  call MPI_Init()
  call comm%create(MPI_COMM_WORLD)
  rank = comm%rank()
  left = modulo(rank - 1, comm%size())
  right = modulo(rank + 1, comm%size())

  call map%create(comm, owned=[10*rank, 10*rank + 1], ghosts=[10*right, 10*left + 1])
  call check_ring("default ids")
  call map%create(comm, 2_int64**32*[10*rank, 10*rank + 1], 2_int64**32*[10*right, 10*left + 1])
  call check_ring("64-bit ids")
  ids = [10*rank, 10*left + 1, 10*rank + 1, 10*right]
  call map%create(comm, owned=ids(1::2), ghosts=ids(4:2:-2))
  call check_ring("strided ids")
  wide_ids = 2_int64**32*ids
  call map%create(comm, owned=wide_ids(1::2), ghosts=wide_ids(4:2:-2))
  call check_ring("strided 64-bit ids")
  call map%adopt(comm, 4, [halolink_neighbour(left, send=[1], receive=[4]), &
                           halolink_neighbour(right, send=[2], receive=[3]), &
                           halolink_neighbour(MPI_PROC_NULL)])
  call check_ring("lists from 1")
  call map%adopt(comm, 4, [halolink_neighbour(left, [0], [3]), &
                           halolink_neighbour(right, [1], [2])], index_base=0)
  call check_ring("lists from 0")
  call traffic_may_go_one_way()

  call map%adopt(comm, 4, [halolink_neighbour(rank, [merge(0, 1, rank == 1)], [2])], ierr=ierr)
  call check_error(ierr, halolink_error, "rank 1")
  call finish_checks()
  call MPI_Finalize()

contains

  !> Entry 3 of `map` must copy the right rank's entry 1, and entry 4 the left rank's entry 2.
  subroutine check_ring(how)
    character(*), intent(in) :: how
    integer :: x(2, 4)

    call check(map%size() == 4, how//": size")
    call layout%create(map, x, components=2)
    call halo%create(map, [layout])
    x(1, :) = [10*rank, 10*rank + 1, -1, -1]
    x(2, :) = -x(1, :)
    call halo%exchange(x)
    call check(all(x(1, :) == [10*rank, 10*rank + 1, 10*right, 10*left + 1]) .and. &
               all(x(2, :) == -x(1, :)), how//": exchange")
    call halo%accumulate(halolink_sum, x)
    call check(all(x(1, :2) == 2*[10*rank, 10*rank + 1]), how//": accumulate")
    call destroy_all()
  end subroutine

  subroutine traffic_may_go_one_way()
    integer :: x(5)

    call map%adopt(comm, 5, [halolink_neighbour(right, send=[3, 1]), &
                             halolink_neighbour(left, receive=[4, 5])])
    call layout%create(map, x)
    call halo%create(map, [layout])
    x = 10*rank + [1, 2, 3, 4, 5]
    call halo%exchange(x)
    call check(all(x == [10*rank + [1, 2, 3], 10*left + [3, 1]]), "one-way lists")
    call destroy_all()
  end subroutine

  subroutine destroy_all()
    call map%destroy()
    call layout%destroy()
    call halo%destroy()
  end subroutine
end program maps_test
