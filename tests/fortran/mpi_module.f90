!> Stands in for MPI's module `mpi`, for a compiler that can read only `mpif.h`.
module mpi
  implicit none
  include "mpif.h"
end module mpi
