#include "analysis/compare/checks.hpp"

#include <gputime/detail/time_sample.hpp>

#include <algorithm>
#include <array>
#include <chrono>

#include "analysis/compare/noise.hpp"

namespace gputime::analysis {
namespace {

using optional_estimates = std::optional<estimate_pair>;

optional_estimates pair_estimates(const std::optional<time_estimate>& before,
                                  const std::optional<time_estimate>& after) {
  if (!before || !after) return std::nullopt;
  return estimate_pair{*before, *after};
}

bool have_statistics(const comparison_item& before, const comparison_item& after,
                     time_source source) {
  return get_statistics(*before.region, source) && get_statistics(*after.region, source);
}

bool has_mean_risen(const comparison_item& before, const comparison_item& after, time_source source,
                    double threshold) {
  return have_statistics(before, after, source) &&
         get_statistics(*after.region, source)->mean >
             (1 + threshold) * get_statistics(*before.region, source)->mean;
}

/// The host time of a GPU region may rise to the old run's `gpu_time` at no cost, as when a
/// synchronization moves into the region. The cost of a launch also varies by microseconds.
void allow_for_gpu_wait(time_estimate& host_time, duration gpu_time) {
  host_time.upper_margin +=
      detail::clamp_to_zero(gpu_time - host_time.value) + std::chrono::microseconds{5};
}

template <time_source Source>
optional_estimates check_mean(const comparison_item& before, const comparison_item& after,
                              double threshold) {
  if (!has_mean_risen(before, after, Source, threshold)) return std::nullopt;
  estimate_pair times{estimate_mean(before, Source), estimate_mean(after, Source, &before)};
  if (Source == time_source::host && before.region->gpu) {
    allow_for_gpu_wait(times.before, before.region->gpu->mean);
  }
  return times;
}

/// Confirmed GPU work that exceeds the whole old time is a slowdown, however noisy the host is.
optional_estimates check_lower_bound(const comparison_item& before, const comparison_item& after,
                                     double threshold) {
  if (!has_mean_risen(before, after, time_source::gpu, threshold)) return std::nullopt;
  return estimate_pair{estimate_gpu_work(before, false), estimate_gpu_work(after, true, &before)};
}

/// The host time of a GPU region includes waits for its own work and for a full launch queue, which
/// can move between calls and between regions at no cost.
///
/// @return Whether the mean host time has risen by more than such waits and stalls explain.
bool has_host_time_delayed_calls(const region& before, const region& after, double threshold) {
  const auto count_calls_per_rank = [](const region& source) {
    return static_cast<double>(source.calls) / get_rank_count(source);
  };
  const auto compute_period = [&](const region& source) {
    return (source.ended - source.began) / count_calls_per_rank(source);
  };
  const duration old_time = std::max(before.host->mean, before.gpu ? before.gpu->mean : duration{});
  const duration increase = after.host->mean - old_time;
  return increase > threshold * old_time + max_stall_time / count_calls_per_rank(after) &&
         compute_period(after) - compute_period(before) > increase / 2;
}

template <time_source Source, int Percent>
optional_estimates check_percentile(const comparison_item& before, const comparison_item& after,
                                    double threshold) {
  if (!has_mean_risen(before, after, Source, threshold)) return std::nullopt;
  if (Source == time_source::host && (before.region->gpu || after.region->gpu) &&
      !has_host_time_delayed_calls(*before.region, *after.region, threshold)) {
    return std::nullopt;
  }
  return pair_estimates(estimate_quantile(before, Source, Percent / 100.0),
                        estimate_quantile(after, Source, Percent / 100.0));
}

template <time_source Source>
optional_estimates check_first_call(const comparison_item& before, const comparison_item& after,
                                    double threshold) {
  if (!have_statistics(before, after, Source)) return std::nullopt;
  optional_estimates times =
      pair_estimates(estimate_first_call(before, Source), estimate_first_call(after, Source));
  if (!times) return std::nullopt;
  const region& region = *before.region;
  const duration increase = (times->after.value - times->before.value) * get_rank_count(region);
  if (increase <= threshold * get_total_time(region, Source)) return std::nullopt;
  if (Source == time_source::host && region.gpu) {
    allow_for_gpu_wait(times->before, region.gpu->first.value_or(region.gpu->mean));
  }
  return times;
}

template <time_source Source>
optional_estimates check_slowest_rank(const comparison_item& before, const comparison_item& after,
                                      double /*threshold*/) {
  if (!have_statistics(before, after, Source)) return std::nullopt;
  optional_estimates times =
      pair_estimates(estimate_slowest_rank(before, Source), estimate_slowest_rank(after, Source));
  if (times && Source == time_source::host && before.region->gpu) {
    const std::optional<time_estimate> gpu_time = estimate_slowest_rank(before, time_source::gpu);
    allow_for_gpu_wait(times->before, gpu_time ? gpu_time->value : before.region->gpu->mean);
  }
  return times;
}

constexpr auto slowdown_check_table = std::to_array<slowdown_check>({
    {comparison_metric::gpu_mean, check_mean<time_source::gpu>},
    {comparison_metric::gpu_lower_bound, check_lower_bound},
    {comparison_metric::gpu_p75, check_percentile<time_source::gpu, 75>},
    {comparison_metric::gpu_p90, check_percentile<time_source::gpu, 90>},
    {comparison_metric::gpu_p99, check_percentile<time_source::gpu, 99>},
    {comparison_metric::gpu_p25, check_percentile<time_source::gpu, 25>},
    {comparison_metric::gpu_p10, check_percentile<time_source::gpu, 10>},
    {comparison_metric::gpu_first_call, check_first_call<time_source::gpu>},
    {comparison_metric::gpu_slowest_rank, check_slowest_rank<time_source::gpu>},
    {comparison_metric::host_mean, check_mean<time_source::host>},
    {comparison_metric::host_median, check_percentile<time_source::host, 50>},
    {comparison_metric::host_p75, check_percentile<time_source::host, 75>},
    {comparison_metric::host_p25, check_percentile<time_source::host, 25>},
    {comparison_metric::host_first_call, check_first_call<time_source::host>},
    {comparison_metric::host_slowest_rank, check_slowest_rank<time_source::host>},
});

}  // namespace

std::span<const slowdown_check> get_slowdown_checks() { return slowdown_check_table; }

}  // namespace gputime::analysis
