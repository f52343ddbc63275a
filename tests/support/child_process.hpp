// Runs a child process and captures its output.
#pragma once

#include <support/temporary_directory.hpp>

#include <filesystem>
#include <string>
#include <vector>

namespace test {

/// @return The contents of the file at `path`, or an empty string if it cannot be read.
std::string read_file(const std::filesystem::path& path);

struct process_result {
  int exit_status = 0;  ///< 128 plus the signal number if a signal terminated the process.
  std::string standard_output;
  std::string standard_error;
};

/// Runs `command` through env(1) and waits for it to exit. The child inherits this process's
/// environment, in which GPUTIME_CLOCK is always set (see pinned_clock.cpp).
/// @param environment Variables to add or override, such as "GPUTIME=off".
process_result run_process(const std::vector<std::string>& command,
                           const std::vector<std::string>& environment = {});

}  // namespace test
