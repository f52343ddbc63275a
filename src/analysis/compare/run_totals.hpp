// The total time of a run's regions, in which nested regions are not counted twice.
#pragma once

#include <gputime/profile.hpp>

#include <span>
#include <vector>

#include "analysis/compare/estimates.hpp"

namespace gputime::analysis {

/// Bounds on the total time that the busiest rank spent in some regions. They differ only in a
/// merged profile, whose regions can each have another slowest rank.
struct rank_total_bounds {
  duration lower{};
  duration upper{};
};

/// @return The regions of `data` that have times from `source`, and no ancestor that has.
std::vector<const region*> list_outermost_regions(const profile& data, time_source source);

/// @return The total time of `regions` from `source`, over all ranks.
duration sum_total_time(std::span<const region* const> regions, time_source source);

/// @return The total time of `regions` from `source`, on the rank where it is largest.
rank_total_bounds sum_busiest_rank_time(std::span<const region* const> regions, time_source source);

}  // namespace gputime::analysis
