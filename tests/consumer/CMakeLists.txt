if(GPUTIME_BUILD_FORTRAN)
  set(extra_languages Fortran)
endif()

# Adds a test that runs `case` of the script `check` with the Toolkit that contains `nvcc`. The
# remaining arguments override environment variables.
function(add_consumer_test name label case nvcc)
  cmake_path(GET nvcc PARENT_PATH bin_directory)
  cmake_path(GET bin_directory PARENT_PATH toolkit)
  set(environment BUILD_DIRECTORY=${PROJECT_BINARY_DIR} LIBDIR=${CMAKE_INSTALL_LIBDIR}
    CMAKE_GENERATOR=${CMAKE_GENERATOR} EXTRA_LANGUAGES=${extra_languages}
    CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER} FC=${CMAKE_Fortran_COMPILER}
    NVCC=${nvcc} CUDAToolkit_ROOT=${toolkit} CUDA_LIB=${CUDAToolkit_LIBRARY_DIR} ${ARGN})
  add_test(NAME "consumer: ${name}" COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${case})
  set_tests_properties("consumer: ${name}" PROPERTIES LABELS ${label} ENVIRONMENT "${environment}"
    COST 100)  # The longest tests start first.
endfunction()

set(nvcc ${CUDAToolkit_BIN_DIR}/nvcc)
add_consumer_test("find_package, from CPack's archive" consumer find_package ${nvcc})
add_consumer_test("pkg-config, from CPack's archive" consumer pkg-config ${nvcc})
add_consumer_test("headers only, with nvcc -I include" consumer headers ${nvcc})

# The remaining tests compile gputime again, so only `./dev consumers` runs them.
add_consumer_test("add_subdirectory, shared, then installed" from-source add_subdirectory ${nvcc})

# This case compiles all of src/, so it runs on the oldest toolchain if that is installed.
set(oldest_toolchain "$ENV{GPUTIME_OLDEST_TOOLCHAIN}")
if(oldest_toolchain)
  set(gcc ${oldest_toolchain}/gcc/bin/x86_64-conda-linux-gnu)
  add_consumer_test("FetchContent, on the oldest compilers" from-source FetchContent
    ${oldest_toolchain}/cuda/bin/nvcc CC=${gcc}-gcc CXX=${gcc}-g++
    "NVCC_PREPEND_FLAGS=-ccbin ${gcc}-g++" CMAKE_PREFIX_PATH=${oldest_toolchain}/gcc EXTRA_LANGUAGES=)
else()
  add_consumer_test("FetchContent" from-source FetchContent ${nvcc})
endif()
