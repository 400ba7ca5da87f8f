# The Fortran samples.

if(NOT HALOLINK_WITH_FORTRAN OR NOT HALOLINK_OPENACC_FLAGS OR NOT MPI_Fortran_HAVE_F90_MODULE)
  return()
endif()

halolink_add_fortran_program(halolink-array-exchange-acc FLAGS "${HALOLINK_OPENACC_FLAGS}"
                             SOURCES acc_support.f90 array_exchange.f90)
halolink_add_fortran_program(halolink-stencil-acc FLAGS "${HALOLINK_OPENACC_FLAGS}"
                             SOURCES acc_support.f90 stencil.f90)

set(samples halolink-array-exchange-acc halolink-stencil-acc)
file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_property(TARGET ${samples} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
install(TARGETS ${samples})

if(NOT HALOLINK_BUILD_TESTS)
  return()
endif()

# Each checks its own data, so its exit status is the test.
include(HalolinkMpiTest)
halolink_add_mpi_test(NAME app.array-exchange-acc RANKS 2 LABELS apps fortran
                      COMMAND halolink-array-exchange-acc)
foreach(ranks IN ITEMS 1 4)
  halolink_add_mpi_test(NAME app.stencil-acc.${ranks} RANKS ${ranks} LABELS apps fortran
                        COMMAND halolink-stencil-acc)
endforeach()
