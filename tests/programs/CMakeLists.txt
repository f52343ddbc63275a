file(GLOB programs CONFIGURE_DEPENDS *.cu)
if(NOT GPUTIME_BUILD_GPU_TESTS)
  list(FILTER programs EXCLUDE REGEX "/reruns\\.cu$")  # Only tests/gpu runs it.
endif()
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  add_test_objects(program_${name} ${source})
  add_test_program(${name} program_${name})
endforeach()

file(GLOB plain_programs CONFIGURE_DEPENDS plain/*.cu)
foreach(source IN LISTS plain_programs)
  cmake_path(GET source STEM name)
  add_test_objects(program_${name} ${source})
  add_test_program(${name} WITHOUT_GPUTIME program_${name})
endforeach()

file(GLOB plugins CONFIGURE_DEPENDS plugins/*.cu)
foreach(source IN LISTS plugins)
  cmake_path(GET source STEM name)
  add_test_objects(plugin_${name} ${source})
  set_target_properties(plugin_${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  add_test_program(${name} MODULE plugin_${name})
endforeach()

# Without inlining, the linker keeps the first copy of a function that both files define.
foreach(name main legacy region_per_thread)
  add_test_objects(streams_${name} streams/${name}.cu OPTIMIZATION -O0)
endforeach()
target_compile_options(streams_region_per_thread PRIVATE --default-stream=per-thread)
add_test_program(streams_legacy_first streams_legacy streams_region_per_thread streams_main)
add_test_program(streams_per_thread_first streams_region_per_thread streams_legacy streams_main)
