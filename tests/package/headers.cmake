# Compiles each installed header alone with `compiler`, warnings being errors: all as C++17, or those
# of the C interface as strict C99.

include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")
if(compiler STREQUAL "nvcc" AND build_CUDAToolkit_NVCC_EXECUTABLE)
  set(program "${build_CUDAToolkit_NVCC_EXECUTABLE}")
endif()
need_program(program ${compiler})

set(include_dir "${prefix}/${build_CMAKE_INSTALL_INCLUDEDIR}")
file(GLOB_RECURSE headers RELATIVE "${include_dir}" "${include_dir}/*.h" "${include_dir}/*.hpp")
set(strict -Wall -Wextra -Wshadow -Wconversion -Werror -pedantic-errors -fsyntax-only)
if(compiler STREQUAL "nvcc")
  # Up to the host compiler's input: the part that is nvcc's own.
  set(flags -std=c++17 -Werror=all-warnings -Wno-deprecated-gpu-targets --cuda)
  set(extension cu)
elseif(compiler MATCHES "\\+\\+$")
  set(flags -std=c++17 ${strict} -Wno-sign-conversion)
  set(extension cpp)
else()
  set(flags -std=c99 ${strict} -Wstrict-prototypes)
  set(extension c)
  list(FILTER headers INCLUDE REGEX "\\.h$")
endif()
if(NOT "halolink.h" IN_LIST headers)
  message(FATAL_ERROR "halolink.h is not installed in ${include_dir}.")
endif()

load_cache("${build}" READ_WITH_PREFIX build_ MPI_CXX_HEADER_DIR MPI_CXX_COMPILER_INCLUDE_DIRS)
foreach(folder IN LISTS build_MPI_CXX_HEADER_DIR build_MPI_CXX_COMPILER_INCLUDE_DIRS)
  if(folder AND NOT folder STREQUAL "/usr/include")
    list(APPEND flags -isystem "${folder}")
  endif()
endforeach()

make_work_folder(headers-${compiler})
foreach(header IN LISTS headers)
  string(MAKE_C_IDENTIFIER "${header}" name)
  # Twice, to try its guard. C allows no empty file.
  file(WRITE "${work}/${name}.${extension}" "#include <${header}>\n#include <${header}>\nint filler;\n")
  file(APPEND "${work}/list" "${name}.${extension}\n")
endforeach()
run("${CMAKE_COMMAND}" -E chdir "${work}"
    xargs -a list -n 1 -P ${cores} "${program}" ${flags} "-I${include_dir}")

if(extension STREQUAL "cpp")
  execute_process(COMMAND "${program}" ${flags} -std=c++14 "-I${include_dir}"
                          "${work}/halolink_halolink_hpp.cpp" ERROR_VARIABLE output)
  string(REGEX MATCHALL ": error:" errors "${output}")
  expect_output("C\\+\\+17")
  if(NOT errors STREQUAL ": error:")
    message(FATAL_ERROR "C++14 should get one error, but got:\n${output}")
  endif()
endif()
