// Comparison of two runs, region by region. docs/compare.md describes the results.
#pragma once

#include <gputime/profile.hpp>

#include <vector>

#include "analysis/compare/comparison.hpp"

namespace gputime::analysis {

/// Compares the regions and kernels of two runs.
///
/// @param before The profile of the old run.
/// @param after The profile of the new run.
/// @param threshold The largest relative difference to ignore: 0.05 for 5%.
/// @return One comparison for each region and kernel of `after`, followed by the removed ones
///     and by any regression of the whole run.
std::vector<comparison> compare_profiles(const profile& before, const profile& after,
                                         double threshold);

}  // namespace gputime::analysis
