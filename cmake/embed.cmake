# Writes `header`, which defines each given text file as a constant in `namespace`: page.css becomes
# page_css.
function(gputime_embed_files header namespace)
  set(constants "")
  foreach(file IN LISTS ARGN)
    cmake_path(GET file FILENAME name)
    string(MAKE_C_IDENTIFIER ${name} name)
    file(READ ${file} text)
    string(APPEND constants
      "inline constexpr std::string_view ${name} = R\"embedded(${text})embedded\";\n")
  endforeach()
  file(CONFIGURE OUTPUT ${header} @ONLY CONTENT
    "#pragma once\n#include <string_view>\nnamespace @namespace@ {\n@constants@}\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
endfunction()
