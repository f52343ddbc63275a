find_package(Python3 3.11 COMPONENTS Interpreter)
if(Python3_FOUND)
  set(name "lint: scripts/check_includes reports each kind of violation")
  add_test(NAME ${name}
    COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check_includes_test.py)
  set_tests_properties(${name} PROPERTIES LABELS lint TIMEOUT 120)
endif()
