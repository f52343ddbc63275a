# gputime_enable_unity_build(TARGET [SINGLE_UNIT])
#
# Compiles the sources of TARGET as one translation unit per directory and language, or, with
# SINGLE_UNIT, per language. Most of a small file's compile time is spent on headers and templates
# that the other files use too. A file with a comment that starts "Compiled alone" is excluded.
function(gputime_enable_unity_build target)
  cmake_parse_arguments(PARSE_ARGV 1 arg SINGLE_UNIT "" "")
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    file(STRINGS ${source} exclusion_comment REGEX "^// Compiled alone")
    if(exclusion_comment)
      continue()
    endif()
    if(arg_SINGLE_UNIT)
      set(group ${target})
    else()
      cmake_path(GET source PARENT_PATH directory)
      cmake_path(RELATIVE_PATH directory BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
      string(MAKE_C_IDENTIFIER "${directory}" group)
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
