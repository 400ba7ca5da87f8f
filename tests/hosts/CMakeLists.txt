# Jobs on several test hosts, between which MPI uses TCP.

execute_process(COMMAND "${MPIEXEC_EXECUTABLE}" --version OUTPUT_VARIABLE launcher ERROR_QUIET)
if(NOT launcher MATCHES "\\((OpenRTE|Open MPI)\\) 4\\.")
  add_test(NAME hosts COMMAND sh -c "echo Test hosts need the launcher of Open MPI 4.; exit 77")
  set_tests_properties(hosts PROPERTIES SKIP_RETURN_CODE 77 LABELS hosts)
  return()
endif()

# add_hosts_test(name slots [FAILS_WITH text] [ENVIRONMENT name=value...] COMMAND program...)
function(add_hosts_test name slots)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "FAILS_WITH" "ENVIRONMENT;COMMAND")
  string(REPLACE "," "+" sum "${slots}")
  math(EXPR ranks "${sum}")
  set(wrapper sh "${CMAKE_CURRENT_SOURCE_DIR}/on_hosts.sh" ${slots})
  if(arg_FAILS_WITH)
    list(PREPEND wrapper sh "${CMAKE_CURRENT_SOURCE_DIR}/../support/expect_failure.sh"
                 "${arg_FAILS_WITH}")
  endif()
  halolink_add_mpi_test(NAME hosts.${name} RANKS ${ranks} LABELS hosts TIMEOUT 180
                        WRAPPER ${wrapper} ENVIRONMENT ${arg_ENVIRONMENT} COMMAND ${arg_COMMAND})
endfunction()

foreach(backend IN ITEMS host simulated)
  add_hosts_test(${backend} 3,1,2 COMMAND halolink-tests --backend ${backend} "[two-nodes]")
endforeach()
add_hosts_test(plain-init 1,2 COMMAND halolink-tests "[two-nodes]" --plain-mpi-init)
if(TARGET halolink-cg)
  add_hosts_test(cg 2,1 COMMAND halolink-cg --side 20 --check)
  add_hosts_test(check 2,1 COMMAND halolink-info --check)
endif()

add_executable(halolink-host-failures failures.cpp)
target_link_libraries(halolink-host-failures PRIVATE halolink::halolink)
halolink_warnings(halolink-host-failures)
add_hosts_test(killed 2,1 FAILS_WITH "exited on signal 9" COMMAND halolink-host-failures killed)
add_hosts_test(cut-link 2,1 FAILS_WITH "is waiting for rank" ENVIRONMENT HALOLINK_TIMEOUT=10
               COMMAND halolink-host-failures cut)
