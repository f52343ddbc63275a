if(gputime_skips_gpu_optimization)
  gputime_set_directory_optimization(-O0)
endif()

# Always static, so that it shares the program's CUDA runtime, whether that is static or shared.
add_library(gputime_kernels STATIC)
add_library(gputime::kernels ALIAS gputime_kernels)
set_target_properties(gputime_kernels PROPERTIES EXPORT_NAME kernels CUDA_RUNTIME_LIBRARY None)
target_link_libraries(gputime_kernels PUBLIC gputime::gputime)

# One object library per algorithm, so that an example builds only the algorithm that it calls.
foreach(algorithm jacobi coo_to_csr)
  set(target gputime_${algorithm}_objects)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${algorithm}/*.cu ${algorithm}/*.cpp)
  add_library(${target} OBJECT ${sources})
  target_compile_features(${target} PRIVATE cuda_std_20 cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE gputime::headers)
  target_sources(gputime_kernels PRIVATE $<TARGET_OBJECTS:${target}>)
endforeach()
