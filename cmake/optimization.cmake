# Lower optimization levels for code whose compile time exceeds its run time during development.

# Replaces the build type's -O flag with `flag` in the current directory and its subdirectories.
# The old flag is removed, because nvcc warns if it is given two.
function(gputime_set_directory_optimization flag)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
  foreach(variable CMAKE_CXX_FLAGS_${build_type} CMAKE_CUDA_FLAGS_${build_type})
    string(REGEX REPLACE "-O[0-3gs]" "" other_flags "${${variable}}")
    set(${variable} "${other_flags} ${flag}" PARENT_SCOPE)
  endforeach()
endfunction()

# Under GPUTIME_FAST_COMPILE, compiles the given C++ targets at -Og. GCC compiles template-heavy
# code slightly faster at -Og than at -O0, and in about half the time of -O3.
function(gputime_reduce_optimization)
  if(GPUTIME_FAST_COMPILE)
    foreach(target IN LISTS ARGN)
      target_compile_options(${target} PRIVATE -Og)
    endforeach()
  endif()
endfunction()
