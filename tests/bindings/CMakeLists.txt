# Tests that need a C or Fortran compiler, on the simulated GPU. The other tests of the C interface
# are in contract/c_test.cu and simulated/c_test.cu.
function(add_c_test name source definition expected_pattern)
  string(MAKE_C_IDENTIFIER "c_${name}" program)
  add_executable(${program} ${source})
  target_compile_definitions(${program} PRIVATE ${definition})
  target_link_libraries(${program} PRIVATE gputime_on_sim)
  add_output_test("bindings: C, ${name}" bindings 0 "${expected_pattern}" ${program})
endfunction()

add_c_test(example ${PROJECT_SOURCE_DIR}/examples/c/quick_start.c ""
  "allocate +1 .*upload +20 +107 ms .*copy +20 ")
add_c_test(disabled default_stream.c GPUTIME_DISABLE "^$")
add_c_test("legacy stream" default_stream.c "" "probe +1 +5\\.0. ms")
add_c_test("per-thread stream" default_stream.c CUDA_API_PER_THREAD_DEFAULT_STREAM
  "probe +1 +(999 µs|1\\.0. ms)")

if(GPUTIME_BUILD_FORTRAN)
  add_executable(fortran_test fortran_test.f90)
  target_link_libraries(fortran_test PRIVATE gputime::fortran simulated_gpu)
  # 10, 20 and 30 memsets, each followed by a 1 µs gap except the last.
  string(JOIN ".*" expected_pattern "typo" "cannot write .profile.docx" "\nhost +- +1 "
    "\n  pointer +0 +1 +21[56] µs" "27.. GB/s" "\n  integer +0 +1 +43[12] µs" "23[12]. GFLOP/s"
    "\n  default +0 +1 +64[89] µs")
  add_output_test("bindings: Fortran" bindings 0 "${expected_pattern}" fortran_test)
  set_tests_properties("bindings: Fortran" PROPERTIES FAIL_REGULAR_EXPRESSION forgotten)
  set_property(TEST "bindings: Fortran" APPEND PROPERTY ENVIRONMENT LOCAL_RANK=3 GPUTIME_OUTPUT=none)
endif()
