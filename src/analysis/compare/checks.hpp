// The checks for a slowdown that a region's median does not show.
#pragma once

#include <optional>
#include <span>

#include "analysis/compare/comparison.hpp"

namespace gputime::analysis {

/// One statistic in the old run and in the new run.
struct estimate_pair {
  time_estimate before;
  time_estimate after;
};

struct slowdown_check {
  comparison_metric metric;
  /// Returns no estimates if the check does not apply to the region, or if the region's time as a
  /// whole has not risen by more than `threshold`.
  std::optional<estimate_pair> (*estimate)(const comparison_item& before,
                                           const comparison_item& after, double threshold);
};

/// @return Every check, in the order in which they are preferred for the report.
std::span<const slowdown_check> get_slowdown_checks();

}  // namespace gputime::analysis
