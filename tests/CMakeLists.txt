include(${PROJECT_SOURCE_DIR}/cmake/test_targets.cmake)
add_subdirectory(programs)

file(GLOB unit_directories LIST_DIRECTORIES ON CONFIGURE_DEPENDS unit/*)
list(FILTER unit_directories EXCLUDE REGEX "/backends$|\\.[a-z]+$")
list(TRANSFORM unit_directories APPEND /*.cpp OUTPUT_VARIABLE unit_patterns)
find_test_sources(unit_sources unit/*.cpp ${unit_patterns})
foreach(source IN LISTS unit_sources)
  file(STRINGS ${source} kernel_includes REGEX "^#include .(gputime/)?kernels/")
  if(kernel_includes AND NOT GPUTIME_BUILD_KERNELS)
    list(REMOVE_ITEM unit_sources ${source})
  endif()
endforeach()
add_test_objects(unit_objects ${unit_sources})
add_executable(unit_tests)
target_link_libraries(unit_tests PRIVATE unit_objects gputime_internals with_kernels gputime_on_gpu)
add_test_suite(unit_tests unit)

# The backends call the driver, so their unit tests are a separate program that links the simulator.
add_test_objects(backend_objects unit/backends/*.cpp)
add_executable(backend_tests)
target_link_libraries(backend_tests PRIVATE backend_objects gputime_internals simulated_gpu)
add_test_suite(backend_tests backend CLOCK events)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cu support/*.cpp)
list(FILTER support_sources EXCLUDE REGEX "/on_(simulator|gpu)\\.cpp$")
add_test_objects(support_objects ${support_sources})
add_test_objects(simulator_objects support/on_simulator.cpp)

find_test_sources(contract_sources contract/*.cu contract/*.cpp)
add_test_objects(contract_objects ${contract_sources})
link_for_each_platform(contract contract_objects support_objects)
target_link_libraries(contract_sim PRIVATE simulator_objects)
add_dependencies(contract_sim test_programs)
add_contract_suites(contract_sim contract)
add_test_suite(contract_sim contract CASES "~[cupti]~[auto]" CLOCK events TITLE "contract without CUPTI")

find_test_sources(simulated_sources simulated/*.cu simulated/*.cpp simulator/*_test.cu)
add_test_objects(simulated_objects ${simulated_sources})
target_link_libraries(simulated_objects PRIVATE benchmark::benchmark)
# Without inlining, the linker keeps the first copy of a function that two files define.
add_test_objects(no_exceptions_objects simulated/no_exceptions/callers.cu OPTIMIZATION -O0)
target_compile_options(no_exceptions_objects PRIVATE
  $<IF:$<CUDA_COMPILER_ID:NVIDIA>,-Xcompiler=-fno-exceptions,-fno-exceptions>)
add_test(NAME "simulated: every caller of a throwing function is marked" COMMAND
  ${CMAKE_CURRENT_SOURCE_DIR}/simulated/no_exceptions/check_exception_tags
  $<TARGET_OBJECTS:no_exceptions_objects>)
set_tests_properties("simulated: every caller of a throwing function is marked"
  PROPERTIES LABELS simulated)
add_executable(simulated_tests)
target_link_libraries(simulated_tests PRIVATE
  no_exceptions_objects simulated_objects support_objects simulator_objects gputime_on_sim)
add_dependencies(simulated_tests test_programs)
add_test_suite(simulated_tests simulated CLOCK events)

if(GPUTIME_BUILD_GPU_TESTS)
  add_test_objects(real_gpu_objects support/on_gpu.cpp)
  target_link_libraries(contract_gpu PRIVATE real_gpu_objects)
  add_dependencies(contract_gpu test_programs)

  # A separate program, because loading cuBLAS and cuSPARSE adds to the start of every test case.
  add_test_objects(gpu_objects gpu/*.cu gpu/*.cpp)
  add_executable(gpu_tests)
  target_link_libraries(gpu_tests PRIVATE gpu_objects support_objects real_gpu_objects
    with_kernels gputime_on_gpu real_gpu CUDA::cublas CUDA::cusparse)

  foreach(program contract_gpu gpu_tests)
    if(gputime_skips_gpu_optimization)
      add_contract_suites(${program} gpu)  # Every case that times a GPU is skipped.
    else()
      add_contract_suites(${program} gpu RUN_SERIAL ON)
    endif()
  endforeach()

  # No ctest test runs these programs, only scripts/gpu_suite.
  add_executable(healthy EXCLUDE_FROM_ALL gpu/healthy/healthy.cu)
  target_include_directories(healthy PRIVATE ${PROJECT_SOURCE_DIR}/examples)
  target_link_libraries(healthy PRIVATE gputime_on_gpu CUDA::cublas)
  add_executable(run_libraries EXCLUDE_FROM_ALL gpu/run/libraries.cu)
  target_link_libraries(run_libraries PRIVATE real_gpu CUDA::cublas)
  add_subdirectory(gpu/coexistence EXCLUDE_FROM_ALL)
  add_custom_target(gpu_suite_programs)
  add_dependencies(gpu_suite_programs healthy run_libraries coexistence_programs)
endif()

# The binding tests are single-threaded, and the thread sanitizer cannot track MPI's own threads.
if(NOT thread IN_LIST GPUTIME_SANITIZERS)
  add_subdirectory(bindings)
  set(MPI_CXX_SKIP_MPICXX ON)  # Only the C interface is used.
  find_package(MPI COMPONENTS CXX)
endif()
if(MPI_FOUND)
  add_subdirectory(mpi)
endif()

if(GPUTIME_BUILD_CONSUMER_TESTS)
  add_subdirectory(consumer)
  add_subdirectory(docs)
  add_subdirectory(lint)
  add_test(NAME "html: the report in a browser"
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/html/check $<TARGET_FILE:gputime_command>)
  set_tests_properties("html: the report in a browser" PROPERTIES
    LABELS html TIMEOUT 300 SKIP_RETURN_CODE 77)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/header_checks.cmake)
