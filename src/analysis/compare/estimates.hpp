// The statistics that are compared between runs, each with the range that a rerun could measure.
#pragma once

#include <gputime/profile.hpp>

#include <cstdint>
#include <optional>

#include "analysis/compare/matching.hpp"

namespace gputime::analysis {

/// One run's time per call, with the range that a rerun could measure.
struct time_estimate {
  duration value{};
  duration lower_margin{};      ///< A rerun could measure this much less than `value`.
  duration upper_margin{};      ///< A rerun could measure this much more than `value`.
  bool upper_bound = false;     ///< `value` is only an upper bound.
  duration unconfirmed_time{};  ///< The part of `value` that is not known to be GPU work.
};

/// Selects `region::gpu` or `region::host`.
enum class time_source : std::uint8_t { gpu, host };

/// @return The statistics of `region` that `source` selects.
inline const std::optional<statistics>& get_statistics(const region& region, time_source source) {
  return source == time_source::gpu ? region.gpu : region.host;
}

/// @return The number of ranks that have `region`; 1 outside a merged profile.
inline double get_rank_count(const region& region) {
  return region.ranks && region.ranks->count > 0 ? static_cast<double>(region.ranks->count) : 1;
}

/// @return The total time of `region`, extrapolated if the budget skipped calls; 0 if it has none.
duration get_total_time(const region& region, time_source source);

// Each function below requires that `item.region` has the statistics that `source` selects. It
// returns no estimate if the run does not determine the statistic. For an estimate of the new run,
// `baseline` is the same region or kernel in the old run, whose variance limits the margins.

/// @return The median time per call.
time_estimate estimate_median(const comparison_item& item, time_source source);

/// @return The quantile at `fraction`, from 0 to 1. Empty if too few calls lie beyond it, or if it
///     is above the upper quartile and depends on the host, whose stalls would determine it.
std::optional<time_estimate> estimate_quantile(const comparison_item& item, time_source source,
                                               double fraction);

/// @return The mean time per call.
time_estimate estimate_mean(const comparison_item& item, time_source source,
                            const comparison_item* baseline = nullptr);

/// @return The mean GPU time per call, with the margins of GPU work alone. If `confirmed_only`,
///     only the part that is known to be GPU work, which is a lower bound.
time_estimate estimate_gpu_work(const comparison_item& item, bool confirmed_only,
                                const comparison_item* baseline = nullptr);

/// @return The time of the first call. Empty if it was not timed, or is the only call.
std::optional<time_estimate> estimate_first_call(const comparison_item& item, time_source source);

/// @return The slowest rank's time per call. Empty unless several ranks timed the region.
std::optional<time_estimate> estimate_slowest_rank(const comparison_item& item, time_source source);

/// @return The mean time per launch of `kernel`, which must have at least one call.
time_estimate estimate_kernel_mean(const operation& kernel, const operation* baseline = nullptr);

}  // namespace gputime::analysis
