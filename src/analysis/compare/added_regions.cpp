#include "analysis/compare/added_regions.hpp"

#include <gputime/detail/time_sample.hpp>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "analysis/compare/noise.hpp"
#include "analysis/compare/run_totals.hpp"

namespace gputime::analysis {
namespace {

/// @return The larger of the GPU time and the host time of the regions that only `after` has. One
///     that is nested in a common region is compared as part of that region.
duration sum_added_time(const profile& after, std::span<const item_pair> pairs) {
  std::set<const region*> added_regions;
  for (const item_pair& pair : pairs) {
    if (!pair.before && pair.after->kernel == nullptr) added_regions.insert(pair.after->region);
  }
  if (added_regions.empty()) return {};
  duration total{};
  for (const time_source source : {time_source::gpu, time_source::host}) {
    std::vector<const region*> regions = list_outermost_regions(after, source);
    std::erase_if(regions, [&](const region* entry) { return !added_regions.contains(entry); });
    total = std::max(total, sum_busiest_rank_time(regions, source).upper);
  }
  return total;
}

/// @return The start of the first common GPU region in each run, by which CUDA has initialized.
///     Both are 0 if there is no such region.
std::pair<duration, duration> find_common_start(std::span<const item_pair> pairs) {
  std::optional<std::pair<duration, duration>> first;
  for (const item_pair& pair : pairs) {
    if (!pair.before || !pair.after) continue;
    const region& before = *pair.before->region;
    if (!before.gpu || !before.host || before.cuda_started != cuda_startup::nothing) continue;
    const std::pair starts{before.began, pair.after->region->began};
    first = std::min(first.value_or(starts), starts);
  }
  return first.value_or(std::pair<duration, duration>{});
}

/// Estimates the time from `start` to the end of the run.
time_estimate estimate_wall_time(const profile& data, duration start, duration startup_drift) {
  const duration time = detail::clamp_to_zero(data.wall - start);
  const duration gpu_time =
      sum_busiest_rank_time(list_outermost_regions(data, time_source::gpu), time_source::gpu).lower;
  const duration margin = compute_min_drift(time) + startup_drift +
                          compute_host_total_drift(detail::clamp_to_zero(time - gpu_time), 1);
  return {time, margin, margin};
}

}  // namespace

std::optional<estimate_pair> estimate_wall_times(const profile& before, const profile& after,
                                                 std::span<const item_pair> pairs) {
  const duration added_time = sum_added_time(after, pairs);
  if (added_time <= duration::zero() || before.wall <= duration::zero()) return std::nullopt;

  // CUDA's initialization is left out, unless more than it can explain was added before that point.
  auto [old_start, new_start] = find_common_start(pairs);
  if (new_start - old_start > max_startup_drift) old_start = new_start = {};
  const bool includes_startup = old_start == duration::zero() && !before.devices.empty();
  const estimate_pair times{
      estimate_wall_time(before, old_start, includes_startup ? max_startup_drift : duration{}),
      estimate_wall_time(after, new_start, {})};
  if (times.after.value - times.before.value > 2 * added_time) return std::nullopt;
  return times;
}

}  // namespace gputime::analysis
