# Runs `command`, and fails unless it exits with `expected_status` and its output matches
# `expected_pattern`. ctest itself can check only one of the two.
execute_process(COMMAND ${command} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
message("${output}")
if(NOT status STREQUAL expected_status)
  message(FATAL_ERROR "Expected exit status ${expected_status}, got ${status}")
elseif(NOT output MATCHES "${expected_pattern}")
  message(FATAL_ERROR "Expected output matching: ${expected_pattern}")
endif()
