# Jobs that must end: with a message if a rank is stuck or mistaken, and without leftovers if one dies.

set(stuck "halolink [rank 0]: stuck for 2 s:")
set(waiting "${stuck} the halo exchange of plan 0 is waiting for rank 1")
foreach(backend IN ITEMS simulated cuda)
  add_sabotage_run(stuck-ipc ${backend} "${waiting} to begin step 7")
  add_sabotage_run(stuck-staged ${backend} "${waiting}")
  add_sabotage_run(other-fields ${backend} "a call of plan 0 met another call on rank")
  add_sabotage_run(other-fields-shared ${backend} "a call of plan 0 met another call on rank")
  add_sabotage_run(other-plans ${backend} "the ranks are in different calls: rank")
  add_sabotage_run(plan-dropped ${backend} "exchange of plan 1 is waiting for rank 1, which has left")
  add_sabotage_run(graph-alone ${backend} "plan 1 is waiting for rank 1, which has left"
                   --plain-mpi-init)
  add_sabotage_run(launch-within-call ${backend} "two calls of plan 1 ran at the same time")
  add_sabotage_run(other-reduction ${backend} "a call of the Communicator met another call on rank")
  add_sabotage_run(other-reduction-proxied ${backend} "allreduce with min")
  add_sabotage_run(other-exchange-proxied ${backend} "a call of plan 0 met another call on rank")
  add_sabotage_run(reduction-meets-exchange ${backend} "waits in allreduce with sum")
  add_sabotage_run(stuck-reduction ${backend} "${stuck} allreduce is waiting for rank 1")
  add_sabotage_run(stuck-proxy ${backend} "${waiting} in call 4, which a graph makes")
  add_sabotage_run(proxy-blocked-in-mpi ${backend} "a call of MPI that should not block has not")
  add_sabotage_run(graph-beside-own-request ${backend} "let halolink advance it with MPI_THREAD"
                   --plain-mpi-init)
  set(has_left "is waiting for rank 1, which has left: it has")
  add_sabotage_run(proxy-peer-drops ${backend} "${has_left} dropped the plan")
  add_sabotage_run(proxy-peer-finalizes ${backend} "${has_left} called MPI_Finalize")
  add_sabotage_run(reduction-peer-finalizes ${backend} "allreduce ${has_left}")
  add_sabotage_run(plain-call-outlasts-proxy ${backend} "it has called MPI_Finalize. All ranks")
  add_sabotage_run(launch-after-finalize ${backend} "ran after MPI_Finalize")
  add_sabotage_run(nccl-other-call ${backend} "accumulate with sum" --nccl)
  add_sabotage_run(nccl-other-length ${backend} "exchange of other fields, depths" --nccl)
  add_sabotage_run(nccl-other-plan ${backend} "met a call of another plan on rank" --nccl)
  add_sabotage_run(nccl-meets-set-up ${backend} "the ranks are in different calls" --nccl)
  add_sabotage_run(nccl-stuck ${backend} "${waiting} in call 4" --nccl --plain-mpi-init)
  add_sabotage_run(nccl-peer-drops ${backend} "${has_left} dropped the plan" --nccl)
  add_sabotage_run(nccl-peer-finalizes ${backend} "${has_left} called MPI_Finalize" --nccl)
  add_sabotage_run(nccl-synchronize-alone ${backend} "${has_left} dropped the plan" --nccl
                   --plain-mpi-init)
  add_sabotage_run(nccl-plain-call-alone ${backend} "${has_left} dropped the plan" --nccl
                   --plain-mpi-init)
  add_suite_run(${backend}.np2.hopeless 2 ${backend} "[hopeless]" --plain-mpi-init)
endforeach()
add_sabotage_run(other-fields-time-sliced simulated "a call of plan 0 met another call on rank")
add_sabotage_run(nccl-fails simulated "cannot go on: a transfer of NCCL failed")
add_sabotage_run(loop-overtaken simulated "exchange (in a conditional graph node)")
add_suite_run(simulated.np3.hopeless 3 simulated "[hopeless]")
# Enough ranks for the tree of set-up to have three levels.
add_suite_run(host.np11.tree 11 host "[tree]")
add_suite_run(host.np11.tree.plain-init 11 host "[tree]" --plain-mpi-init)
halolink_add_mpi_test(NAME sabotage.stuck-set-up-far.np11 RANKS 11 TIMEOUT 60
  WRAPPER sh "${CMAKE_CURRENT_SOURCE_DIR}/../support/expect_failure.sh"
          "[rank 2]: stuck for 2 s: the set-up call Grid is waiting for rank 10"
  COMMAND halolink-tests --backend host "sabotage: stuck-set-up-far")
