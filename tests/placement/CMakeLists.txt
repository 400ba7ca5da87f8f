# What the placement tests need beyond the suite: topologies, halolink-bind, and the benchmark.

set(HALOLINK_TEST_TOPOLOGIES "" CACHE PATH
    "A folder with the recorded topologies of real nodes; see docs/placement.md")

set(folders "TESTS_OWN_TOPOLOGIES=\"${CMAKE_CURRENT_SOURCE_DIR}/topologies\"")
if(HALOLINK_TEST_TOPOLOGIES)
  if(NOT IS_DIRECTORY "${HALOLINK_TEST_TOPOLOGIES}")
    message(FATAL_ERROR "HALOLINK_TEST_TOPOLOGIES is '${HALOLINK_TEST_TOPOLOGIES}', which is no "
                        "folder. Leave it empty to skip the tests of real nodes.")
  endif()
  list(APPEND folders "TESTS_REAL_TOPOLOGIES=\"${HALOLINK_TEST_TOPOLOGIES}\"")
  target_sources(halolink-tests PRIVATE real_nodes/real_nodes_test.cpp)
  add_suite_run(real-nodes 1 simulated "[real-nodes]")
else()
  add_test(NAME real-nodes COMMAND sh -c "echo HALOLINK_TEST_TOPOLOGIES is not set.; exit 77")
  set_tests_properties(real-nodes PROPERTIES SKIP_RETURN_CODE 77)
endif()
add_library(halolink-test-topologies OBJECT topologies.cpp)
target_compile_definitions(halolink-test-topologies PRIVATE ${folders})
target_include_directories(halolink-test-topologies PRIVATE ..)
target_link_libraries(halolink-test-topologies PRIVATE halolink_internals)
halolink_warnings(halolink-test-topologies)
target_link_libraries(halolink-tests PRIVATE halolink-test-topologies)

add_executable(halolink-with-traps with_traps.cpp)
target_link_libraries(halolink-with-traps PRIVATE halolink_internals)
halolink_warnings(halolink-with-traps)
add_test(NAME topology.with-traps
         COMMAND halolink-with-traps "${CMAKE_CURRENT_SOURCE_DIR}/topologies/two-packages.xml")
set_tests_properties(topology.with-traps PROPERTIES SKIP_RETURN_CODE 77)

if(TARGET halolink-bind)
  target_sources(halolink-tests PRIVATE bind/arrangement_test.cpp)
  target_link_libraries(halolink-tests PRIVATE halolink-bind-arrangement)
  add_test(NAME app.bind.command-line
           COMMAND sh "${CMAKE_CURRENT_SOURCE_DIR}/bind/command_line.sh" $<TARGET_FILE:halolink-bind>)
  set_tests_properties(app.bind.command-line PROPERTIES LABELS apps TIMEOUT 120)
  halolink_add_mpi_test(NAME app.bind.array-exchange RANKS 3 LABELS apps
                        COMMAND halolink-bind $<TARGET_FILE:halolink-array-exchange>)
endif()

add_executable(halolink-policy-bench policy_bench.cpp)
target_link_libraries(halolink-policy-bench PRIVATE halolink_internals)
halolink_warnings(halolink-policy-bench)
set_target_properties(halolink-policy-bench PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
