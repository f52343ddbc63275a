# Each file is a program that runs on four ranks, on each platform.
set(label_sim mpi)
set(label_gpu gpu)
set(objects_sim simulator_objects)
set(objects_gpu real_gpu_objects)
# Open MPI 4 and 5 need these variables to run as root and with more ranks than cores. Both leak
# memory at exit.
set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  ASAN_OPTIONS=detect_leaks=0 GPUTIME_CLOCK=events)

file(GLOB sources CONFIGURE_DEPENDS *.cpp *.cu)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_test_objects(mpi_${name} ${source})
  target_link_libraries(mpi_${name} PRIVATE MPI::MPI_CXX)
  add_test_program(mpi_${name} mpi_${name} support_objects)
  foreach(platform IN LISTS platforms)
    set(program program_mpi_${name}_${platform})
    set(test "${label_${platform}}: ${name} on 4 ranks")
    target_link_libraries(${program} PRIVATE ${objects_${platform}} MPI::MPI_CXX Catch2::Catch2)
    add_test(NAME ${test}
      COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 4 $<TARGET_FILE:${program}>)
    set_tests_properties(${test} PROPERTIES
      LABELS ${label_${platform}} TIMEOUT 120 SKIP_RETURN_CODE 77 ENVIRONMENT "${environment}")
  endforeach()
endforeach()
