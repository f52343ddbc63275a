#include "analysis/compare/compare.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "analysis/compare/added_regions.hpp"
#include "analysis/compare/checks.hpp"
#include "analysis/compare/failures.hpp"
#include "analysis/compare/region_gaps.hpp"
#include "analysis/margin.hpp"

namespace gputime::analysis {
namespace {

run_measurement get_measurement(const std::optional<comparison_item>& item, time_source source,
                                const operation* baseline_kernel = nullptr) {
  if (!item) return {};
  if (item->kernel != nullptr)
    return {item->kernel->calls, estimate_kernel_mean(*item->kernel, baseline_kernel)};
  if (!get_statistics(*item->region, source)) return {item->region->calls, {}};
  return {item->region->calls, estimate_median(*item, source)};
}

/// Sets `entry.noise` and `entry.result`. Both runs must have a time.
void classify_difference(comparison& entry, double threshold) {
  const time_estimate& before = *entry.before.time;
  const time_estimate& after = *entry.after.time;
  const bool has_increased = after.value > before.value;
  const time_estimate& shorter = has_increased ? before : after;
  const time_estimate& longer = has_increased ? after : before;
  const duration difference = longer.value - shorter.value;
  entry.noise = combine_margins(shorter.upper_margin, longer.lower_margin);
  const duration tolerance = std::max(entry.noise, threshold * before.value);
  if (difference <= tolerance) return;

  // Two upper bounds are compared directly. Against an exact time, only the confirmed part of an
  // upper bound counts.
  if (longer.upper_bound && !shorter.upper_bound &&
      difference - longer.unconfirmed_time <= tolerance) {
    entry.result = comparison_result::inconclusive;
  } else {
    entry.result = has_increased ? comparison_result::slower : comparison_result::faster;
  }
}

/// Compares a kernel's mean or a region's median.
comparison compare_typical_calls(const item_pair& pair, double threshold) {
  const comparison_item& item = pair.after ? *pair.after : *pair.before;
  const bool on_gpu = item.region->gpu || (pair.before && pair.before->region->gpu);
  const time_source source = on_gpu ? time_source::gpu : time_source::host;
  const auto median = on_gpu ? comparison_metric::gpu_median : comparison_metric::host_median;
  comparison entry{
      item.get_path(), item.region->device,
      item.kernel != nullptr ? comparison_metric::kernel_mean : median,
      get_measurement(pair.before, source),
      get_measurement(pair.after, source, pair.before ? pair.before->kernel : nullptr)};
  if (!pair.before || !pair.after) {
    entry.result = pair.after ? comparison_result::added : comparison_result::removed;
  } else if (entry.before.time && entry.after.time) {
    classify_difference(entry, threshold);
  } else {
    entry.result = comparison_result::inconclusive;
  }
  return entry;
}

/// Replaces `entry` with the result of the first check that finds the region slower, if any does.
void apply_slowdown_checks(comparison& entry, const comparison_item& before,
                           const comparison_item& after, double threshold) {
  for (const slowdown_check& check : get_slowdown_checks()) {
    const std::optional<estimate_pair> times = check.estimate(before, after, threshold);
    if (!times) continue;
    comparison candidate{entry.path,
                         entry.device,
                         check.metric,
                         {entry.before.calls, times->before},
                         {entry.after.calls, times->after}};
    classify_difference(candidate, threshold);
    if (!candidate.is_regression()) continue;
    entry = std::move(candidate);
    return;
  }
}

comparison compare_items(const item_pair& pair, double threshold) {
  comparison entry = compare_typical_calls(pair, threshold);
  if (!pair.after || pair.after->kernel != nullptr) return entry;
  const region& after = *pair.after->region;
  if (pair.before) {
    const region& before = *pair.before->region;
    if (has_become_empty(before, after)) {
      entry.result = comparison_result::empty;
    } else if (entry.result == comparison_result::faster && may_have_moved_to_host(before, after)) {
      entry.result = comparison_result::inconclusive;
      entry.detail = "the work may have moved to the host";
    }
    if (!entry.is_regression()) apply_slowdown_checks(entry, *pair.before, *pair.after, threshold);
  }
  if (auto failure = describe_new_failure(pair.before ? *pair.before->region : region{}, after)) {
    entry.result = comparison_result::failing;
    entry.detail = std::move(*failure);
  }
  return entry;
}

/// @return The comparison of the time that no common region includes, if that time has regressed.
std::optional<comparison> find_run_regression(const profile& before, const profile& after,
                                              std::span<const item_pair> pairs, double threshold) {
  bool has_same_regions = true;
  for (const auto& [old_item, new_item] : pairs) {
    if ((old_item ? old_item : new_item)->kernel != nullptr) continue;
    if (!old_item || !new_item) {
      has_same_regions = false;
    } else if (old_item->region->calls != new_item->region->calls) {
      return std::nullopt;
    }
  }
  const std::optional<estimate_pair> times = has_same_regions
                                                 ? estimate_region_gaps(before, after, threshold)
                                                 : estimate_wall_times(before, after, pairs);
  if (!times) return std::nullopt;
  comparison entry{
      {has_same_regions ? "(between regions)" : "(whole run)"},
      std::nullopt,
      has_same_regions ? comparison_metric::between_regions : comparison_metric::wall_time,
      {0, times->before},
      {0, times->after}};
  classify_difference(entry, threshold);
  if (!entry.is_regression()) return std::nullopt;
  if (!has_same_regions) entry.detail = "the added regions lengthen the run";
  return entry;
}

/// @return A failure of the whole run, if it has a new fault that no comparison reports.
std::optional<comparison> find_unattributed_fault(const profile& before, const profile& after,
                                                  const std::vector<comparison>& comparisons) {
  const auto is_failing = [](const comparison& entry) {
    return entry.result == comparison_result::failing;
  };
  if (!has_finding_of_kind(after, "gpu-fault") || has_finding_of_kind(before, "gpu-fault") ||
      std::ranges::any_of(comparisons, is_failing)) {
    return std::nullopt;
  }
  comparison entry;
  entry.path = {"(whole run)"};
  entry.result = comparison_result::failing;
  entry.detail = "a kernel faulted";
  return entry;
}

}  // namespace

std::vector<comparison> compare_profiles(const profile& before, const profile& after,
                                         double threshold) {
  const std::vector<item_pair> pairs = match_items(before, after);
  std::vector<comparison> comparisons;
  comparisons.reserve(pairs.size());
  for (const item_pair& pair : pairs) comparisons.push_back(compare_items(pair, threshold));
  if (auto entry = find_run_regression(before, after, pairs, threshold)) {
    comparisons.push_back(*entry);
  }
  if (auto entry = find_unattributed_fault(before, after, comparisons)) {
    comparisons.push_back(*entry);
  }

  if (before.devices.size() <= 1 && after.devices.size() <= 1) {
    for (comparison& entry : comparisons) entry.device.reset();
  }
  return comparisons;
}

}  // namespace gputime::analysis
