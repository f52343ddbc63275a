#pragma once

#include "analysis/profile_tree.hpp"
#include "output/range_folding.hpp"

#include <cstddef>

namespace gputime::output {

/// Selects the regions with the largest displayed totals, and their ancestors.
///
/// @param folded The regions that are never selected.
/// @param is_host_only The result of `is_host_only_run` for the profile.
/// @param max_row_count The limit on the rows of the selected regions, including the rows of their
///     operations, except for the few operations that are listed as the longest of the run.
node_set select_largest_regions(const analysis::profile_tree& tree, const node_set& folded,
                                bool is_host_only, std::size_t max_row_count);

}  // namespace gputime::output
