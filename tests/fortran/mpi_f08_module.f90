!> Stands in for as much of `mpi_f08` as the tests use, where MPI has none for this compiler.
module mpi_f08
  use halolink_mpi_types, only: MPI_Comm => f08_comm
  use mpi, only: world => MPI_COMM_WORLD, alone => MPI_COMM_SELF, MPI_ANY_SOURCE, MPI_ANY_TAG, &
                 MPI_IN_PLACE, MPI_INTEGER, MPI_PROC_NULL, MPI_SUM
  implicit none
  private :: world, alone, ierr

  type(MPI_Comm), parameter :: MPI_COMM_WORLD = MPI_Comm(world), MPI_COMM_SELF = MPI_Comm(alone)
  integer :: ierr  !< Never read, since an error of MPI's ends the job.

contains

  subroutine MPI_Init()
    call PMPI_Init(ierr)
  end subroutine

  subroutine MPI_Finalize()
    call PMPI_Finalize(ierr)
  end subroutine

  subroutine MPI_Finalized(flag)
    logical, intent(out) :: flag

    call PMPI_Finalized(flag, ierr)
  end subroutine

  subroutine MPI_Comm_rank(comm, rank)
    type(MPI_Comm), intent(in) :: comm
    integer, intent(out) :: rank

    call PMPI_Comm_rank(comm%MPI_VAL, rank, ierr)
  end subroutine

  subroutine MPI_Comm_split(comm, color, key, part)
    type(MPI_Comm), intent(in) :: comm
    integer, intent(in) :: color, key
    type(MPI_Comm), intent(out) :: part

    call PMPI_Comm_split(comm%MPI_VAL, color, key, part%MPI_VAL, ierr)
  end subroutine

  subroutine MPI_Comm_free(comm)
    type(MPI_Comm), intent(inout) :: comm

    call PMPI_Comm_free(comm%MPI_VAL, ierr)
  end subroutine

  subroutine MPI_Barrier(comm)
    type(MPI_Comm), intent(in) :: comm

    call PMPI_Barrier(comm%MPI_VAL, ierr)
  end subroutine

  subroutine MPI_Allreduce(in, out, count, type, op, comm)
    integer, intent(in) :: in, count, type, op
    integer, intent(inout) :: out
    type(MPI_Comm), intent(in) :: comm

    call PMPI_Allreduce(in, out, count, type, op, comm%MPI_VAL, ierr)
  end subroutine
end module mpi_f08
