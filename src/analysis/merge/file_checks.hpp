// Checks of the files of a merge, for repeated and stale ones that their ranks and jobs do not
// show.
#pragma once

#include <gputime/profile.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gputime::analysis {

/// What the checks need from one file, so that its profile need not stay in memory.
struct merge_file {
  std::string name;  ///< Its name in messages, already quoted and escaped.
  run_environment environment;
  std::uint64_t digest = 0;  ///< The result of `compute_digest`.
  duration wall{};           ///< `profile::wall`.
  /// Since an epoch that all the files share. Empty if it is not a regular file.
  std::optional<duration> modification_time;
};

/// @return A warning if some `files` may be from an earlier run, but may also have been copied.
/// @throws gputime::error If two `files` have the same profile, or if the modification times show
///     that some are from an earlier run. The message names the files.
std::optional<std::string> check_merge_files(const std::vector<merge_file>& files);

}  // namespace gputime::analysis
