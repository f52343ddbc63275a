# Targets and functions shared by the tests, examples and benchmarks.

# Each program selects its CUDA runtime by linking gputime_on_gpu or gputime_on_sim.
set(CMAKE_CUDA_RUNTIME_LIBRARY None)

add_library(real_gpu INTERFACE)
target_link_libraries(real_gpu INTERFACE CUDA::cudart_static)
# CMake omits the Toolkit's library directory from run paths, but the loader may not search it.
target_link_options(real_gpu INTERFACE LINKER:-rpath,${CUDAToolkit_LIBRARY_DIR})

add_library(simulated_gpu INTERFACE)
target_link_libraries(simulated_gpu INTERFACE gputime_sim)
# The simulator must load at start-up, before libc, even if a program references none of its symbols.
target_link_options(simulated_gpu INTERFACE LINKER:--no-as-needed)
# DT_RPATH takes precedence over LD_LIBRARY_PATH, which may contain the real libcuda.so.1.
target_link_options(simulated_gpu INTERFACE LINKER:--disable-new-dtags)
# The simulator's directory must precede the Toolkit's, which contains the real CUPTI.
target_link_options(simulated_gpu INTERFACE LINKER:-rpath,$<TARGET_FILE_DIR:gputime_sim>)

add_library(gputime_on_gpu INTERFACE)
target_link_libraries(gputime_on_gpu INTERFACE gputime::gputime real_gpu)
add_library(gputime_on_sim INTERFACE)
target_link_libraries(gputime_on_sim INTERFACE gputime::gputime simulated_gpu)

# For programs that run the gputime command. CUDA sources do not get its absolute path, which would
# prevent ccache from reusing their objects in another checkout.
add_library(with_command INTERFACE)
if(GPUTIME_BUILD_COMMAND)
  target_compile_definitions(with_command INTERFACE
    $<$<COMPILE_LANGUAGE:CXX>:GPUTIME_COMMAND="$<TARGET_FILE:gputime_command>">)
  add_dependencies(with_command gputime_command)
endif()

# The kernels, if they are built. The program must link a CUDA runtime after them.
add_library(with_kernels INTERFACE)
if(GPUTIME_BUILD_KERNELS)
  target_link_libraries(with_kernels INTERFACE gputime::kernels)
endif()

# Adds the sources that match the given glob patterns to `target`.
function(add_sources target)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(${target} PRIVATE ${sources})
  if(GPUTIME_UNITE_TESTS)
    gputime_enable_unity_build(${target})
  endif()
endfunction()

# Adds a test that runs the target `program` with the remaining arguments under the event backend.
# It passes if the exit status is `expected_status` and the output matches `expected_pattern`.
function(add_output_test name label expected_status expected_pattern program)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -D expected_status=${expected_status}
    -D "expected_pattern=${expected_pattern}" -D "command=$<TARGET_FILE:${program}>;${ARGN}"
    -P ${PROJECT_SOURCE_DIR}/cmake/expect_output.cmake)
  set_tests_properties(${name} PROPERTIES LABELS ${label} ENVIRONMENT GPUTIME_CLOCK=events)
endfunction()
