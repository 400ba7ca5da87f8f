# Finds what the library needs, and sets HALOLINK_WITH_CUDA.

# MPI_CXX_SKIP_MPICXX would reach a parent project through the cache.
add_compile_definitions("$<$<COMPILE_LANGUAGE:CXX,CUDA>:MPICH_SKIP_MPICXX;OMPI_SKIP_MPICXX;_MPICC_H>")
find_package(MPI 3.1 REQUIRED COMPONENTS CXX)
# Otherwise binaries would need the C++ bindings' library, which newer MPIs of the same ABI lack.
add_link_options(LINKER:--as-needed)
find_package(Threads REQUIRED)
find_package(Hwloc 2.0 REQUIRED)

set(HALOLINK_WITH_CUDA OFF)
if(halolink_cuda STREQUAL "OFF")
  set(halolink_cuda_summary "no (HALOLINK_CUDA=OFF)")
  return()
endif()

# FindCUDAToolkit would prefer the nvcc on the PATH to one that the user has named.
set(named_compiler ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX})
if(NOT CUDAToolkit_ROOT AND NOT DEFINED ENV{CUDAToolkit_ROOT}
   AND named_compiler MATCHES "^([^;]*)/bin/nvcc($|[ ;])")
  set(CUDAToolkit_ROOT "${CMAKE_MATCH_1}")
endif()
find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  if(halolink_cuda STREQUAL "ON")
    message(FATAL_ERROR "HALOLINK_CUDA is ON, but no CUDA Toolkit 12 or later was found. "
                        "Put nvcc on the PATH, or set CUDAToolkit_ROOT.")
  endif()
  set(halolink_cuda_summary "no (no CUDA Toolkit 12 or later found)")
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}")
endif()

# These are plain variables, so a parent project keeps its own.
include(HalolinkGpuArchitectures)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES "$ENV{CUDAARCHS}")
endif()
halolink_usable_architectures(usable ${CMAKE_CUDA_ARCHITECTURES})
if(PROJECT_IS_TOP_LEVEL AND NOT usable STREQUAL CMAKE_CUDA_ARCHITECTURES)
  message(FATAL_ERROR "CMAKE_CUDA_ARCHITECTURES is '${CMAKE_CUDA_ARCHITECTURES}', but halolink "
                      "needs Volta. Name only 70 and later, or leave it unset.")
endif()
set(CMAKE_CUDA_ARCHITECTURES "${usable}")
set(covering "")
if(usable STREQUAL "")
  execute_process(COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" --list-gpu-code
                  OUTPUT_VARIABLE gpu_codes COMMAND_ERROR_IS_FATAL ANY)
  if(HALOLINK_LOCAL_GPUS)
    halolink_local_architectures(CMAKE_CUDA_ARCHITECTURES "${gpu_codes}")
  endif()
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    halolink_covering_architectures(covering "${gpu_codes}")
    list(GET covering 0 CMAKE_CUDA_ARCHITECTURES) # Enough for CMake's trials of the compiler.
  endif()
endif()

enable_language(CUDA)
string(REGEX MATCH "^[0-9]+" compiler_major "${CMAKE_CUDA_COMPILER_VERSION}")
if(CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA" AND NOT compiler_major EQUAL CUDAToolkit_VERSION_MAJOR)
  # Such a mix links, but the same function may take other arguments.
  message(FATAL_ERROR "${CMAKE_CUDA_COMPILER} belongs to CUDA ${CMAKE_CUDA_COMPILER_VERSION}, but "
                      "the toolkit that was found is ${CUDAToolkit_VERSION}. Set CUDAToolkit_ROOT to "
                      "the compiler's toolkit, in an empty build folder.")
endif()
set(HALOLINK_WITH_CUDA ON)
if(covering)
  set(CMAKE_CUDA_ARCHITECTURES ${covering})
endif()
string(REPLACE ";" " " architectures "${CMAKE_CUDA_ARCHITECTURES}")
set(halolink_cuda_summary "${CUDAToolkit_VERSION}, for ${architectures}")

if(covering AND CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA")
  halolink_shared_ptx_flags(gencode ${covering})
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:${gencode}>")
  set(CMAKE_CUDA_ARCHITECTURES OFF)
endif()
# With no `--compress-mode`, which would ask for a newer driver than the toolkit itself does.
add_compile_options($<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xfatbin=-compress-all>)
