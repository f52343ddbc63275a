gputime_require_package(benchmark)
if(gputime_skips_gpu_optimization)
  gputime_set_directory_optimization(-O0)
endif()

# Compiled once, for the real GPU and the simulated one.
add_library(gputime_bench_harness OBJECT)
add_sources(gputime_bench_harness harness/*.cpp)
target_include_directories(gputime_bench_harness PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(gputime_bench_harness PUBLIC gputime_private with_command benchmark::benchmark)

# Builds the program `name` from the given glob patterns, for `platform`: gpu or sim.
function(add_benchmark name platform)
  add_executable(${name})
  add_sources(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE gputime_on_${platform} gputime_bench_harness)
endfunction()

add_benchmark(gputime_bench gpu *.cpp *.cu real/*.cpp support/*.cpp support/*.cu)
# Not CUPTI: see harness/cupti_loader.hpp.
target_link_libraries(gputime_bench PRIVATE with_kernels real_gpu CUDA::cublas CUDA::cusparse)

# Three instrumented programs, for the benchmark real/programs and for tests/gpu/compare.
add_executable(real_programs)
add_sources(real_programs real_programs/*.cpp real_programs/*.cu real_programs/reference/*.cpp)
target_include_directories(real_programs PRIVATE . ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(real_programs PRIVATE
  gputime_on_gpu gputime_private CUDA::cublas CUDA::cusparse)
target_link_options(real_programs PRIVATE LINKER:--wrap=dlsym)  # See operation_trace.cpp.
add_dependencies(gputime_bench real_programs)

add_benchmark(gputime_bench_simulated sim simulated/*.cpp)

# Programs without gputime, for benchmarks to run.
file(GLOB programs CONFIGURE_DEPENDS programs/*.cu)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  add_executable(bench_${name} ${source})
  set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name})
  target_include_directories(bench_${name} PRIVATE .)
  target_link_libraries(bench_${name} PRIVATE real_gpu)
  add_dependencies(gputime_bench bench_${name})
endforeach()
