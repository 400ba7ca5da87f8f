!> An array that rank 0 fills on its GPU arrives on rank 1's. The code is the same whether or not
!> the MPI is CUDA-aware, and with no GPU at all.
!>
!>     mpirun -np 2 halolink-array-exchange-acc
program array_exchange
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi
  use halolink
  use acc_support
  implicit none

  integer, parameter :: length = 10000, shown = 42, tag = 0
  real(real64) :: array(length)
  type(halolink_placement) :: placement
  type(halolink_communicator) :: comm
  integer :: i, wrong, ierr

  ! 1. Pick this rank's GPU, give it to OpenACC, and find a route to every other rank.
  call MPI_Init(ierr)
  call halolink_select_device(MPI_COMM_WORLD, placement)
  call run_kernels_on(placement%device)
  call comm%create(MPI_COMM_WORLD)
  if (comm%size() < 2) then
    call MPI_Finalize(ierr)
    error stop "halolink-array-exchange-acc needs two ranks: start it with mpirun -np 2."
  end if

  ! 2. Send the array. `host_data` hands halolink its address on the GPU.
  array = -1
  wrong = 0
  !$acc data copy(array)
  if (comm%rank() == 0) then
    !$acc parallel loop present(array)
    do i = 1, length
      array(i) = 0.5_real64*i
    end do
    !$acc host_data use_device(array)
    call comm%send(array, dest=1, tag=tag)
    !$acc end host_data
  else if (comm%rank() == 1) then
    !$acc host_data use_device(array)
    call comm%recv(array, source=0, tag=tag)
    !$acc end host_data
  end if
  !$acc end data

  ! 3. Check every value, and ask which way it went.
  if (comm%rank() <= 1) then
    wrong = count([(.not. abs(array(i) - 0.5_real64*i) <= 0, i=1, length)])
    print "(a, i0, 5a, i0, a, f0.1)", "rank ", comm%rank(), " ran ", where_kernels_run(), &
      ", by route ", route_to(1 - comm%rank()), ": array(", shown, ") is ", array(shown)
  end if

  ! 4. Plain MPI works beside halolink as it always did.
  call MPI_Allreduce(MPI_IN_PLACE, wrong, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierr)
  if (comm%rank() == 0 .and. wrong == 0) print "(a)", "Every value arrived."
  if (comm%rank() == 0 .and. wrong /= 0) print "(a, i0, a)", "FAILED: ", wrong, " values are wrong."
  call comm%destroy()
  call MPI_Finalize(ierr)
  if (wrong /= 0) stop 1

contains

  function route_to(peer) result(name)
    integer, intent(in) :: peer
    character(:), allocatable :: name
    integer :: traffic

    traffic = merge(halolink_traffic_send, halolink_traffic_host, offloaded())
    name = halolink_route_name(comm%route(peer, traffic))
  end function
end program array_exchange
