# Prints the variables under which the project's tests run MPI, one on each line.

cmake_minimum_required(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/../../cmake/HalolinkMpiTest.cmake")
halolink_mpi_test_environment(environment)
list(JOIN environment "\n" lines)
execute_process(COMMAND "${CMAKE_COMMAND}" -E echo "${lines}")
