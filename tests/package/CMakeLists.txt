# Checks the package as a user meets it, in a temporary folder outside the checkout.
# Each script here is one kind of test, and common.cmake says what they are given.

if(IS_ABSOLUTE "${CMAKE_INSTALL_LIBDIR}" OR IS_ABSOLUTE "${CMAKE_INSTALL_INCLUDEDIR}"
   OR IS_ABSOLUTE "${CMAKE_INSTALL_BINDIR}")
  return() # Installing would write outside the scratch prefix.
endif()

# The tests take the C compiler and its MPI wrapper from the cache.
enable_language(C)
find_package(MPI QUIET COMPONENTS C)

halolink_mpi_test_environment(environment)
set(launch "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} 2 ${MPIEXEC_PREFLAGS})

# A test that prints "Skipped:" lacks a tool. Each runs alone, because CPack works in the build
# folder, and because a compiler would keep the core from other tests' ranks, which yield it.
function(add_package_test name script)
  list(TRANSFORM ARGN PREPEND -D)
  add_test(NAME package.${name} COMMAND "${CMAKE_COMMAND}" ${ARGN}
    "-Dbuild=${PROJECT_BINARY_DIR}" "-Dconfig=$<CONFIG>" "-Dversion=${PROJECT_VERSION}"
    "-Dlink=${CMAKE_CURRENT_BINARY_DIR}/scratch" "-Dlaunch=${launch}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/${script}.cmake")
  set_tests_properties(package.${name} PROPERTIES
    ENVIRONMENT "${environment}" LABELS package RUN_SERIAL ON TIMEOUT 900
    FIXTURES_REQUIRED installation SKIP_REGULAR_EXPRESSION "-- Skipped:")
endfunction()

add_package_test(install install)
add_package_test(clean-up clean_up)
set_tests_properties(package.install PROPERTIES FIXTURES_REQUIRED "" FIXTURES_SETUP installation)
set_tests_properties(package.clean-up PROPERTIES FIXTURES_REQUIRED "" FIXTURES_CLEANUP installation)

set(languages C CXX)
if(HALOLINK_WITH_FORTRAN AND MPI_Fortran_HAVE_F08_MODULE)
  list(APPEND languages Fortran)
endif()
foreach(language IN LISTS languages)
  string(TOLOWER ${language} name)
  add_package_test(find-package.${name} find_package language=${language})
  add_package_test(pkg-config.${name} pkg_config language=${language})
endforeach()
add_package_test(other-mpi other_mpi)

set(tutorial_options "")
if(HALOLINK_WITH_CUDA)
  set(tutorial_options "cuda_compiler=${CMAKE_CUDA_COMPILER}")
endif()
add_package_test(tutorial ../docs/tutorial ${tutorial_options})

if(TARGET halolink-array-exchange AND PROJECT_IS_TOP_LEVEL)
  add_package_test(cpack.archive cpack generator=TGZ)
  add_package_test(cpack.deb cpack generator=DEB)
endif()

foreach(compiler IN ITEMS g++ clang++ nvcc gcc clang)
  add_package_test(headers.${compiler} headers compiler=${compiler})
endforeach()

# These begin from the source, so one build folder's run of them serves for all.
add_package_test(source.architectures architectures)
add_package_test(source.defaults defaults)
add_package_test(source.subproject subproject with_fortran=${HALOLINK_WITH_FORTRAN})
