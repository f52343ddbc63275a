add_library(pitfall_support OBJECT support.cpp)
target_include_directories(pitfall_support PUBLIC ..)
target_link_libraries(pitfall_support PUBLIC gputime_on_gpu)

foreach(pitfall billed_for_startup billed_for_contexts never_launched moving_spikes gpu_seems_unused)
  add_executable(${pitfall} ${pitfall}.cu)
  target_link_libraries(${pitfall} PRIVATE pitfall_support)
  add_example_test("${pitfall} reports that there is no GPU" 0 "No GPU was used" ${pitfall})
endforeach()

# Machine code for Turing only, with no PTX that another GPU could compile.
set_target_properties(never_launched PROPERTIES CUDA_ARCHITECTURES 75-real)
