// The parts of a report that describe the whole run.
#pragma once

#include "output/styled_text.hpp"

#include <gputime/profile.hpp>

#include <string>
#include <vector>

namespace gputime::output {

/// @return Whether `data` has only host times.
bool is_host_only_run(const profile& data);

/// @return Whether each region needs its device ordinal shown. In a merged profile, a region spans
/// many devices.
inline bool needs_device_column(const profile& data) {
  return data.devices.size() > 1 && !data.ranks;
}

/// @return One line with the ranks, devices, driver version, clock and wall time.
std::string format_heading(const profile& data);

/// @return The lines below the heading, such as the start-up cost and warnings about missing data.
std::vector<styled_text> list_run_notes(const profile& data);

/// @param ranks Ranks whose `missing` is not empty.
/// @return For example "Missing ranks 1, 4-7 (5 of 8)."
std::string describe_missing_ranks(const merged_ranks& ranks);

}  // namespace gputime::output
