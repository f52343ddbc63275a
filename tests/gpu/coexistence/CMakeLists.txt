# The programs of the script `run`: regions, regions.so and redirect_dlopen.so.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_library(coexistence_objects OBJECT regions.cu)
target_include_directories(coexistence_objects PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(coexistence_objects PRIVATE gputime::headers)
add_executable(coexistence_executable)
add_library(coexistence_module MODULE)
foreach(target coexistence_executable coexistence_module)
  target_link_libraries(${target} PRIVATE coexistence_objects gputime_on_gpu CUDA::cublas)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME regions PREFIX "")
endforeach()

add_library(redirect_dlopen MODULE redirect_dlopen.cpp)
set_target_properties(redirect_dlopen PROPERTIES PREFIX "")
target_link_libraries(redirect_dlopen PRIVATE ${CMAKE_DL_LIBS})

add_custom_target(coexistence_programs)
add_dependencies(coexistence_programs coexistence_executable coexistence_module redirect_dlopen)
