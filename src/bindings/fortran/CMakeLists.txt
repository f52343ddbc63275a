set(modules ${CMAKE_CURRENT_BINARY_DIR}/modules)
add_library(gputime_fortran STATIC gputime.f90 prewarming.f90)
add_library(gputime::fortran ALIAS gputime_fortran)
set_target_properties(gputime_fortran PROPERTIES
  EXPORT_NAME fortran Fortran_MODULE_DIRECTORY ${modules})
target_include_directories(gputime_fortran INTERFACE $<BUILD_INTERFACE:${modules}>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/gputime/fortran>)
target_link_libraries(gputime_fortran PUBLIC gputime::gputime)
