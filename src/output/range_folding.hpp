#pragma once

#include "analysis/profile_tree.hpp"

#include <gputime/profile.hpp>

#include <unordered_set>

namespace gputime::output {

using node_set = std::unordered_set<const analysis::profile_node*>;

/// Selects the NVTX ranges that a report hides by default: those with no GPU work and little host
/// time, of which a compiler or a framework emits thousands. Only a profile from `gputime run` has
/// NVTX ranges, so nothing is selected in any other.
///
/// @param data The profile.
/// @param tree The tree of `data`.
/// @return The ranges to hide, including all their descendants.
node_set select_folded_ranges(const profile& data, const analysis::profile_tree& tree);

}  // namespace gputime::output
