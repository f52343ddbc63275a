#pragma once

#include <gputime/profile.hpp>

#include <set>
#include <string>
#include <vector>

namespace gputime::output {

/// The symbols and notes that a report uses, and that its legend must therefore explain.
struct legend_usage {
  bool upper_bound = false;           ///< "≤"
  bool unconfirmed_gpu_work = false;  ///< "?"
  bool overlap = false;               ///< "†"
  bool graph_replay = false;          ///< "‡"
  bool warm_up = false;               ///< "°"
  bool host_region = false;           ///< "(host)"
  bool failed_calls = false;          ///< "! 3 failed"
  bool call_before_context = false;   ///< "*"
  bool omitted_operations = false;    ///< "(3 more)"
  bool shapes_differ = false;         ///< "≠"
  std::set<untimed_cause> untimed_causes;
};

/// @param usage The symbols and notes to explain.
/// @param data The profile, which determines the fixes that its user can apply.
/// @return One paragraph for each symbol or note that `usage` lists.
std::vector<std::string> format_legend(const legend_usage& usage, const profile& data);

}  // namespace gputime::output
