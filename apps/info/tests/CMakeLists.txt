include(HalolinkMpiTest)

set(expect sh "${CMAKE_CURRENT_SOURCE_DIR}/expect.sh")
set(support "${PROJECT_SOURCE_DIR}/tests")

add_executable(halolink-info-simulated simulated_main.cpp)
target_link_libraries(halolink-info-simulated PRIVATE halolink-info-parts halolink-simulated)
halolink_warnings(halolink-info-simulated)

# add_info_run(name ranks success|failure COMMAND ... PRINTS text... [ENVIRONMENT name=value...])
function(add_info_run name ranks ending)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "COMMAND;PRINTS;ENVIRONMENT")
  halolink_add_mpi_test(NAME app.info.${name} RANKS ${ranks} LABELS apps
    WRAPPER ${expect} ${ending} ${arg_PRINTS} -- COMMAND ${arg_COMMAND}
    ENVIRONMENT ${arg_ENVIRONMENT})
endfunction()

add_info_run(check.1 1 success COMMAND halolink-info --check --duration 0
  PRINTS "1 rank on 1 node" "self passed" "staged skipped it needs two ranks")
add_info_run(check.3 3 success COMMAND halolink-info --check --duration 0
  PRINTS "3 ranks on 1 node" "staged passed" "shared passed")
add_info_run(bad-setting 2 failure COMMAND halolink-info ENVIRONMENT HALOLINK_ROUTES=fast
  PRINTS "CUDA-aware MPI" "2 ranks on 1 node" "HALOLINK_ROUTES is 'fast'")
add_info_run(no-route 2 failure COMMAND halolink-info --json
  ENVIRONMENT HALOLINK_ROUTES=gpudirect HALOLINK_CUDA_AWARE_MPI=off
  PRINTS "\"rank\": 1" "no route leads from rank 0 to rank 1")

set(simulated COMMAND halolink-info-simulated --check --duration 0)
set(claim HALOLINK_CUDA_AWARE_MPI=on)
set(remedy "Set HALOLINK_CUDA_AWARE_MPI=off")
set(steps "halo 64 B, graph 64 B, halo 2 MiB, graph 2 MiB")
set(all "passed send 16 B, send 16 MiB, ${steps}")
add_info_run(every-route 4 success ${simulated} ENVIRONMENT ${claim} HALOLINK_PRETEND_NODES=2
  PRINTS "self ${all}" "staged ${all}" "shared ${all}" "ipc ${all}"
         "nccl passed ${steps}" "72 steps with a sum, on device arrays"
         "gpudirect ${all}" "0 . A B B 1 A . B B" "not ipc: the peer is on another node"
         "CUDA graphs yes, but only with MPI_THREAD_MULTIPLE" "MPI_Init, set ")
add_info_run(no-graphs 2 success COMMAND halolink-info-simulated
  ENVIRONMENT HALOLINK_CUDA_AWARE_MPI=off HALOLINK_STREAM_WAITS=off
  PRINTS "CUDA graphs no: HALOLINK_STREAM_WAITS is off")
add_info_run(crash 2 failure ${simulated} --report crash.json ENVIRONMENT ${claim} INFO_TEST_TROUBLE=crash
  PRINTS "2 ranks on 1 node" "the route gpudirect crashed" ${remedy})
add_test(NAME app.info.crash.report COMMAND ${expect} success "\"route\": \"gpudirect\", \
\"verdict\": \"failed\"" "\"HALOLINK_CUDA_AWARE_MPI\": \"on\"" -- sh -c "cat crash.json && rm crash.json")
set_tests_properties(app.info.crash PROPERTIES FIXTURES_SETUP crash-report)
set_tests_properties(app.info.crash.report PROPERTIES FIXTURES_REQUIRED crash-report LABELS apps)
add_info_run(unwritable 2 failure ${simulated} --report no-folder/report.json
  ENVIRONMENT HALOLINK_CUDA_AWARE_MPI=off PRINTS "cannot write the report 'no-folder/report.json'")
