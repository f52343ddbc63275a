#pragma once

#include <gputime/duration.hpp>

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <vector>

namespace gputime::detail {

/// Returns the mean of the middle half of `times`, which must not be empty. It ignores outliers,
/// and unlike a median it is not limited to the clock's resolution.
inline duration compute_interquartile_mean(std::vector<duration> times) {
  std::sort(times.begin(), times.end());
  const auto quarter = static_cast<std::ptrdiff_t>(times.size() / 4);
  const auto first = times.begin() + quarter;
  const auto last = times.end() - quarter;
  return std::accumulate(first, last, duration{}) / static_cast<double>(last - first);
}

}  // namespace gputime::detail
