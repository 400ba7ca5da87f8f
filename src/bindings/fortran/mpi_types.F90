!> MPI's derived types. Some MPIs have no `mpi_f08` for some compilers, as Cray MPICH for nvfortran.
!> A type of the same shape then stands in, which users cannot name.
module halolink_mpi_types
#ifdef HALOLINK_WITH_MPI_F08
  use mpi_f08, only: f08_comm => MPI_Comm
  implicit none
#else
  implicit none

  type :: f08_comm
    integer :: MPI_VAL
  end type
#endif
end module halolink_mpi_types
