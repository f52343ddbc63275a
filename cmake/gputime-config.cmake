include(CMakeFindDependencyMacro)
if(NOT CMAKE_CXX_COMPILER_LOADED)
  enable_language(CXX)  # So that CMake links a C or Fortran program with the C++ standard library.
endif()
find_dependency(CUDAToolkit 12.4)
find_dependency(Threads)

include(${CMAKE_CURRENT_LIST_DIR}/gputime-targets.cmake)

foreach(gputime_component IN LISTS gputime_FIND_COMPONENTS)
  if(gputime_FIND_REQUIRED_${gputime_component} AND NOT TARGET gputime::${gputime_component})
    set(gputime_FOUND FALSE)
    set(gputime_NOT_FOUND_MESSAGE "This gputime was built without gputime::${gputime_component}.")
  endif()
endforeach()
