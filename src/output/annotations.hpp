#pragma once

#include "analysis/profile_tree.hpp"
#include "output/legend.hpp"
#include "output/styled_text.hpp"

#include <string>
#include <vector>

namespace gputime::output {

/// @return The escaped name of `node`'s region, or its whole path if it has no parent in the tree.
std::string format_region_label(const analysis::profile_node& node);

/// What a report shows for a region in addition to its numbers.
struct region_annotations {
  std::string symbols;  ///< Such as "†"; the legend explains each.
  std::vector<styled_text> notes;
};

/// @param is_host_only The result of `is_host_only_run` for the profile.
/// @param usage Updated with the symbols and notes that the legend must explain.
/// @return The symbols and notes for `node`'s region.
region_annotations annotate_region(const analysis::profile_node& node, bool is_host_only,
                                   legend_usage& usage);

}  // namespace gputime::output
