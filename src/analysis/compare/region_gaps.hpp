// The time between a run's outermost regions, which no region's statistics include.
#pragma once

#include <gputime/profile.hpp>

#include <optional>

#include "analysis/compare/checks.hpp"

namespace gputime::analysis {

/// Estimates the total time between the outermost regions of two runs with equal call counts.
///
/// @param before The profile of the old run.
/// @param after The profile of the new run.
/// @param threshold The largest relative difference to ignore: 0.05 for 5%.
/// @return Both times. Empty if a run does not record when its regions began, or if the time from
///     the first region to the last has not risen correspondingly and by more than `threshold`.
std::optional<estimate_pair> estimate_region_gaps(const profile& before, const profile& after,
                                                  double threshold);

}  // namespace gputime::analysis
