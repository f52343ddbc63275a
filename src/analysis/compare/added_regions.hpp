// The time that regions which only the new run has add to it.
#pragma once

#include <gputime/profile.hpp>

#include <optional>
#include <span>

#include "analysis/compare/checks.hpp"

namespace gputime::analysis {

/// Estimates the wall times of two runs whose common regions have equal call counts. An added
/// region may be new work, or a new timer around existing work, and only the first lengthens the
/// run.
///
/// @param before The profile of the old run.
/// @param after The profile of the new run.
/// @param pairs The result of `match_items`.
/// @return Both times. Empty unless added regions account for at least half of an increase.
std::optional<estimate_pair> estimate_wall_times(const profile& before, const profile& after,
                                                 std::span<const item_pair> pairs);

}  // namespace gputime::analysis
