# Third-party libraries: an installed package if there is one, a pinned download otherwise.
include(FetchContent)

# The minimum version, the repository and the tag to download.
set(gputime_pin_fmt 9.1 fmtlib/fmt 12.2.0)
set(gputime_pin_nlohmann_json 3.11 nlohmann/json v3.12.0)
set(gputime_pin_Catch2 3.4 catchorg/Catch2 v3.16.0)
set(gputime_pin_CLI11 2.1 CLIUtils/CLI11 v2.7.2)
set(gputime_pin_benchmark 1.7 google/benchmark v1.9.5)

function(gputime_download_package package repository tag)
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)  # Lets the variables below override their options.
  set(BUILD_SHARED_LIBS OFF)
  set(FMT_INSTALL OFF)
  set(BENCHMARK_ENABLE_INSTALL OFF)
  set(BENCHMARK_ENABLE_TESTING OFF)
  # Warnings in third-party code must not fail the build.
  set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
  FetchContent_Declare(${package}
    GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} GIT_SHALLOW ON SYSTEM)
  FetchContent_MakeAvailable(${package})
endfunction()

# Makes the targets of `package` available in the calling directory.
function(gputime_require_package package)
  set(pin ${gputime_pin_${package}})
  list(POP_FRONT pin minimum_version)
  find_package(${package} ${minimum_version} CONFIG QUIET)
  if(NOT ${package}_FOUND)
    message(STATUS "No ${package} ${minimum_version} or later is installed: downloading it")
    gputime_download_package(${package} ${pin})
  endif()
endfunction()
