// Merging of the profiles of several ranks. It has three steps (convert, merge, finalize), so that
// the second can run as a tree reduction over files, threads or ranks.
#pragma once

#include <gputime/profile.hpp>

#include <cstddef>
#include <functional>

namespace gputime::analysis {

/// Converts the profile of one process into a merged profile of one rank.
///
/// @param data The profile. One that is already merged keeps its ranks.
/// @param rank The rank to attribute it to.
/// @return A profile for `merge_profiles` or `finalize_merged_profile`.
/// @throws gputime::error If the sum of a region's call counts over its devices overflows.
profile convert_to_merged_form(profile data, int rank);

/// Merges two profiles that are both in merged form. The order of merging affects only rounding,
/// the order of regions, and which value is kept where the first is, as for `region::error`.
///
/// @param into The ranks so far, which receives the result.
/// @param more The ranks to merge in.
/// @throws gputime::error If the sum of a region's call counts overflows.
void merge_profiles(profile& into, profile more);

/// Sorts the regions and their operations, and computes the missing ranks and the findings.
///
/// @param merged A profile in merged form.
/// @return The finished profile.
profile finalize_merged_profile(profile merged);

/// @return The number of threads to merge with: one per core, but at most 8, because each thread
///     holds profiles in memory and login nodes are shared.
unsigned get_merge_thread_count();

/// Runs all three steps as a tree reduction, so that each thread holds few profiles at a time.
///
/// @param profile_count The number of profiles, at least 1.
/// @param thread_count The number of threads to use, which does not affect the result.
/// @param load_profile Returns the profile with the given index; threads call it concurrently. The
///     index is the rank of a profile that has no `environment.rank`.
/// @return The finished profile.
/// @throws gputime::error As `merge_profiles`. Exceptions from `load_profile` propagate.
profile load_and_merge(std::size_t profile_count, unsigned thread_count,
                       const std::function<profile(std::size_t)>& load_profile);

}  // namespace gputime::analysis
