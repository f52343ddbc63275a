# Has the driver's file name, so that dlopen("libcuda.so.1") finds it already loaded. It has its own
# output directory, so that it is on no other program's run path.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/nvml\\.cpp$")
add_library(gputime_sim SHARED)
add_sources(gputime_sim ${sources})
set_target_properties(gputime_sim PROPERTIES
  OUTPUT_NAME cuda
  SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/driver"
  CXX_VISIBILITY_PRESET default)

target_compile_options(gputime_sim PRIVATE -fno-semantic-interposition)
target_link_options(gputime_sim PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/versions.map)
target_include_directories(gputime_sim PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}/..")
target_include_directories(gputime_sim SYSTEM PUBLIC
  ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_CUPTI_INCLUDE_DIR})
target_link_libraries(gputime_sim PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

# Loaded with the driver, for the same reason.
add_library(gputime_sim_nvml SHARED nvml.cpp)
set_target_properties(gputime_sim_nvml PROPERTIES
  OUTPUT_NAME nvidia-ml
  SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/driver"
  CXX_VISIBILITY_PRESET default)
target_link_libraries(gputime_sim PUBLIC gputime_sim_nvml)

# Not linked: dlopen finds it on the program's run path.
add_library(gputime_sim_cupti SHARED)
add_sources(gputime_sim_cupti cupti/*.cpp)
set_target_properties(gputime_sim_cupti PROPERTIES
  OUTPUT_NAME cupti
  SUFFIX .so.${CUDAToolkit_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/driver"
  CXX_VISIBILITY_PRESET default)
target_link_libraries(gputime_sim_cupti PRIVATE gputime_sim Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(simulated_gpu gputime_sim_cupti)

gputime_reduce_optimization(gputime_sim gputime_sim_nvml gputime_sim_cupti)

# The sanitizer runtimes call into this file on threads that they have not initialized yet.
set_source_files_properties(clock.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
