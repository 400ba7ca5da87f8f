# The extension module of the Python package. It holds its own copy of the library, so the package
# needs only MPI and hwloc at run time.

if(SKBUILD AND NOT SKBUILD_PROJECT_VERSION STREQUAL PROJECT_VERSION)
  message(FATAL_ERROR "pyproject.toml and CMakeLists.txt have different versions.")
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(halolink_python NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(halolink_python PRIVATE halolink_internals)
target_compile_definitions(halolink_python PRIVATE HALOLINK_VERSION="${PROJECT_VERSION}")
# RUNPATH, unlike RPATH, lets LD_LIBRARY_PATH choose another MPI of the same family.
target_link_options(halolink_python PRIVATE LINKER:--exclude-libs,ALL LINKER:--enable-new-dtags)
set(package "${PROJECT_BINARY_DIR}/python/halolink")
set_target_properties(halolink_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "${package}" INSTALL_RPATH_USE_LINK_PATH ON)
halolink_warnings(halolink_python)
halolink_unity_build(halolink_python)
install(TARGETS halolink_python DESTINATION halolink COMPONENT python EXCLUDE_FROM_ALL)

# The package also runs from the build folder.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/halolink" halolink/*.py)
file(MAKE_DIRECTORY "${package}")
foreach(module IN LISTS modules)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/halolink/${module}" "${package}/${module}" SYMBOLIC)
endforeach()
