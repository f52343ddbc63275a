# The library needs only C++. Enables CUDA, C and Fortran for the optional components.
include(CheckLanguage)
include(CMakeDependentOption)

# A CUDA project is often built entirely by nvcc's host compiler: at most GCC 13 with CUDA 12.4.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  message(FATAL_ERROR "gputime needs GCC 13 or later, and ${CMAKE_CXX_COMPILER} is "
    "${CMAKE_CXX_COMPILER_VERSION}. Set CC and CXX to a newer one.")
endif()
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(GPUTIME_BUILD_TESTS OR GPUTIME_BUILD_EXAMPLES OR GPUTIME_BUILD_BENCHMARKS)
  set(gputime_builds_programs ON)
else()
  set(gputime_builds_programs OFF)
endif()

if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})  # Found even when it is not on PATH.
endif()
cmake_dependent_option(GPUTIME_BUILD_KERNELS "Build gputime::kernels" ON
  "CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX}" OFF)

# Without a GPU, the kernels, examples and benchmarks only have to compile, link and start.
if(GPUTIME_FAST_COMPILE AND NOT EXISTS /dev/nvidiactl AND NOT EXISTS /dev/dxg)
  set(gputime_skips_gpu_optimization ON)
else()
  set(gputime_skips_gpu_optimization OFF)
endif()

if(GPUTIME_BUILD_KERNELS OR gputime_builds_programs)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    if(NOT gputime_builds_programs)
      set(CMAKE_CUDA_ARCHITECTURES all-major)  # A package may run on any GPU.
    elseif(EXISTS /dev/nvidiactl)
      set(CMAKE_CUDA_ARCHITECTURES native)
    elseif(gputime_skips_gpu_optimization)
      set(CMAKE_CUDA_ARCHITECTURES 75-virtual)  # PTX only, so ptxas does not run.
    endif()
  endif()
  enable_language(CUDA)
endif()

if(gputime_builds_programs)
  enable_language(C)
endif()

# As a subproject, gputime builds the Fortran module only if the parent project has enabled Fortran.
if(PROJECT_IS_TOP_LEVEL AND (GPUTIME_BUILD_FORTRAN OR NOT DEFINED GPUTIME_BUILD_FORTRAN))
  check_language(Fortran)
endif()
cmake_dependent_option(GPUTIME_BUILD_FORTRAN "Build gputime::fortran" ON CMAKE_Fortran_COMPILER OFF)
if(GPUTIME_BUILD_FORTRAN)
  enable_language(Fortran)
endif()
