# The simulated GPU, which the suite and the tests of halolink-info both run on.
add_library(halolink-simulated STATIC
  capture.cpp driver.cpp graph.cpp kernel_signals.cpp memory.cpp nccl.cpp queue.cpp reduction.cpp
  streams.cpp streams_capture.cpp streams_launch.cpp work.cpp)
target_include_directories(halolink-simulated PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}/..")
target_link_libraries(halolink-simulated PUBLIC halolink_internals MPI::MPI_CXX Threads::Threads)
target_compile_options(halolink-simulated PRIVATE -O2)
halolink_warnings(halolink-simulated)
halolink_unity_build(halolink-simulated)
