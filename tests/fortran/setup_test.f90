!> Starting up: the environment, placement, communicators and options, on two ranks.
program setup_test
  use mpi_f08
  use halolink
  use checks
  implicit none

  type(halolink_environment) :: environment
  type(halolink_placement) :: early, placement
  type(halolink_communicator) :: comm
  character(:), allocatable :: at_start, before_mpi
  logical :: finalized
  integer :: rank, ierr, early_ierr

  at_start = halolink_last_error()
  call comm%create(MPI_COMM_WORLD, ierr=early_ierr)
  before_mpi = halolink_last_error()
  call halolink_select_device_early(early)
  call environment%create(halolink_options(early_device=halolink_off))
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call check(at_start == "", "no error at first")
  call check(early_ierr == halolink_error .and. index(before_mpi, "MPI_Init") > 0, before_mpi)

  call placements_describe_this_rank()
  call communicators_come_from_either_module()
  call options_reach_the_library()

  call finish_checks()
  call environment%destroy()
  call MPI_Finalized(finalized)
  if (.not. finalized) error stop "FAILED: the environment did not finalize MPI."

contains

  subroutine placements_describe_this_rank()
    type(halolink_placement) :: again

    placement = environment%placement()
    call check(placement%local_rank == rank .and. placement%local_size == 2, "local rank and size")
    call check(len(placement%host) > 0 .and. len(placement%reason) > 0, "host and reason")
    call check(size(placement%cpus) > 0 .and. all(placement%cpus >= 0), "CPUs")
    call check(all([len(placement%device_name), len(placement%uuid), len(placement%pci), &
                    placement%ranks_on_device] > 0 .eqv. placement%device >= 0), "the GPU, if any")
    call check(early%local_rank == rank .and. early%host == placement%host, "before MPI_Init")

    call halolink_select_device(MPI_COMM_SELF, again)
    call check(again%local_size == 1, "select_device with mpi_f08")
    call halolink_select_device(MPI_COMM_WORLD%MPI_VAL, again)
    call check(again%local_size == 2 .and. again%device == placement%device, "and with an integer")
    call halolink_select_device(MPI_COMM_WORLD, options=halolink_options(devices=[0, -5]), &
                                ierr=ierr)
    call check_error(ierr, halolink_error, "-5")
  end subroutine

  subroutine communicators_come_from_either_module()
    type(MPI_Comm) :: reversed

    call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, reversed)
    call comm%create(reversed)
    call check(all([comm%rank(), comm%size()] == [1 - rank, 2]), "an mpi_f08 communicator")
    call check(comm%device() == placement%device, "the GPU that was picked")
    call comm%destroy()
    call MPI_Comm_free(reversed)
    call comm%create(MPI_COMM_SELF%MPI_VAL)
    call check(all([comm%rank(), comm%size()] == [0, 1]), "an integer communicator")
    call comm%destroy()
    call comm%destroy()
    call check(comm%size(ierr) == 0, "a destroyed communicator")
    call check_error(ierr, halolink_error_argument, "never created")
  end subroutine

  subroutine options_reach_the_library()
    character(:), allocatable :: text
    integer :: i

    call comm%create(MPI_COMM_WORLD, halolink_options(cuda_aware_mpi=halolink_off, &
                                                      memory=halolink_memory_host))
    call check(comm%route(1 - rank, halolink_traffic_host) == halolink_route_shared, "by default")
    call check(comm%device() == -1, "host memory only")
    call check(.not. comm%cuda_aware(text), "CUDA-awareness")
    call check(len(text) > 0, "has a reason")
    call comm%destroy()

    call comm%create(MPI_COMM_WORLD, halolink_options(routes=[halolink_route_staged]))
    call check(comm%route(1 - rank, halolink_traffic_host) == halolink_route_staged, "routes")
    call comm%destroy()

    ! The last member, which is in its place only if all the others are.
    call comm%create(MPI_COMM_WORLD, halolink_options(pretend_nodes=2))
    call check(comm%route(1 - rank, halolink_traffic_host, text) == halolink_route_staged, "nodes")
    call check(index(text, "shared: ") > 0, "the routes passed over: "//text)
    call comm%destroy()

    call comm%create(MPI_COMM_WORLD, halolink_options(timeout=-2.5), ierr)
    call check_error(ierr, halolink_error, "-2.5")

    text = ""
    do i = halolink_route_ipc, halolink_route_nccl
      text = text//halolink_route_name(i)//" "
    end do
    call check(text == "ipc gpudirect shared staged self nccl", "route names")
  end subroutine
end program setup_test
