# Compiles through ccache, if it is installed, so that all checkouts of gputime share results.
find_program(GPUTIME_CCACHE_PROGRAM ccache)
if(NOT GPUTIME_CCACHE_PROGRAM OR CMAKE_CXX_COMPILER_LAUNCHER)
  return()
endif()

# The next three settings keep the checkout's path out of the cache key.
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)
set(ccache_environment CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1)
# A compiler on PATH may be a wrapper script, whose timestamp does not change on an upgrade.
list(APPEND ccache_environment "CCACHE_COMPILERCHECK=%compiler% --version")

set(CMAKE_C_COMPILER_LAUNCHER env ${ccache_environment} ${GPUTIME_CCACHE_PROGRAM})
set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_C_COMPILER_LAUNCHER})
# `nvcc -E` preprocesses for the device only, so its output omits host-only code. Depend mode hashes
# the source files instead.
set(CMAKE_CUDA_COMPILER_LAUNCHER env ${ccache_environment} CCACHE_DEPEND=1 ${GPUTIME_CCACHE_PROGRAM})
