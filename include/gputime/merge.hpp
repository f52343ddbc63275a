#pragma once

#include <gputime/profile.hpp>

#include <vector>

namespace gputime {

/// Merges the profiles of several ranks.
///
///     std::cout << gputime::merge({gputime::read("run-0.json"), gputime::read("run-1.json")});
///
/// @param parts The profiles, which may themselves be merged ones. A profile with no
///     `environment.rank` takes its index in `parts` as its rank.
/// @return A profile with one region for each path that occurs in any of `parts`.
/// @throws gputime::error If `parts` are from different runs, if a merged profile includes a rank
///     that another of `parts` also has, or if the sum of a region's call counts overflows.
GPUTIME_API profile merge(std::vector<profile> parts);

}  // namespace gputime
