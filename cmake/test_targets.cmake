# Functions that turn the directories of tests/ into programs and ctest tests.
gputime_require_package(benchmark)
gputime_require_package(Catch2)
if(TARGET Catch2)  # Downloaded, not installed.
  FetchContent_GetProperties(Catch2 SOURCE_DIR catch2_source)
  include(${catch2_source}/extras/Catch.cmake)
else()
  include(${Catch2_DIR}/Catch.cmake)
endif()

# Test code has its own optimization level: optimizing assertions takes longer than running them.
set(GPUTIME_TEST_OPTIMIZATION -O0 CACHE STRING "Optimization flag for the tests' own code")
gputime_set_directory_optimization("")

set(programs_directory ${CMAKE_CURRENT_BINARY_DIR}/programs)
set(runtime_sim simulated_gpu)
set(runtime_gpu real_gpu)
set(platforms sim)
if(GPUTIME_BUILD_GPU_TESTS)
  list(APPEND platforms gpu)
endif()

# Sets `output` to the sources that match the glob patterns. Under the thread sanitizer, omits each
# *_test file that runs on one thread. A file counts as threaded if it includes <thread> or
# <future>, or if its name shows that it tests threads of the library or of a child program.
function(find_test_sources output)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  if(thread IN_LIST GPUTIME_SANITIZERS)
    foreach(source IN LISTS sources)
      cmake_path(GET source STEM name)
      file(STRINGS ${source} thread_includes REGEX "^#include <(thread|future)>")
      if(name MATCHES "_test$" AND NOT thread_includes AND NOT name MATCHES "cupti|lifetime|command")
        list(REMOVE_ITEM sources ${source})
      endif()
    endforeach()
  endif()
  set(${output} ${sources} PARENT_SCOPE)
endfunction()

# add_test_objects(NAME PATTERN... [OPTIMIZATION FLAG])
#
# Compiles the sources that match the glob patterns into the object library NAME.
function(add_test_objects name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" OPTIMIZATION "")
  if(NOT arg_OPTIMIZATION)
    set(arg_OPTIMIZATION ${GPUTIME_TEST_OPTIMIZATION})
  endif()
  add_library(${name} OBJECT)
  add_sources(${name} ${arg_UNPARSED_ARGUMENTS})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  # Like GPUTIME_COMMAND, these absolute paths are not defined for CUDA sources.
  target_compile_definitions(${name} PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:GPUTIME_TEST_PROGRAMS="${programs_directory}">
    $<$<COMPILE_LANGUAGE:CXX>:GPUTIME_TEST_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures">)
  target_compile_options(${name} PRIVATE ${arg_OPTIMIZATION})
  target_link_libraries(${name} PRIVATE gputime_private with_command Catch2::Catch2)
endfunction()

# link_for_each_platform(NAME [MODULE] [WITHOUT_GPUTIME] OBJECT_LIBRARY...)
#
# Links the object libraries, in order, into the executables or modules NAME_sim and NAME_gpu.
function(link_for_each_platform name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "MODULE;WITHOUT_GPUTIME" "" "")
  list(TRANSFORM arg_UNPARSED_ARGUMENTS REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  foreach(platform IN LISTS platforms)
    if(arg_MODULE)
      add_library(${name}_${platform} MODULE ${objects})
    else()
      add_executable(${name}_${platform} ${objects})
    endif()
    if(arg_WITHOUT_GPUTIME)
      target_link_libraries(${name}_${platform} PRIVATE ${runtime_${platform}} ${CMAKE_DL_LIBS})
    else()
      target_link_libraries(${name}_${platform} PRIVATE gputime_on_${platform})
    endif()
  endforeach()
endfunction()

# Links programs/PLATFORM/NAME, for tests to run or load. Takes link_for_each_platform's arguments.
add_custom_target(test_programs)
function(add_test_program name)
  link_for_each_platform(program_${name} ${ARGN})
  foreach(platform IN LISTS platforms)
    set_target_properties(program_${name}_${platform} PROPERTIES OUTPUT_NAME ${name} PREFIX ""
      RUNTIME_OUTPUT_DIRECTORY ${programs_directory}/${platform}
      LIBRARY_OUTPUT_DIRECTORY ${programs_directory}/${platform})
    add_dependencies(test_programs program_${name}_${platform})
  endforeach()
endfunction()

# add_test_suite(TARGET LABEL [TITLE PREFIX] [CASES SPEC] [CLOCK NAME] [PROPERTIES NAME VALUE...])
#
# Registers each Catch2 test case as a ctest test, so that it has its own process and CUDA state.
# CLOCK is the value of GPUTIME_CLOCK, so that no suite depends on that setting's default.
function(add_test_suite target label)
  target_link_libraries(${target} PRIVATE Catch2::Catch2WithMain)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "TITLE;CASES;CLOCK" PROPERTIES)
  if(NOT arg_TITLE)
    set(arg_TITLE ${label})
  endif()
  if(arg_CLOCK)
    list(APPEND arg_PROPERTIES ENVIRONMENT GPUTIME_CLOCK=${arg_CLOCK})
  endif()
  # A skipped case exits with 4, but so does one with four failed assertions, so match the summary.
  catch_discover_tests(${target} TEST_PREFIX "${arg_TITLE}: " TEST_SPEC ${arg_CASES}
    DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${label} TIMEOUT 120
    SKIP_REGULAR_EXPRESSION "test cases: 1 . 1 skipped" ${arg_PROPERTIES})
endfunction()

# Runs each case under the default clock and under CUPTI, unless it is tagged [events] or [cupti].
# The remaining arguments are test properties.
function(add_contract_suites target label)
  add_test_suite(${target} ${label} CASES "~[cupti]" CLOCK auto PROPERTIES ${ARGN})
  add_test_suite(${target} ${label} CASES "~[events]" CLOCK cupti TITLE "${label} under CUPTI"
    PROPERTIES ${ARGN})
endfunction()
