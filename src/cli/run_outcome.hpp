#pragma once

#include <set>
#include <string>

#include "cli/child_process.hpp"
#include "support/run_state_directory.hpp"

namespace gputime::cli {

struct run_outcome {
  std::set<pid_t> profiled_processes;  ///< Those that started CUDA and have a report.
  bool has_no_profile = false;  ///< The program exited normally, and no process had a profile.
};

/// Reports the last checkpoint of each process of a `gputime run` that ended without a report, and
/// explains each missing report on stderr.
/// @param program The program's escaped name.
/// @param child_exit How the process that the command started terminated.
/// @param state_directory The stages and checkpoints that the run's processes recorded.
run_outcome recover_missing_reports(const std::string& program, const exit_status& child_exit,
                                    const support::run_state_directory& state_directory);

}  // namespace gputime::cli
