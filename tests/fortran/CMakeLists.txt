# Each program checks its own results, so its exit status is the test.

if(NOT HALOLINK_WITH_FORTRAN)
  return()
endif()
include(HalolinkMpiTest)

add_library(halolink-fortran-checks STATIC checks.f90)
if(NOT MPI_Fortran_HAVE_F90_MODULE)
  target_sources(halolink-fortran-checks PRIVATE mpi_module.f90)
endif()
if(NOT MPI_Fortran_HAVE_F08_MODULE)
  target_sources(halolink-fortran-checks PRIVATE mpi_f08_module.f90)
endif()
target_link_libraries(halolink-fortran-checks PUBLIC halolink::fortran)
target_include_directories(halolink-fortran-checks PUBLIC "${CMAKE_CURRENT_BINARY_DIR}/checks")
set_target_properties(halolink-fortran-checks PROPERTIES
  Fortran_MODULE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/checks")
halolink_fortran_warnings(halolink-fortran-checks)

# add_fortran_test(name RANKS count... [SOURCES file...] [FLAGS "flag flag"])
function(add_fortran_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FLAGS" "RANKS;SOURCES")
  set(program halolink-fortran-${name}-test)
  halolink_add_fortran_program(${program} SOURCES ${name}_test.f90 ${arg_SOURCES}
                               LIBRARIES halolink-fortran-checks FLAGS "${arg_FLAGS}")
  # The values are whole numbers, which must arrive bit for bit.
  target_compile_options(${program} PRIVATE $<$<Fortran_COMPILER_ID:GNU>:-Wno-compare-reals>)
  foreach(ranks IN LISTS arg_RANKS)
    halolink_add_mpi_test(NAME fortran.${name}.np${ranks} RANKS ${ranks} LABELS fortran TIMEOUT 120
                          COMMAND ${program})
  endforeach()
endfunction()

add_test(NAME fortran.constants
         COMMAND "${CMAKE_COMMAND}" "-DHEADER=${PROJECT_SOURCE_DIR}/include/halolink.h"
                 "-DMODULE=${PROJECT_SOURCE_DIR}/src/bindings/fortran/constants.f90"
                 -P "${CMAKE_CURRENT_SOURCE_DIR}/compare_constants.cmake")
set_tests_properties(fortran.constants PROPERTIES LABELS fortran)

add_fortran_test(arrays RANKS 2)
add_fortran_test(grids RANKS 1 3)
add_fortran_test(maps RANKS 3)
add_fortran_test(messages RANKS 2)
add_fortran_test(setup RANKS 2)
add_fortran_test(walls_and_boxes RANKS 1 3)

if(HALOLINK_OPENACC_FLAGS)
  add_fortran_test(openacc RANKS 2 FLAGS "${HALOLINK_OPENACC_FLAGS}"
                   SOURCES "${PROJECT_SOURCE_DIR}/apps/fortran/acc_support.f90")
endif()

find_package(OpenMP QUIET COMPONENTS Fortran)
if(OpenMP_Fortran_FOUND)
  set(openmp_flags "${OpenMP_Fortran_FLAGS}")
  if(CMAKE_Fortran_COMPILER_ID STREQUAL "GNU")
    # It is offloaded if OpenACC is, and by the same flags.
    string(REPLACE "-fopenacc" "" offload_flags "${HALOLINK_OPENACC_FLAGS}")
    string(APPEND openmp_flags " ${offload_flags}")
  endif()
  add_fortran_test(openmp RANKS 2 FLAGS "${openmp_flags}")
endif()

# A mistake without `ierr` on rank 1 alone must end the job, while rank 0 waits for it.
add_fortran_test(stop)
function(add_stop_test mistake expected_text)
  halolink_add_mpi_test(NAME fortran.stop.${mistake} RANKS 2 LABELS fortran TIMEOUT 60
    WRAPPER sh "${CMAKE_CURRENT_SOURCE_DIR}/../support/expect_failure.sh" "${expected_text}"
    COMMAND halolink-fortran-stop-test ${mistake})
endfunction()
add_stop_test(section "halolink [rank 1]: send: `data` is not contiguous.")
add_stop_test(peer "halolink [rank 1]: send: there is no rank 7.")
add_stop_test(in-print "halolink [rank 1]: there is no axis 0.")
add_stop_test(check "[rank 1] FAILED: a check that fails on one rank")
