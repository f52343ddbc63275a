# One libFuzzer program for each file. The `fuzz` preset instruments the library for them.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} ${source})
  set_target_properties(fuzz_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(fuzz_${name} PRIVATE gputime_internals gputime_private)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