add_info_run(hang 2 failure ${simulated} --json --timeout 10
  ENVIRONMENT ${claim} INFO_TEST_TROUBLE=hang
  PRINTS "the route gpudirect did not finish in 10 s" ${remedy}
         "\"route\": \"gpudirect\", \"verdict\": \"failed\"")
add_info_run(corrupt 2 failure ${simulated} ENVIRONMENT ${claim} INFO_TEST_TROUBLE=corrupt
  PRINTS "ipc passed" "gpudirect failed"
         "halo 2 MiB (wrong values on ranks 0-1, such as from rank 1 to rank 0)" ${remedy})
add_info_run(stale 2 failure ${simulated} ENVIRONMENT ${claim} INFO_TEST_TROUBLE=stale
  PRINTS "gpudirect failed send 16 B, send 16 MiB, halo 64 B (wrong values")
add_info_run(cgroup 2 success ${simulated}
  ENVIRONMENT HALOLINK_CUDA_AWARE_MPI=off INFO_TEST_TROUBLE=cgroup
  PRINTS "ipc-blocked, ranks 0-1" "device cgroup for each task"
         "ipc skipped it was tried and failed")
add_info_run(slicing 2 success COMMAND halolink-info-simulated
  ENVIRONMENT HALOLINK_CUDA_AWARE_MPI=off INFO_TEST_TROUBLE=slicing
  PRINTS "time-slicing, ranks 0-1" "mpi-not-cuda-aware, ranks 0-1")

# With no launcher.
set(own_node "${CMAKE_CURRENT_SOURCE_DIR}/two-packages.xml")
set(what_if $<TARGET_FILE:halolink-info> --topology "${own_node}")
add_test(NAME app.info.what-if
  COMMAND ${expect} success "\"pci\": \"0000:81:00.0\"" -- ${what_if} --rank-cpus 2,3 --json)
add_test(NAME app.info.what-if.no-ranks
  COMMAND ${expect} failure "--ranks is '0'" -- ${what_if} --ranks 0)
set_tests_properties(app.info.what-if app.info.what-if.no-ranks PROPERTIES LABELS apps)

find_package(Catch2 QUIET)
if(NOT Catch2_FOUND OR Catch2_VERSION VERSION_LESS 2.13)
  return()
endif()
# This comes before tests/placement, and a relative path is only resolved once it is declared.
set(HALOLINK_TEST_TOPOLOGIES "" CACHE PATH "A folder with hwloc topologies of real nodes, for tests")
add_executable(halolink-info-tests report_test.cpp what_if_test.cpp)
if(TARGET Catch2::Catch2WithMain)
  target_link_libraries(halolink-info-tests PRIVATE Catch2::Catch2WithMain)
else()
  set_source_files_properties(what_if_test.cpp PROPERTIES COMPILE_DEFINITIONS CATCH_CONFIG_MAIN)
endif()
target_include_directories(halolink-info-tests PRIVATE "${support}")
target_link_libraries(halolink-info-tests PRIVATE
  halolink-info-parts Catch2::Catch2 nlohmann_json::nlohmann_json)
target_compile_definitions(halolink-info-tests PRIVATE
  OWN_NODE="${own_node}" REAL_NODES="${HALOLINK_TEST_TOPOLOGIES}")
target_compile_options(halolink-info-tests PRIVATE -O0)
halolink_warnings(halolink-info-tests)

add_test(NAME app.info.unit COMMAND halolink-info-tests "~[real]")
add_test(NAME app.info.real-nodes COMMAND halolink-info-tests "[real]")
set_tests_properties(app.info.unit app.info.real-nodes PROPERTIES LABELS apps)
if(NOT HALOLINK_TEST_TOPOLOGIES)
  set_tests_properties(app.info.real-nodes PROPERTIES DISABLED ON)
endif()
