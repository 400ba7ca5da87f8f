!> Picks each rank's GPU.
module halolink_placements
  use, intrinsic :: iso_c_binding
  use halolink_errors
  use halolink_handles
  use halolink_mpi_types
  use halolink_settings
  use halolink_text
  implicit none
  private
  public :: halolink_placement, halolink_environment
  public :: halolink_select_device, halolink_select_device_early

  !> Where a rank runs, which GPU it was given, and why.
  type :: halolink_placement
    character(:), allocatable :: host, device_name, uuid, pci, network_device, reason
    integer, allocatable :: cpus(:)  !< The system's numbers of the CPUs that the rank may run on.
    integer :: local_rank = 0, local_size = 0
    integer :: device = -1     !< The CUDA ordinal, or -1 without a GPU.
    integer :: numa_node = -1  !< The GPU's, or -1 if the system does not say.
    integer :: ranks_on_device = 0
  end type

  !> Starts MPI and picks this rank's GPU, for a program that does neither itself.
  type, extends(halolink_handle) :: halolink_environment
  contains
    procedure :: create => environment_create
    procedure :: placement => environment_placement
    procedure :: destroy => environment_destroy
  end type

  !> Picks this rank's GPU and makes it current. Collective. Call it before OpenACC or OpenMP first
  !> uses a GPU, and then give them `placement%device`.
  interface halolink_select_device
    module procedure select_for_integer, select_for_f08
  end interface

  type, bind(c) :: c_placement
    type(c_ptr) :: host, device_name, uuid, pci, network_device, reason, cpus
    integer(c_size_t) :: cpu_count
    integer(c_int) :: local_rank, local_size, device, numa_node, ranks_on_device
  end type

  interface
    integer(c_int) function c_select(comm, options, placement) &
      bind(c, name="halolink_fortran_select_device")
      import
      integer(c_int), value :: comm
      type(c_options), intent(in) :: options
      type(c_ptr), intent(inout) :: placement
    end function
    integer(c_int) function c_select_early(options, placement) &
      bind(c, name="halolink_select_device_early")
      import
      type(c_options), intent(in) :: options
      type(c_ptr), intent(inout) :: placement
    end function
    integer(c_int) function c_create(argc, argv, options, environment) &
      bind(c, name="halolink_environment_create")
      import
      type(c_ptr), value :: argc, argv
      type(c_options), intent(in) :: options
      type(c_ptr), intent(out) :: environment
    end function
  end interface
  procedure(c_destructor), bind(c, name="halolink_environment_destroy") :: c_destroy
  procedure(c_pointer_query), bind(c, name="halolink_environment_placement") :: c_placement_of

contains

  subroutine select_for_integer(mpi_comm, placement, options, ierr)
    integer, intent(in) :: mpi_comm
    type(halolink_placement), intent(out), optional :: placement
    type(halolink_options), intent(in), target, optional :: options
    integer, intent(out), optional :: ierr
    type(c_ptr) :: found

    found = c_null_ptr
    call conclude(c_select(mpi_comm, options_for_c(options), found), ierr)
    if (present(placement)) call copy_placement(found, placement)
  end subroutine

  subroutine select_for_f08(mpi_comm, placement, options, ierr)
    type(f08_comm), intent(in) :: mpi_comm
    type(halolink_placement), intent(out), optional :: placement
    type(halolink_options), intent(in), target, optional :: options
    integer, intent(out), optional :: ierr

    call select_for_integer(mpi_comm%MPI_VAL, placement, options, ierr)
  end subroutine

  !> `halolink_select_device` before `MPI_Init`, from the launcher's variables. Local.
  subroutine halolink_select_device_early(placement, options, ierr)
    type(halolink_placement), intent(out), optional :: placement
    type(halolink_options), intent(in), target, optional :: options
    integer, intent(out), optional :: ierr
    type(c_ptr) :: found

    found = c_null_ptr
    call conclude(c_select_early(options_for_c(options), found), ierr)
    if (present(placement)) call copy_placement(found, placement)
  end subroutine

  !> Starts MPI, unless it runs, and picks this rank's GPU. Collective over `MPI_COMM_WORLD`.
  subroutine environment_create(self, options, ierr)
    class(halolink_environment), intent(out) :: self
    type(halolink_options), intent(in), target, optional :: options
    integer, intent(out), optional :: ierr
    type(c_ptr) :: handle

    call conclude(c_create(c_null_ptr, c_null_ptr, options_for_c(options), handle), ierr)
    call set_handle(self, handle)
  end subroutine

  !> Where this rank runs, and which GPU it was given.
  type(halolink_placement) function environment_placement(self, ierr) result(placement)
    class(halolink_environment), intent(in) :: self
    integer, intent(out), optional :: ierr
    type(c_ptr) :: found

    found = c_null_ptr
    call conclude(c_placement_of(handle_of(self), found), ierr)
    call copy_placement(found, placement)
  end function

  !> Finalizes MPI if this object started it.
  subroutine environment_destroy(self)
    class(halolink_environment), intent(inout) :: self

    call destroy_handle(self, c_destroy)
  end subroutine

  subroutine copy_placement(address, placement)
    type(c_ptr), intent(in) :: address
    type(halolink_placement), intent(out) :: placement
    type(c_placement), pointer :: found
    integer(c_int), pointer :: cpus(:)

    if (.not. c_associated(address)) return
    call c_f_pointer(address, found)
    placement%host = text_at(found%host)
    placement%device_name = text_at(found%device_name)
    placement%uuid = text_at(found%uuid)
    placement%pci = text_at(found%pci)
    placement%network_device = text_at(found%network_device)
    placement%reason = text_at(found%reason)
    allocate (placement%cpus(found%cpu_count))
    if (found%cpu_count > 0) then
      call c_f_pointer(found%cpus, cpus, [found%cpu_count])
      placement%cpus(:) = cpus
    end if
    placement%local_rank = found%local_rank
    placement%local_size = found%local_size
    placement%device = found%device
    placement%numa_node = found%numa_node
    placement%ranks_on_device = found%ranks_on_device
  end subroutine
end module halolink_placements
