# Finds what the Fortran binding needs, and sets HALOLINK_WITH_FORTRAN.

halolink_three_way_option(HALOLINK_FORTRAN halolink_fortran_choice
  "Build the Fortran module: AUTO (if a compiler and MPI for it are found), ON or OFF")
set(HALOLINK_WITH_FORTRAN OFF)

# Turns on the project's warnings for the Fortran sources of one of its own targets.
function(halolink_fortran_warnings target)
  set(flags -Wall -Wextra)
  if(HALOLINK_WARNINGS_AS_ERRORS)
    list(APPEND flags -Werror)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:${flags}>")
endfunction()

# halolink_add_fortran_program(name SOURCES file... [LIBRARIES target...] [FLAGS "flag flag"])
#
# A program of the project's own in bin/. FLAGS serve both compiling and linking.
function(halolink_add_fortran_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FLAGS" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE halolink::fortran ${arg_LIBRARIES})
  halolink_fortran_warnings(${name})
  separate_arguments(flags NATIVE_COMMAND "${arg_FLAGS}")
  target_compile_options(${name} PRIVATE ${flags})
  # RUNPATH, unlike RPATH, lets LD_LIBRARY_PATH choose another MPI.
  target_link_options(${name} PRIVATE ${flags} LINKER:--enable-new-dtags)
  set_target_properties(${name} PROPERTIES
    LINKER_LANGUAGE Fortran
    Fortran_MODULE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${name}.modules"
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin"
    BUILD_RPATH_USE_ORIGIN ON)
endfunction()

# Ends this file, and the configuration too if Fortran was asked for.
macro(halolink_go_without_fortran reason)
  if(halolink_fortran_choice STREQUAL "ON")
    message(FATAL_ERROR "HALOLINK_FORTRAN is ON, but ${reason}.")
  endif()
  set(halolink_fortran_summary "no (${reason})")
  return()
endmacro()

if(halolink_fortran_choice STREQUAL "OFF")
  halolink_go_without_fortran("HALOLINK_FORTRAN=OFF")
endif()
if(halolink_fortran_choice STREQUAL "AUTO" AND NOT PROJECT_IS_TOP_LEVEL
   AND NOT CMAKE_Fortran_COMPILER_LOADED)
  halolink_go_without_fortran("the parent project has not enabled Fortran")
endif()

include(CheckLanguage)
check_language(Fortran)
if(NOT CMAKE_Fortran_COMPILER)
  halolink_go_without_fortran("no Fortran compiler was found")
endif()
enable_language(Fortran)
if(CMAKE_Fortran_COMPILER_ID STREQUAL "LLVMFlang" AND NOT CMAKE_Fortran_LINKER_WRAPPER_FLAG)
  # Older versions of CMake do not know how flang passes options to the linker.
  set(CMAKE_Fortran_LINKER_WRAPPER_FLAG "-Wl,")
  set(CMAKE_Fortran_LINKER_WRAPPER_FLAG_SEP ",")
endif()

find_package(MPI 3.1 QUIET COMPONENTS Fortran)
if(NOT MPI_Fortran_FOUND)
  halolink_go_without_fortran("MPI does not work with ${CMAKE_Fortran_COMPILER}")
endif()

include(CheckSourceCompiles)
check_source_compiles(Fortran "
subroutine inspect(argument)
  class(*) :: argument(..)
  print *, rank(argument)
end subroutine
end" HALOLINK_FORTRAN_HAS_ASSUMED_RANK SRC_EXT f90)
if(NOT HALOLINK_FORTRAN_HAS_ASSUMED_RANK)
  halolink_go_without_fortran("${CMAKE_Fortran_COMPILER} lacks Fortran 2018's assumed rank")
endif()

# Each compiler has its own descriptors, so the header must be the Fortran compiler's.
get_filename_component(fortran_bin "${CMAKE_Fortran_COMPILER}" REALPATH)
get_filename_component(fortran_bin "${fortran_bin}" DIRECTORY)
list(TRANSFORM CMAKE_Fortran_IMPLICIT_LINK_DIRECTORIES APPEND /include
     OUTPUT_VARIABLE beside_runtime)
set(header_folders ${CMAKE_Fortran_IMPLICIT_INCLUDE_DIRECTORIES} ${beside_runtime}
                   "${fortran_bin}/../include/flang" "${fortran_bin}/../include")
if(NOT CMAKE_Fortran_COMPILER_ID STREQUAL "GNU")
  # Other compilers link with GCC's runtime too, beside which lies gfortran's header.
  list(FILTER header_folders EXCLUDE REGEX "/lib[^/]*/gcc/")
endif()
find_file(HALOLINK_FORTRAN_BINDING_HEADER ISO_Fortran_binding.h NO_DEFAULT_PATH
          HINTS ${header_folders}
          DOC "The Fortran compiler's ISO_Fortran_binding.h")
mark_as_advanced(HALOLINK_FORTRAN_BINDING_HEADER)
if(NOT HALOLINK_FORTRAN_BINDING_HEADER)
  halolink_go_without_fortran(
    "ISO_Fortran_binding.h was not found. Set HALOLINK_FORTRAN_BINDING_HEADER to its path")
endif()

set(HALOLINK_WITH_FORTRAN ON)
set(halolink_fortran_summary "${CMAKE_Fortran_COMPILER_ID} ${CMAKE_Fortran_COMPILER_VERSION}")

# Leaves in `result` the first of the flags that link a program with an OpenACC kernel, or "".
function(halolink_first_working_openacc_flags result)
  set(${result} "" PARENT_SCOPE)
  foreach(flags IN LISTS ARGN)
    set(CMAKE_REQUIRED_FLAGS "${flags}")
    set(CMAKE_REQUIRED_QUIET ON)
    check_source_compiles(Fortran "
use openacc
real :: x
!$acc parallel copyout(x)
x = 1
!$acc end parallel
print *, x, acc_get_device_type()
end" halolink_openacc_works SRC_EXT f90)
    set(works "${halolink_openacc_works}")
    unset(halolink_openacc_works CACHE)
    if(works)
      set(${result} "${flags}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

if((HALOLINK_BUILD_APPS OR HALOLINK_BUILD_TESTS) AND NOT DEFINED HALOLINK_OPENACC_FLAGS)
  set(candidates "")
  if(CMAKE_Fortran_COMPILER_ID STREQUAL "GNU")
    # GCC would have `ptxas` verify its PTX for a GPU so old that recent toolkits refuse it.
    set(offload "-foffload=nvptx-none -foffload-options=nvptx-none=-Wa,--no-verify")
    set(candidates "-fopenacc ${offload} -fcf-protection=none" "-fopenacc -foffload=disable")
  elseif(CMAKE_Fortran_COMPILER_ID MATCHES "^(NVHPC|PGI)$")
    set(candidates -acc)
  endif()
  halolink_first_working_openacc_flags(openacc_flags ${candidates})
  set(HALOLINK_OPENACC_FLAGS "${openacc_flags}" CACHE STRING
      "Flags that compile and link the OpenACC samples and test. Empty leaves them out")
endif()
if(HALOLINK_OPENACC_FLAGS)
  string(APPEND halolink_fortran_summary ", OpenACC with ${HALOLINK_OPENACC_FLAGS}")
elseif(HALOLINK_BUILD_APPS)
  string(APPEND halolink_fortran_summary ", without OpenACC samples (no HALOLINK_OPENACC_FLAGS)")
endif()
