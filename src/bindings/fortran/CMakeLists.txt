# Apart from the Fortran, since MPI::MPI_Fortran gives its flags to every language.
file(GLOB cxx_sources CONFIGURE_DEPENDS *.cpp)
add_library(halolink_fortran_cxx OBJECT ${cxx_sources})
target_link_libraries(halolink_fortran_cxx PRIVATE halolink)
set_target_properties(halolink_fortran_cxx PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
halolink_warnings(halolink_fortran_cxx)

file(GLOB sources CONFIGURE_DEPENDS *.f90 *.F90)
set(module_dir "${PROJECT_BINARY_DIR}/include/halolink/fortran")
set(installed_module_dir "${CMAKE_INSTALL_INCLUDEDIR}/halolink/fortran")

add_library(halolink_fortran ${sources} $<TARGET_OBJECTS:halolink_fortran_cxx>)
add_library(halolink::fortran ALIAS halolink_fortran)
target_include_directories(halolink_fortran PUBLIC
  $<BUILD_INTERFACE:${module_dir}> $<INSTALL_INTERFACE:${installed_module_dir}>)
target_link_libraries(halolink_fortran PUBLIC MPI::MPI_Fortran PRIVATE halolink)
if(MPI_Fortran_HAVE_F08_MODULE)
  target_compile_definitions(halolink_fortran PRIVATE HALOLINK_WITH_MPI_F08)
endif()
set_target_properties(halolink_fortran PROPERTIES
  EXPORT_NAME fortran
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  POSITION_INDEPENDENT_CODE ON
  Fortran_MODULE_DIRECTORY "${module_dir}"
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
  ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
  BUILD_RPATH_USE_ORIGIN ON)
set_property(TARGET halolink_fortran APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
target_link_options(halolink_fortran PRIVATE LINKER:--enable-new-dtags LINKER:--no-undefined
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_property(TARGET halolink_fortran
             PROPERTY LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
# By its full path, since the other headers of its folder suit only its own compiler.
set_source_files_properties(descriptor.cpp PROPERTIES COMPILE_DEFINITIONS
  "HALOLINK_FORTRAN_BINDING_HEADER=\"${HALOLINK_FORTRAN_BINDING_HEADER}\"")
# Keeps local arrays on the stack whatever their size, so that threads do not share them.
target_compile_options(halolink_fortran PRIVATE
  "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-std=f2018;-frecursive>")
halolink_fortran_warnings(halolink_fortran)

if(NOT HALOLINK_INSTALL)
  return()
endif()
install(TARGETS halolink_fortran EXPORT halolink-targets)
# gfortran reads only halolink.mod. Other compilers also read the modules behind it.
install(DIRECTORY "${module_dir}/" DESTINATION "${installed_module_dir}"
        FILES_MATCHING PATTERN "*.mod")
