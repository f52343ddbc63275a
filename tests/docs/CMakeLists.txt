# Checks the documentation's links, and compiles its code blocks in each language.
find_package(Python3 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  return()
endif()

function(add_docs_test name)
  add_test(NAME "docs: ${name}" COMMAND_EXPAND_LISTS
    COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check ${ARGN})
  set_tests_properties("docs: ${name}" PROPERTIES LABELS docs TIMEOUT 120)
endfunction()

set(include_flags ${PROJECT_SOURCE_DIR}/include ${CUDAToolkit_INCLUDE_DIRS} ${MPI_CXX_INCLUDE_DIRS})
list(TRANSFORM include_flags PREPEND -I)

add_docs_test(links links)
add_docs_test("C blocks" c ${CMAKE_C_COMPILER} -std=c99 -Werror ${include_flags})
if(CMAKE_CUDA_HOST_COMPILER)
  set(host_compiler -ccbin=${CMAKE_CUDA_HOST_COMPILER})
endif()
if(MPI_FOUND)
  add_docs_test("C++ blocks" cpp ${CMAKE_CUDA_COMPILER} -std=c++17 -DOMPI_SKIP_MPICXX
    ${include_flags} ${host_compiler}
    -I$<TARGET_PROPERTY:benchmark::benchmark,INTERFACE_INCLUDE_DIRECTORIES>)
endif()
if(GPUTIME_BUILD_FORTRAN)
  add_docs_test("Fortran blocks" fortran ${CMAKE_Fortran_COMPILER}
    -I$<TARGET_PROPERTY:gputime_fortran,Fortran_MODULE_DIRECTORY>)
endif()
