# The manual: its code compiles, its links resolve, and the messages that it quotes are real.

function(add_manual_test name)
  add_test(NAME docs.${name}
           COMMAND sh "${PROJECT_SOURCE_DIR}/tests/apps/bench/python_with.sh" dataclasses
                   "${CMAKE_CURRENT_SOURCE_DIR}/check_manual.py" ${ARGN})
  set_tests_properties(docs.${name} PROPERTIES LABELS docs SKIP_RETURN_CODE 77 TIMEOUT 300)
endfunction()

# The remaining arguments are the compiler's command line, less the source.
function(add_code_test name language cuda)
  list(JOIN ARGN "$<SEMICOLON>" command)
  add_manual_test(${name} ${language} --cuda=${cuda} "--compiler=${command}")
endfunction()

add_manual_test(links links)
add_manual_test(quotations quotations)

set(includes "${PROJECT_SOURCE_DIR}/include" ${MPI_CXX_INCLUDE_DIRS})
if(HALOLINK_WITH_CUDA)
  list(APPEND includes ${CUDAToolkit_INCLUDE_DIRS})
endif()
list(TRANSFORM includes PREPEND -I)
set(cxx_flags -std=c++17 ${includes} -DMPICH_SKIP_MPICXX -DOMPI_SKIP_MPICXX)
set(syntax_only "${CMAKE_CXX_COMPILER}" -fsyntax-only -pedantic-errors)

add_code_test(cpp cpp no ${syntax_only} -Werror=unused-result ${cxx_flags})

set(c_has_cuda no)
if(HALOLINK_WITH_CUDA)
  set(c_has_cuda yes)
  set(nvcc "${CMAKE_CUDA_COMPILER}")
  if(CMAKE_CUDA_HOST_COMPILER)
    list(APPEND nvcc -ccbin "${CMAKE_CUDA_HOST_COMPILER}")
  endif()
  # --cuda stops after the front end.
  add_code_test(cuda cpp only ${nvcc} --cuda -x cu -w ${cxx_flags})
endif()
add_code_test(c c ${c_has_cuda} ${syntax_only} -x c -std=c99 ${includes})

if(HALOLINK_WITH_FORTRAN AND MPI_Fortran_HAVE_F08_MODULE)
  set(modules "$<TARGET_PROPERTY:halolink_fortran,Fortran_MODULE_DIRECTORY>"
              ${MPI_Fortran_INCLUDE_DIRS} ${MPI_Fortran_MODULE_DIR})
  list(TRANSFORM modules PREPEND -I)
  set(fortran_flags -c)
  if(CMAKE_Fortran_COMPILER_ID STREQUAL "GNU")
    set(fortran_flags -fsyntax-only -fopenacc -fopenmp)
  endif()
  add_code_test(fortran fortran yes "${CMAKE_Fortran_COMPILER}" ${fortran_flags} ${modules})
endif()
