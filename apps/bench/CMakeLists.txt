# halolink-bench. All but `main` is a library, which the tests link too.

find_package(nlohmann_json 3.9 CONFIG QUIET)
if(NOT nlohmann_json_FOUND)
  return()  # ../info says so in the summary.
endif()

set(kernels boxes_workload.cpp copy_kernel.cpp fields.cpp list_baseline.cpp list_workload.cpp
            message.cpp pencils.cpp slab.cpp)
add_library(halolink-bench-parts STATIC ${kernels}
  csv.cpp json.cpp settings.cpp
  grid_baselines.cpp grid_workload.cpp halo.cpp measure.cpp nccl.cpp results.cpp
  sizes.cpp step.cpp subdomain.cpp survey.cpp testbed.cpp text.cpp transfers.cpp transpose.cpp)
target_link_libraries(halolink-bench-parts
  PUBLIC halolink-app-common PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_compile_definitions(halolink-bench-parts PRIVATE BENCH_HALOLINK_VERSION="${PROJECT_VERSION}")
halolink_warnings(halolink-bench-parts)
halolink_skip_optimisation(csv.cpp json.cpp settings.cpp)
if(HALOLINK_WITH_CUDA)
  set_source_files_properties(${kernels} PROPERTIES LANGUAGE CUDA)
  target_link_libraries(halolink-bench-parts PRIVATE CUDA::cudart_static)
endif()
halolink_unity_build(halolink-bench-parts APART transfers.cpp)

halolink_add_app(halolink-bench SOURCES main.cpp)
target_link_libraries(halolink-bench PRIVATE halolink-bench-parts)
install(PROGRAMS plot.py TYPE BIN RENAME halolink-bench-plot)
