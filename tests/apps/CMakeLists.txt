# halolink-bench and its plot script. No test looks at how long anything took.

if(NOT TARGET halolink-bench)
  return()
endif()

add_executable(halolink-bench-tests
  bench/main.cpp bench/payload_test.cpp bench/results_test.cpp bench/sizes_test.cpp)
target_include_directories(halolink-bench-tests PRIVATE ..)
target_link_libraries(halolink-bench-tests PRIVATE halolink-bench-parts Catch2::Catch2)
target_compile_options(halolink-bench-tests PRIVATE -O0)
halolink_warnings(halolink-bench-tests)
halolink_add_mpi_test(NAME app.bench.parts RANKS 1 LABELS apps COMMAND halolink-bench-tests)

# The bench checks its own data, so its exit status is the test. A run leaves `name`.json and
# `name`.csv for the tests of the files.
function(add_bench_run name ranks)
  halolink_add_mpi_test(NAME app.bench.${name} RANKS ${ranks} LABELS apps
    COMMAND halolink-bench ${ARGN} --rounds 3 --iterations 2 --json ${name}.json --csv ${name}.csv)
  set_tests_properties(app.bench.${name} PROPERTIES FIXTURES_SETUP bench-files)
endfunction()

foreach(ranks IN ITEMS 1 3 4)
  add_bench_run(halo.${ranks} ${ranks} halo --cases small --list-owned 5k --list-ghosts 700
                --routes auto,staged)
endforeach()
add_bench_run(own-grid 6 halo --global-cells 37 x 30 X 21 --split 1x0x2 --periodic y --ghosts 2
              --fields 5 --type Float --label "=1+1, \"$a$\"")
add_bench_run(plane 2 halo --cells 16x9x1 --periodic none --ghosts 3)
add_bench_run(host 2 halo --cells 9^3 --list-owned 50 --list-ghosts 50 --memory host)
add_bench_run(boxes 2 halo --cases one-box,boxes)
add_bench_run(transpose 6 transpose --sides 6,70 --routes auto,staged)
add_bench_run(step.1 1 step --sides 2)
add_bench_run(step 3 step --sides 4, 50 --routes auto,staged)
add_bench_run(pingpong 2 pingpong --sizes 0,16,3MB --routes auto,staged)
add_bench_run(bandwidth 2 bandwidth --sizes 17, 64 kib --window 09 --routes "Auto, STAGED")
add_bench_run(matrix 4 matrix --sizes 4k --memory host)
set_property(TEST app.bench.matrix APPEND PROPERTY ENVIRONMENT HALOLINK_PRETEND_NODES=2)

function(add_bench_refusal name ranks text)
  halolink_add_mpi_test(NAME app.bench.refuses.${name} RANKS ${ranks} LABELS apps
    WRAPPER sh "${PROJECT_SOURCE_DIR}/tests/support/expect_failure.sh" "${text}"
    COMMAND halolink-bench ${ARGN})
endfunction()

add_bench_refusal(size 1 "--sizes: '1 Gbit' has the unknown unit 'Gbit'" pingpong --sizes 1 Gbit)
add_bench_refusal(twice 1 "'50 , 700' is not one number" halo --list-ghosts 50 --list-ghosts 700)
add_bench_refusal(ranks 3 "needs exactly 2 ranks, but has 3" bandwidth)
add_bench_refusal(split 2 "--split 3x0x0 does not make the 2 ranks" halo --split 3x0x0)
add_bench_refusal(ghosts 2 "owns 2 cells, fewer than the ghost width of 3"
                  halo --global-cells 4x8x8 --ghosts 3)
add_bench_refusal(side 1 "--sides: 1023 is not an even number" step --sides 1k,1023)
add_bench_refusal(rows 3 "fewer rows than there are ranks" step --sides 2)
add_bench_refusal(list 2 "the other ranks own only 10 entries" halo --list-owned 10)
add_bench_refusal(file 2 "'absent/run.json' cannot be written" halo --json absent/run.json)

function(add_bench_script_test name module)
  add_test(NAME app.bench.${name}
           COMMAND sh "${CMAKE_CURRENT_SOURCE_DIR}/bench/python_with.sh" ${module}
                   "${CMAKE_CURRENT_SOURCE_DIR}/bench/${name}_test.py")
  set_tests_properties(app.bench.${name} PROPERTIES
    FIXTURES_REQUIRED bench-files LABELS apps SKIP_RETURN_CODE 77 TIMEOUT 300)
endfunction()

add_bench_script_test(files json)
add_bench_script_test(plot matplotlib)
