// The options of `gputime run` that select NVTX ranges: --skip-steps, --domains and --max-depth.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "support/run_state_directory.hpp"

namespace gputime::cli {

struct range_selection {
  int skipped_step_count = 0;
  std::optional<int> max_depth;
  std::vector<std::string> domains;  ///< Empty to select all.
};

/// @throws gputime::error naming the option and its value, if that is invalid.
range_selection parse_range_selection(const run_options& options);

/// Sets the environment variables from which the injected library reads `selection`.
void export_range_selection(const range_selection& selection);

/// @return Lines for stderr that say which steps `processes` skipped, and which of the selected
/// domains did not exist.
std::string describe_selection(const range_selection& selection, const std::set<pid_t>& processes,
                               const support::run_state_directory& state_directory);

}  // namespace gputime::cli
