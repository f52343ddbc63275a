# Sets `output` to the linker's --wrap flag for each function in the tables of src/intercept/calls.
# The tables depend on CUDA_VERSION, so they are preprocessed, as they are for the wrappers.
function(gputime_get_wrap_flags output)
  find_file(cuda_header cuda.h PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH
    NO_CMAKE_FIND_ROOT_PATH NO_CACHE REQUIRED)
  file(STRINGS ${cuda_header} cuda_version REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")

  set(directory ${PROJECT_SOURCE_DIR}/src/intercept/calls)
  set(tables ${directory}/runtime_functions.inc ${directory}/driver_functions.inc)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tables})
  separate_arguments(compiler_arguments NATIVE_COMMAND "${CMAKE_CXX_COMPILER_ARG1}")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} ${compiler_arguments} -E -P -x c++
      -DCUDA_VERSION=${cuda_version}
      "-DGPUTIME_FUNCTION(symbol,suffix,count,describer)=symbol symbol##suffix"
      "-DGPUTIME_STREAM_CREATION(symbol,count)=symbol" "-DGPUTIME_CUSTOM(symbol)=symbol" ${tables}
    OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)

  string(REGEX MATCHALL "[A-Za-z0-9_]+" symbols "${symbols}")
  list(FILTER symbols INCLUDE REGEX "^(__)?cu")
  list(FILTER symbols EXCLUDE REGEX "_none$")
  list(TRANSFORM symbols PREPEND --wrap=)
  set(${output} ${symbols} PARENT_SCOPE)
endfunction()
