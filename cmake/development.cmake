# Settings for developing gputime. They do not apply when it is a subproject.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CUDA_STANDARD 20)  # The newest that nvcc supports.
foreach(language C CXX CUDA)
  set(CMAKE_${language}_EXTENSIONS OFF)
endforeach()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Passes the given flags to the host compiler, directly or through nvcc.
function(gputime_add_host_flags)
  foreach(flag IN LISTS ARGN)
    add_compile_options(
      $<$<COMPILE_LANGUAGE:C,CXX>:${flag}> $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${flag}>)
  endforeach()
endfunction()

gputime_add_host_flags(-Wall -Wextra -Wconversion -Wshadow)
# The code that nvcc generates fails -Wpedantic, so for .cu files only clang-tidy applies it.
add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-Wpedantic>)
add_compile_options("$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-std=f2008;-Wall;-Wextra;-Wpedantic>")

set(GPUTIME_SANITIZERS "" CACHE STRING "Sanitizers to build with, such as address;undefined")
foreach(sanitizer IN LISTS GPUTIME_SANITIZERS)
  gputime_add_host_flags(-fsanitize=${sanitizer} -fno-sanitize-recover=${sanitizer} -g1)
  add_link_options(-fsanitize=${sanitizer})
endforeach()

if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-sign-conversion>)  # Matches GCC's -Wconversion.
endif()
