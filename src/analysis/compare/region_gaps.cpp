#include "analysis/compare/region_gaps.hpp"

#include <gputime/detail/time_sample.hpp>

#include <algorithm>
#include <utility>
#include <vector>

#include "analysis/compare/noise.hpp"
#include "analysis/compare/run_totals.hpp"

namespace gputime::analysis {
namespace {

struct run_span {
  duration length{};  ///< From the first GPU region's start to the last region's end.
  time_estimate gap;  ///< The part of `length` that the outermost regions do not account for.
};

std::optional<run_span> measure_run_span(const profile& data) {
  std::vector<const region*> regions;
  for (const region& region : data.regions) {
    if (region.host && region.ended > region.began) regions.push_back(&region);
  }
  if (regions.empty()) return std::nullopt;
  // CUDA's initialization varies by hundreds of milliseconds, and precedes the first GPU region.
  const auto get_order = [](const region* entry) { return std::pair{!entry->gpu, entry->began}; };
  const duration start = (*std::ranges::min_element(regions, {}, get_order))->began;

  std::erase_if(regions, [&](const region* entry) {
    return entry->path.size() != 1 || entry->ended <= start;
  });
  duration length{};
  double interval_count = 0;
  for (const region* entry : regions) {
    length = std::max(length, entry->ended - start);
    interval_count += static_cast<double>(entry->calls) / get_rank_count(*entry);
  }
  // A host that waits outside the regions for their GPU work loses no time. In a merged profile,
  // `length` is that of the slowest rank.
  const rank_total_bounds host = sum_busiest_rank_time(regions, time_source::host);
  const rank_total_bounds gpu = sum_busiest_rank_time(regions, time_source::gpu);
  const duration gap = detail::clamp_to_zero(length - std::max(host.upper, gpu.upper));
  const duration max_gap = detail::clamp_to_zero(length - std::max(host.lower, gpu.lower));
  const duration margin = compute_host_total_drift(gap, interval_count);
  return run_span{length, {gap, margin, margin + max_gap - gap}};
}

}  // namespace

std::optional<estimate_pair> estimate_region_gaps(const profile& before, const profile& after,
                                                  double threshold) {
  const std::optional<run_span> old_span = measure_run_span(before);
  const std::optional<run_span> new_span = measure_run_span(after);
  if (!old_span || !new_span) return std::nullopt;
  // Time that only moved out of a region leaves the length unchanged.
  const duration gap_increase = new_span->gap.value - old_span->gap.value;
  const duration min_increase = std::max(threshold * old_span->length, gap_increase / 2);
  if (new_span->length - old_span->length <= min_increase) return std::nullopt;
  return estimate_pair{old_span->gap, new_span->gap};
}

}  // namespace gputime::analysis
