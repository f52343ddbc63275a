add_executable(moving_spikes_fortran cuda_calls.f90 moving_spikes.f90)
target_link_libraries(moving_spikes_fortran PRIVATE gputime::fortran real_gpu CUDA::cublas)
add_example_test("moving_spikes_fortran reports that there is no GPU" 1 "no GPU to prewarm"
  moving_spikes_fortran)

find_package(OpenACC QUIET)
if(OpenACC_Fortran_FOUND)
  add_executable(openacc openacc.f90)
  # The Fortran compiler links, because it adds the offloaded code at link time.
  set_target_properties(openacc PROPERTIES LINKER_LANGUAGE Fortran)
  target_link_libraries(openacc PRIVATE gputime::fortran real_gpu OpenACC::OpenACC_Fortran)
  if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
    # GCC's offloading is a separate package, and its flags depend on the GPU and the Toolkit.
    set(GPUTIME_GCC_OFFLOAD_FLAGS -foffload=disable CACHE STRING "For gfortran's OpenACC example")
    target_compile_options(openacc PRIVATE ${GPUTIME_GCC_OFFLOAD_FLAGS})
    target_link_options(openacc PRIVATE ${GPUTIME_GCC_OFFLOAD_FLAGS})
  endif()
  add_example_test("openacc reports that there is no GPU" 1 "No GPU was used" openacc)
endif()
