# The choices that a user makes at configure time.

# Declares a cache variable that takes AUTO, ON or OFF in any usual spelling, and leaves the clean
# spelling in `result`.
function(halolink_three_way_option name result description)
  # A parent project may give a name without our prefix a default of its own, later on.
  if(PROJECT_IS_TOP_LEVEL OR name MATCHES "^HALOLINK_")
    set(${name} AUTO CACHE STRING "${description}")
  elseif(NOT DEFINED ${name})
    set(${name} AUTO)
  endif()
  string(STRIP "${${name}}" value)
  string(TOUPPER "${value}" value)
  if(value MATCHES "^(ON|1|TRUE|YES)$")
    set(value ON)
  elseif(value MATCHES "^(OFF|0|FALSE|NO)$")
    set(value OFF)
  elseif(NOT value STREQUAL "AUTO")
    message(FATAL_ERROR "${name} is '${${name}}'. Use AUTO, ON or OFF.")
  endif()
  set(${result} ${value} PARENT_SCOPE)
endfunction()

halolink_three_way_option(CUDA_AWARE_MPI halolink_cuda_aware_mpi
  "Give device pointers to MPI: AUTO (ask it at run time), ON or OFF")
halolink_three_way_option(HALOLINK_CUDA halolink_cuda
  "Build with CUDA: AUTO (if a toolkit is found), ON or OFF")

option(HALOLINK_BUILD_APPS "Build the sample apps and tools" ${PROJECT_IS_TOP_LEVEL})
option(HALOLINK_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(HALOLINK_PYTHON "Build the Python package in the build folder, as pip does" OFF)
option(HALOLINK_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
option(HALOLINK_UNITY_BUILD "Compile the sources of each folder as one file, which is faster" ON)
option(HALOLINK_LOCAL_GPUS "Compile only for this machine's GPUs, if it has any" OFF)
include(CMakeDependentOption)
cmake_dependent_option(HALOLINK_INSTALL "Add halolink's install rules" ${PROJECT_IS_TOP_LEVEL}
                       "NOT HALOLINK_BUILD_APPS;NOT HALOLINK_BUILD_TESTS" ON)

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_SHARED_LIBS "Build a shared library" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)
