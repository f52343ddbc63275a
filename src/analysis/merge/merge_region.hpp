#pragma once

#include <gputime/profile.hpp>

namespace gputime::analysis {

/// Prepares a region of one process for `merge_region`: records the rank in its slowest calls, and
/// gives a region with a single call a distribution.
///
/// @param region The region to modify.
/// @param rank The rank of the process.
void prepare_region_for_merge(region& region, int rank);

/// Merges two regions that have the same path.
///
/// @param into The region so far, which receives the result. Its operations become unsorted.
/// @param more The region to merge in.
/// @throws gputime::error If the sum of the two call counts overflows.
void merge_region(region& into, const region& more);

}  // namespace gputime::analysis
