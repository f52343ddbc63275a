gputime_require_package(CLI11)

# Neither target links a CUDA library, and a run path to the Toolkit could take precedence over the
# profiled program's own CUPTI.
set(CMAKE_SKIP_BUILD_RPATH ON)

# The build tree has the installed layout, so the relative path to the module is the same in both.
file(RELATIVE_PATH module_directory
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/gputime)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(gputime_command ${sources})
gputime_enable_unity_build(gputime_command)
gputime_reduce_optimization(gputime_command)
set_target_properties(gputime_command PROPERTIES
  OUTPUT_NAME gputime RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_compile_definitions(gputime_command PRIVATE
  GPUTIME_VERSION="${PROJECT_VERSION}" GPUTIME_INJECT_PATH="${module_directory}/libgputime-inject.so")
target_link_libraries(gputime_command PRIVATE gputime_internals gputime_private CLI11::CLI11)

# The module that `gputime run` makes the CUDA driver load into the profiled program.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/intercept/injection/*.cpp)
add_library(gputime_inject MODULE ${sources})
gputime_enable_unity_build(gputime_inject)
set_target_properties(gputime_inject PROPERTIES
  OUTPUT_NAME gputime-inject LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/${module_directory})
target_link_libraries(gputime_inject PRIVATE gputime_internals gputime_private)
target_link_options(gputime_inject PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(gputime_command gputime_inject)
