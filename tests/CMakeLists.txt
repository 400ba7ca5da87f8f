# One executable holds every test. ctest runs it for each backend and rank count, and the tests loop
# over routes themselves. support/main.cpp explains the tags.

include(HalolinkMpiTest)
add_subdirectory(docs)
add_subdirectory(model)
add_subdirectory(package)
add_subdirectory(simulated)

find_package(Catch2 QUIET)
if(NOT Catch2_FOUND OR Catch2_VERSION VERSION_LESS 2.13)
  set_property(GLOBAL PROPERTY halolink_tests_summary "no (no Catch2 2.13 or later found)")
  return()
endif()
set_property(GLOBAL PROPERTY halolink_tests_summary "yes (Catch2 ${Catch2_VERSION})")

set(HALOLINK_TEST_FOLDERS "*" CACHE STRING "The folders of tests/ that go into halolink-tests")
list(TRANSFORM HALOLINK_TEST_FOLDERS APPEND /*_test.cpp OUTPUT_VARIABLE test_patterns)
file(GLOB test_sources CONFIGURE_DEPENDS ${test_patterns})
if(NOT HALOLINK_WITH_CUDA)
  list(FILTER test_sources EXCLUDE REGEX "/cuda/[^/]*$")
endif()

# What the tests share, less the parts that use Catch2.
add_library(halolink-test-support OBJECT
  faults/sweep_heap.cpp
  graphs/kernels.cpp
  stress/design.cpp
  stress/message_writer.cpp
  stress/model.cpp
  stress/performer.cpp
  stress/script_writer.cpp
  support/block.cpp
  support/field.cpp
  support/grid_oracle.cpp
  support/host_backend.cpp
  support/job.cpp
  support/keep_plugins.cpp
  support/main.cpp
  support/mpi_spy.cpp
  support/pattern.cpp
  support/random_grid.cpp
  support/rank_output.cpp
  support/simulated_backend.cpp
  support/simulated_graphs.cpp
  support/watchdog.cpp
  support/wiring.cpp
  transport/toy_transport.cpp)
target_link_libraries(halolink-test-support PUBLIC halolink-simulated)
halolink_warnings(halolink-test-support)
halolink_unity_build(halolink-test-support)

add_executable(halolink-tests ${test_sources} faults/sweep.cpp support/routes.cpp support/runner.cpp)
set_target_properties(halolink-tests PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
target_link_libraries(halolink-tests PRIVATE halolink-test-support Catch2::Catch2)
halolink_warnings(halolink-tests)
# Catch2 itself is compiled in runner.cpp. The others use a name that a neighbour uses too.
halolink_unity_build(halolink-tests APART
  support/runner.cpp
  faults/mistakes_test.cpp faults/resources_test.cpp
  graphs/order_test.cpp
  halo/index_map_test.cpp halo/large_grid_test.cpp halo/porting_test.cpp halo/random_grid_test.cpp
  p2p/request_test.cpp p2p/stream_order_test.cpp p2p/transfer_test.cpp
  plan/exchange_test.cpp
  ports/staggered_hydro_test.cpp ports/weather_test.cpp)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  # It takes the cached communicators for references to the temporaries that name them.
  target_compile_options(halolink-test-support PUBLIC
    $<$<COMPILE_LANGUAGE:CXX>:-Wno-dangling-reference>)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  # Its runtime defines an `operator new`, which then takes the place of that in sweep_heap.cpp.
  target_link_options(halolink-tests PRIVATE LINKER:--allow-multiple-definition)
endif()

if(HALOLINK_WITH_CUDA)
  target_sources(halolink-tests PRIVATE
    cuda/graphs.cu cuda/kernels.cu cuda/loop.cu support/cuda_backend.cu)
  target_compile_definitions(halolink-test-support PUBLIC TESTS_WITH_CUDA)
endif()

# Assertions are slow to optimise and quick to run. The loops over data are the other way round.
target_compile_options(halolink-tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
target_compile_options(halolink-test-support PRIVATE -O2)
target_precompile_headers(halolink-tests PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/support/catch.hpp>")
set_source_files_properties(support/runner.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

# The suite's own watchdog ends a test that is stuck. The timeout allows for runs that share cores.
function(add_suite_run name ranks backend)
  halolink_add_mpi_test(NAME ${name} RANKS ${ranks} LABELS ${backend} TIMEOUT 600
                        COMMAND halolink-tests --backend ${backend} ${ARGN})
endfunction()

set(usual "~[local]~[huge]")
add_suite_run(local 1 simulated "[local]")
foreach(backend IN ITEMS host simulated cuda)
  foreach(ranks IN ITEMS 1 2 3 4 8)
    add_suite_run(${backend}.np${ranks} ${ranks} ${backend} ${usual})
    # `ctest -j` starts these long runs first, so that short tests fill the places beside them.
    set_tests_properties(${backend}.np${ranks} PROPERTIES COST ${ranks})
  endforeach()
  add_suite_run(${backend}.np2.huge 2 ${backend} "[huge]")
  set_tests_properties(${backend}.np2.huge PROPERTIES RUN_SERIAL ON)
endforeach()
add_suite_run(host.np27.scaling 27 host "[scaling]")
add_suite_run(simulated.np7.uneven 7 simulated "[uneven]")
# Ranks on several GPUs, of which two share one.
foreach(access IN ITEMS native no-atomics absent)
  add_suite_run(simulated.np3.gpus.${access} 3 simulated ${usual} --gpus 2 --peer-access ${access})
endforeach()
# No helper thread and one hardware queue: the setting in which a misplaced wait is a deadlock.
add_suite_run(simulated.np3.one-queue 3 simulated ${usual} --one-queue --plain-mpi-init)
# Without that thread, only MPI itself moves a message while its rank is outside halolink.
add_suite_run(host.np4.liveness 4 host "[liveness],[stress]" --plain-mpi-init)
foreach(backend IN ITEMS simulated cuda)
  add_suite_run(${backend}.np2.liveness 2 ${backend} "[liveness],[stress]" --plain-mpi-init)
  add_suite_run(${backend}.np2.census 2 ${backend} "[census]")
endforeach()
# On a rank's only core, the helper calls MPI just while a request is pending.
halolink_add_mpi_test(NAME simulated.np2.one-core RANKS 2 LABELS simulated TIMEOUT 600
                      COMMAND halolink-tests "[liveness],[stress],[proxy],*busy*,synchronize*"
                              --one-core)
# A transport that only the tests know takes the place of the library's own.
foreach(backend IN ITEMS simulated cuda)
  add_suite_run(${backend}.np3.toy 3 ${backend} ${usual} --toy-transport)
endforeach()
add_suite_run(cuda.np2.one-queue 2 cuda ${usual})
add_suite_run(cuda.np3.one-queue.plain-mpi-init 3 cuda ${usual} --plain-mpi-init)
add_suite_run(cuda.np2.nccl 2 cuda ${usual} --nccl)
add_suite_run(cuda.np2.nccl.one-queue 2 cuda ${usual} --nccl)
set_property(TEST cuda.np2.one-queue cuda.np3.one-queue.plain-mpi-init cuda.np2.nccl.one-queue
             APPEND PROPERTY ENVIRONMENT CUDA_DEVICE_MAX_CONNECTIONS=1)
# Seconds under MPS, but minutes where ranks take turns on the GPU.
halolink_add_mpi_test(NAME soak RANKS 2 LABELS soak TIMEOUT 1200
                      COMMAND halolink-tests --backend cuda "[soak]")

# Each device call, and each large host allocation, fails in turn.
add_suite_run(sweep.alone 1 simulated "[sweep][local],[sweep][tuning],Sweep: self_check")
foreach(part IN ITEMS set-up tuning heap messages plans)
  add_suite_run(sweep.${part} 2 simulated "[sweep][${part}]")
endforeach()
halolink_add_mpi_test(NAME sweep.stranded-peer RANKS 2 TIMEOUT 60 LABELS simulated
  WRAPPER sh "${CMAKE_CURRENT_SOURCE_DIR}/support/expect_failure.sh"
          "halolink [rank 1]: simulated device: injected failure of launch"
  COMMAND halolink-tests --backend simulated "fault: an exchange fails on rank 1" --watchdog 20)

execute_process(COMMAND "${MPIEXEC_EXECUTABLE}" --version OUTPUT_VARIABLE launcher ERROR_QUIET)
if(launcher MATCHES "^HYDRA") # MPICH's.
  target_sources(halolink-tests PRIVATE support/yield_when_idle.cpp)
  # It can report one machine as several nodes, so these runs mix routes with no pretence.
  foreach(backend IN ITEMS host simulated cuda)
    add_suite_run(${backend}.np3.two-nodes 3 ${backend} "[two-nodes]")
    set_property(TEST ${backend}.np3.two-nodes APPEND PROPERTY ENVIRONMENT MPIR_CVAR_NUM_CLIQUES=2)
  endforeach()
endif()

# The setting that the refusal to capture names does give a plain MPI_Init its proxy.
add_suite_run(simulated.np2.raised-level 2 simulated "[proxy]" --plain-mpi-init)
set_property(TEST simulated.np2.raised-level APPEND PROPERTY ENVIRONMENT
             OMPI_MPI_THREAD_LEVEL=3 MPIR_CVAR_DEFAULT_THREAD_LEVEL=MPI_THREAD_MULTIPLE)
set_property(TEST simulated.np2.raised-level PROPERTY SKIP_RETURN_CODE)

add_subdirectory(placement)
add_subdirectory(apps)

add_executable(halolink-setup-bench halo/setup_bench.cpp)
target_link_libraries(halolink-setup-bench PRIVATE halolink_internals)
halolink_warnings(halolink-setup-bench)
set_target_properties(halolink-setup-bench PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

# Debian has Kokkos as a part of Trilinos.
find_path(KOKKOS_INCLUDE_DIR Kokkos_Core.hpp PATH_SUFFIXES trilinos)
find_library(KOKKOS_LIBRARY trilinos_kokkoscore)
mark_as_advanced(KOKKOS_INCLUDE_DIR KOKKOS_LIBRARY)
if(KOKKOS_INCLUDE_DIR AND KOKKOS_LIBRARY)
  add_executable(halolink-kokkos-test halo/kokkos_program.cpp)
  target_include_directories(halolink-kokkos-test SYSTEM PRIVATE "${KOKKOS_INCLUDE_DIR}")
  target_link_libraries(halolink-kokkos-test PRIVATE halolink "${KOKKOS_LIBRARY}")
  target_compile_options(halolink-kokkos-test PRIVATE -O0)
  halolink_warnings(halolink-kokkos-test)
  halolink_add_mpi_test(NAME kokkos RANKS 3 LABELS host COMMAND halolink-kokkos-test)
endif()

# The harness itself: what goes wrong on rank 1 alone must fail the job, and say so.
function(add_sabotage_run name backend expected_text)
  halolink_add_mpi_test(NAME sabotage.${name}.${backend} RANKS 2 TIMEOUT 60
    WRAPPER sh "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/support/expect_failure.sh" "${expected_text}"
    COMMAND halolink-tests --backend ${backend} "sabotage: ${name}" ${ARGN})
  if(NOT backend STREQUAL "cuda") # Only a missing GPU excuses it.
    set_property(TEST sabotage.${name}.${backend} PROPERTY SKIP_RETURN_CODE)
  endif()
endfunction()

add_sabotage_run(check host "[rank 1]   CHECK( my_rank() != 1 )")
add_sabotage_run(require host "[rank 1] ending the job: \"sabotage: require\" was cut short")
add_sabotage_run(hang host "[rank 1] ending the job: stuck for 3 s in \"sabotage: hang\""
                 --watchdog 3)

add_subdirectory(endings)
add_subdirectory(hosts)
