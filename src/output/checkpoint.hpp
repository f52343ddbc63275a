// Under `gputime run`, each process saves its results periodically, so that the command can report
// them if the process ends without a report.
#pragma once

#include "support/launcher.hpp"
#include "support/run_state_directory.hpp"

#include <gputime/profile.hpp>

#include <optional>
#include <string>
#include <vector>

namespace gputime::output {

struct checkpoint {
  support::process_identity process;
  std::vector<std::string> destinations;
  profile data;
};

/// Replaces this process's checkpoint. If that fails, the previous one remains.
void write_checkpoint(const support::run_state_directory& directory,
                      const support::process_identity& process,
                      const std::vector<std::string>& destinations, const profile& data);

/// @return The last checkpoint of the process `pid`; empty if it has none.
/// @throws gputime::error if the checkpoint's profile is invalid.
std::optional<checkpoint> read_checkpoint(const support::run_state_directory& directory, pid_t pid);

}  // namespace gputime::output
