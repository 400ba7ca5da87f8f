# halolink-info. It holds the library's code, hidden symbols and all, and does not link the library.

find_package(nlohmann_json 3.9 CONFIG QUIET)
if(NOT nlohmann_json_FOUND)
  get_property(summary GLOBAL PROPERTY halolink_apps_summary)
  if(summary)
    string(APPEND summary " and")
  else()
    set(summary "yes,")
  endif()
  set_property(GLOBAL PROPERTY halolink_apps_summary "${summary} without halolink-info and \
halolink-bench (nlohmann-json 3.9 or later not found; Debian and \
Ubuntu call it nlohmann-json3-dev)")
  return()
endif()

add_library(halolink-info-parts STATIC
  command.cpp json.cpp advice.cpp check.cpp gather.cpp grouping.cpp last_words.cpp links.cpp
  page.cpp partners.cpp phrases.cpp steps.cpp survey.cpp text.cpp trial.cpp versions.cpp
  what_if.cpp)
target_link_libraries(halolink-info-parts
  PUBLIC halolink_internals halolink-app-program PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(halolink-info-parts PRIVATE
  INFO_HALOLINK_VERSION="${PROJECT_VERSION}" INFO_HWLOC_VERSION="${Hwloc_VERSION}"
  $<$<BOOL:${HALOLINK_WITH_CUDA}>:APP_WITH_CUDA>)
halolink_warnings(halolink-info-parts)
halolink_lower_optimisation(-O0 steps.cpp) # The rest only gathers facts and writes a report.
halolink_unity_build(halolink-info-parts APART command.cpp json.cpp steps.cpp)

add_executable(halolink-info main.cpp ../common/graph.cpp)
target_compile_definitions(halolink-info PRIVATE $<$<BOOL:${HALOLINK_WITH_CUDA}>:APP_WITH_CUDA>)
target_link_libraries(halolink-info PRIVATE halolink-info-parts)
halolink_warnings(halolink-info)
set_target_properties(halolink-info PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
# RUNPATH, unlike RPATH, lets LD_LIBRARY_PATH choose another MPI.
target_link_options(halolink-info PRIVATE "LINKER:--enable-new-dtags")
install(TARGETS halolink-info)

if(HALOLINK_BUILD_TESTS)
  add_subdirectory(tests)
endif()
