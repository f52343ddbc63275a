# The target `header_checks`: each header compiles alone as C++17, and all compile under nvcc.
set(include_directory ${PROJECT_SOURCE_DIR}/include)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${include_directory}
  ${include_directory}/*.h ${include_directory}/*.hpp)
add_library(header_checks OBJECT EXCLUDE_FROM_ALL)
target_link_libraries(header_checks PRIVATE benchmark::benchmark gputime::headers)
set_target_properties(header_checks PROPERTIES C_STANDARD 99 CXX_STANDARD 17 CUDA_STANDARD 17)
target_compile_options(header_checks PRIVATE -O0)
if(MPI_FOUND)
  target_link_libraries(header_checks PRIVATE MPI::MPI_CXX)
else()
  list(REMOVE_ITEM headers gputime/with/mpi.hpp)
endif()

# Generates `source`, which includes the given headers, and adds it to the target.
function(add_header_check source)
  list(TRANSFORM ARGN REPLACE ".+" "#include <\\0>\n" OUTPUT_VARIABLE lines)
  string(CONCAT includes ${lines})
  file(CONFIGURE OUTPUT header_checks/${source} CONTENT "${includes}")
  target_sources(header_checks PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/header_checks/${source})
endfunction()

add_header_check(all.cu ${headers})
add_header_check(c99.c gputime/gputime.h)
foreach(header IN LISTS headers)
  add_header_check(${header}.cpp ${header})
  # Code under __CUDACC__ may need an include whose absence the host compiler cannot detect.
  file(STRINGS ${include_directory}/${header} nvcc_conditions REGEX __CUDACC__)
  if(nvcc_conditions)
    add_header_check(${header}.cu ${header})
  endif()
endforeach()
