gputime_require_package(CLI11)
find_package(OpenMP REQUIRED COMPONENTS CXX)
if(gputime_skips_gpu_optimization)
  gputime_set_directory_optimization(-O0)
  set_source_files_properties(laplace/cpu.cpp PROPERTIES COMPILE_OPTIONS -O3)  # Runs without a GPU.
endif()

add_executable(quick_start quick_start.cu)
target_link_libraries(quick_start PRIVATE gputime_on_gpu)

add_executable(measure measure.cu)
target_link_libraries(measure PRIVATE gputime_on_gpu)

add_executable(pipeline pipeline/pipeline.cu)
target_include_directories(pipeline PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(pipeline PRIVATE gputime_on_gpu)

foreach(example laplace coo_to_csr)
  file(GLOB sources CONFIGURE_DEPENDS ${example}/*.cpp ${example}/*.cu)
  add_executable(${example} ${sources})
  target_include_directories(${example} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${example} PRIVATE gputime_on_gpu CLI11::CLI11 OpenMP::OpenMP_CXX)
  # Optimizing the option parser would double the example's build time.
  set_source_files_properties(${example}/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
endforeach()
# A user's project links gputime::kernels, which contains both object libraries.
target_link_libraries(laplace PRIVATE gputime_jacobi_objects)
target_link_libraries(coo_to_csr PRIVATE gputime_coo_to_csr_objects CUDA::cusparse)

# add_example_test(NAME EXPECTED_STATUS EXPECTED_PATTERN PROGRAM [ARGUMENT...])
#
# An output test that runs with every GPU hidden.
function(add_example_test name)
  add_output_test("example: ${name}" example ${ARGN})
  set_property(TEST "example: ${name}" APPEND PROPERTY ENVIRONMENT
    CUDA_VISIBLE_DEVICES=-1 OMP_WAIT_POLICY=passive)  # Other tests share the cores.
endfunction()

file(STRINGS laplace/published_residuals.txt residuals)
list(JOIN residuals "\n +[1-9]00 +" residuals)
add_example_test("laplace reproduces the published residuals" 0 "${residuals}" laplace --paths openmp)
add_example_test("laplace falls back to CPU paths that agree" 0
  "No GPU was used.*serial +openmp\n.*sweep +150 " laplace --size 67 --iterations 150)
add_example_test("laplace fails if its only path needs a missing GPU" 1 "No GPU was used"
  laplace --paths gpu)
add_example_test("laplace rejects a grid with no interior cells" 105 "--size"
  laplace --size 2)
add_example_test("coo_to_csr reports that there is no GPU" 1 "No GPU was used" coo_to_csr)
add_example_test("quick_start reports that there is no GPU" 1 "[Nn]o .*(GPU|driver|device)" quick_start)
add_example_test("pipeline reports that there is no GPU" 1 "[Nn]o .*(GPU|driver|device)" pipeline)

add_executable(quick_start_c c/quick_start.c)
target_link_libraries(quick_start_c PRIVATE gputime_on_gpu)
add_example_test("quick_start_c reports that there is no GPU" 1 "no GPU to prewarm" quick_start_c)

if(GPUTIME_BUILD_FORTRAN)
  add_subdirectory(fortran)
endif()
add_subdirectory(pitfalls)
