#pragma once

#include "support/launcher.hpp"

#include <gputime/profile.hpp>
#include <gputime/settings.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace gputime::output {

enum class write_trigger : std::uint8_t {
  /// Writes every destination. Each failure prints a line, and the table then goes to stderr once.
  exit,
  /// Writes only files. A destination's failure prints a line the first time.
  interval
};

/// Writes `data` to each of `destinations`, and reports failures on stderr.
///
/// In a multi-rank job the rank is inserted into each file name. Only rank 0 prints its table on
/// stderr; the other ranks print their failures. Under `gputime run`, every process but the first
/// to write a given file inserts its pid into the name.
///
/// @param trigger Why the profile is being written, which selects the destinations.
/// @param is_forked_child If true, the pid is inserted into each file name that lacks `{pid}`, so
/// that a child never replaces its parent's file.
void publish_profile(const profile& data, const std::vector<std::string>& destinations,
                     write_trigger trigger, bool is_forked_child) noexcept;

/// Writes `data` to each of `destinations` as `process` would have at its exit.
/// @throws std::system_error if stderr cannot be written.
void publish_for_process(const profile& data, const std::vector<std::string>& destinations,
                         const support::process_identity& process);

/// Replaces each output file that an earlier run left with an empty, partial profile, so that it
/// cannot be mistaken for this run's if the process ends without a report. Each file is replaced at
/// most once in a run. A failure is left for the report to describe.
///
/// @param configuration Lists the outputs. Nothing is replaced unless its regions are on.
/// @param is_forked_child If true, nothing is replaced, because the outputs are the parent's.
void replace_stale_files(const settings& configuration, bool is_forked_child) noexcept;

}  // namespace gputime::output