# Not on a GPU: without MPS attaching has no effect there, and any sets may meet.
add_sabotage_run(mismatch simulated "met another call on rank")
add_sabotage_run(stuck-shared simulated "${waiting} to begin step 7")
add_sabotage_run(stuck-shared host "${waiting}")
add_sabotage_run(stuck-recv host "${stuck} a receive from rank 1 with tag 7 is waiting for rank 1")
add_sabotage_run(stuck-send simulated "${stuck} a send to rank 1 with tag 7 is waiting for rank 1")
add_sabotage_run(stuck-set-up host "${stuck} the set-up call Grid is waiting for rank 1")

add_suite_run(host.np2.endurance 2 host "[endurance]")
add_suite_run(cuda.np2.endurance 2 cuda "[endurance]~[tags]")

add_executable(halolink-lifetimes lifetimes.cpp)
target_link_libraries(halolink-lifetimes PRIVATE halolink::halolink)
halolink_warnings(halolink-lifetimes)
set_target_properties(halolink-lifetimes PROPERTIES
  ENABLE_EXPORTS ON RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
if(HALOLINK_WITH_CUDA)
  target_compile_definitions(halolink-lifetimes PRIVATE TESTS_WITH_CUDA)
  target_link_libraries(halolink-lifetimes PRIVATE CUDA::cudart_static)
endif()

# Whatever the build says of this MPI.
set(environment HALOLINK_CUDA_AWARE_MPI=auto)
foreach(event IN ITEMS finalize reset callback callback-threads)
  halolink_add_mpi_test(NAME outlive.${event} RANKS 2 TIMEOUT 60 ENVIRONMENT ${environment}
                        COMMAND halolink-lifetimes ${event})
endforeach()
foreach(scenario IN ITEMS helper one-core)
  halolink_add_mpi_test(NAME idle.${scenario} RANKS 2 TIMEOUT 60 COMMAND halolink-lifetimes ${scenario}
                        ENVIRONMENT ${environment} HALOLINK_PRETEND_NODES=2)
endforeach()
foreach(scenario IN ITEMS ucx-threads ucx-without-threads)
  halolink_add_mpi_test(NAME environment.${scenario} RANKS 1 TIMEOUT 60 ENVIRONMENT ${environment}
                        COMMAND halolink-lifetimes ${scenario})
endforeach()
# The shell outlives the rank, so that the launcher sees no end.
halolink_add_mpi_test(NAME dies.unnoticed RANKS 2 TIMEOUT 60 ENVIRONMENT ${environment}
  WRAPPER sh "${CMAKE_CURRENT_SOURCE_DIR}/../support/expect_failure.sh"
          "is waiting for rank 1, but the process of rank 1 has ended"
  COMMAND sh -c "\"$0\" vanishes && sleep 30" $<TARGET_FILE:halolink-lifetimes>)
foreach(nodes IN ITEMS 1 2)
  foreach(call IN ITEMS exchange recv set-up communicator)
    halolink_add_mpi_test(NAME finalizes.${call}.nodes${nodes} RANKS 2 TIMEOUT 60
      ENVIRONMENT ${environment} HALOLINK_PRETEND_NODES=${nodes}
      WRAPPER sh "${CMAKE_CURRENT_SOURCE_DIR}/../support/expect_failure.sh"
              "is waiting for rank 1, which has left: it has called MPI_Finalize"
      COMMAND halolink-lifetimes alone-in-${call})
  endforeach()
endforeach()
function(add_death name expected)
  halolink_add_mpi_test(NAME dies.${name} RANKS 3 TIMEOUT 60 ENVIRONMENT ${environment}
    WRAPPER sh "${CMAKE_CURRENT_SOURCE_DIR}/expect_clean_end.sh" "${expected}"
    COMMAND halolink-lifetimes ${name})
  # It would take another job's shared memory for a leftover.
  set_tests_properties(dies.${name} PROPERTIES RUN_SERIAL ON)
endfunction()
add_death(throws "unwound: rank 1 has failed")
add_death(killed "signal 9|killed")
add_death(killed-in-set-up "signal 9|killed")
