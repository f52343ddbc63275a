set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

add_library(gputime_headers INTERFACE)
add_library(gputime::headers ALIAS gputime_headers)
set_target_properties(gputime_headers PROPERTIES EXPORT_NAME headers)
target_include_directories(gputime_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(gputime_headers INTERFACE cxx_std_17)  # nvcc's default.
target_link_libraries(gputime_headers INTERFACE CUDA::toolkit Threads::Threads ${CMAKE_DL_LIBS})

# Include paths and dependencies of gputime's own sources, which consumers do not get.
gputime_require_package(fmt)
gputime_require_package(nlohmann_json)
add_library(gputime_private INTERFACE)
target_compile_features(gputime_private INTERFACE cxx_std_23)
target_include_directories(gputime_private INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(gputime_private INTERFACE
  gputime::headers fmt::fmt-header-only nlohmann_json::nlohmann_json)

# CUPTI is loaded at run time, if at all, so only its headers and its directory are needed.
target_include_directories(gputime_private SYSTEM INTERFACE ${CUDAToolkit_CUPTI_INCLUDE_DIR})
cmake_path(GET CUDA_cupti_LIBRARY PARENT_PATH cupti_directory)
target_compile_definitions(gputime_private INTERFACE GPUTIME_CUPTI_DIRECTORY="${cupti_directory}")

set(generated_directory ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(GLOB assets CONFIGURE_DEPENDS output/html/*.css output/html/*.js output/html/*.html)
gputime_embed_files(${generated_directory}/output/html/assets.hpp gputime::output::assets ${assets})
target_include_directories(gputime_private INTERFACE ${generated_directory})

# The library is two translation units. Each unit costs about as much for the standard library and
# fmt as for a whole directory of sources, and the hot paths rely on inlining across files.
file(GLOB_RECURSE recording_sources CONFIGURE_DEPENDS
  core/*.cpp intercept/cupti_callback/*.cpp backends/*.cpp session/*.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
add_library(gputime_recording OBJECT ${recording_sources} ${binding_sources})

file(GLOB_RECURSE reporting_sources CONFIGURE_DEPENDS
  support/*.cpp model/*.cpp analysis/*.cpp output/*.cpp config/*.cpp)
add_library(gputime_reporting OBJECT ${reporting_sources})
gputime_reduce_optimization(gputime_reporting)

foreach(target gputime_recording gputime_reporting)
  gputime_enable_unity_build(${target} SINGLE_UNIT)
  target_link_libraries(${target} PRIVATE gputime_private)
endforeach()
set(library_objects $<TARGET_OBJECTS:gputime_recording> $<TARGET_OBJECTS:gputime_reporting>)

# libgputime, static or shared.
add_library(gputime_core ${library_objects})
set_target_properties(gputime_core PROPERTIES OUTPUT_NAME gputime EXPORT_NAME core
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_libraries(gputime_core PUBLIC gputime::headers)

# For gputime's own programs, which also call functions that a shared library does not export.
if(BUILD_SHARED_LIBS)
  add_library(gputime_internals STATIC EXCLUDE_FROM_ALL ${library_objects})
  target_link_libraries(gputime_internals PUBLIC gputime::headers)
else()
  add_library(gputime_internals ALIAS gputime_core)
endif()

# The target that consumers link. It calls the program's CUDA runtime, so it is always static.
add_library(gputime STATIC bindings/runtime/begin.cpp bindings/runtime/prewarm.cpp)
add_library(gputime::gputime ALIAS gputime)
set_target_properties(gputime PROPERTIES OUTPUT_NAME gputime_nonshared)
target_link_libraries(gputime PUBLIC gputime_core PRIVATE $<BUILD_INTERFACE:gputime_private>)

# Notifies the library of the program's CUDA calls. An object file, because the linker skips an
# archive member whose callers come later on the link line.
add_library(gputime_linker_wrappers OBJECT intercept/linker/wrappers.cpp)
add_library(gputime::reset ALIAS gputime_linker_wrappers)
set_target_properties(gputime_linker_wrappers PROPERTIES EXPORT_NAME reset)
target_link_libraries(gputime_linker_wrappers PRIVATE $<BUILD_INTERFACE:gputime_private>)
target_link_libraries(gputime INTERFACE gputime::reset $<TARGET_OBJECTS:gputime::reset>)
foreach(flag IN LISTS gputime_wrap_flags)
  target_link_options(gputime INTERFACE $<HOST_LINK:LINKER:${flag}>)
endforeach()

if(GPUTIME_BUILD_KERNELS)
  add_subdirectory(kernels)
endif()
if(GPUTIME_BUILD_FORTRAN)
  add_subdirectory(bindings/fortran)
endif()
if(GPUTIME_BUILD_COMMAND)
  add_subdirectory(cli)
endif()
