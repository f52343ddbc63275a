#include "analysis/compare/estimates.hpp"

#include <gputime/detail/time_sample.hpp>

#include <algorithm>

#include "analysis/compare/noise.hpp"
#include "analysis/margin.hpp"
#include "model/backend_queries.hpp"
#include "model/histogram.hpp"
#include "model/region_queries.hpp"

namespace gputime::analysis {
namespace {

/// Without a distribution, interpolates linearly between `min`, `median`, `p95` and `max`, which
/// every profile has.
duration interpolate_quantile(const statistics& stats, double fraction) {
  fraction = std::clamp(fraction, 0.0, 1.0);
  if (!stats.distribution.empty()) {
    return model::compute_quantile(stats.distribution, fraction, stats.min, stats.max);
  }
  if (fraction <= 0.5) return stats.min + (stats.median - stats.min) * (fraction / 0.5);
  if (fraction <= 0.95)
    return stats.median + (stats.p95 - stats.median) * ((fraction - 0.5) / 0.45);
  return stats.p95 + (stats.max - stats.p95) * ((fraction - 0.95) / 0.05);
}

/// @return The largest variance that is possible with this mean, minimum and maximum, in ns².
double compute_max_variance(duration min, duration mean, duration max) {
  return std::max((max - mean).count() * (mean - min).count(), 0.0);
}

double compute_call_variance(const statistics& stats) {
  const auto call_count = static_cast<double>(model::count_calls(stats.distribution));
  if (call_count < 2) return compute_max_variance(stats.min, stats.mean, stats.max);
  double sum = 0;
  double sum_of_squares = 0;
  for (const bucket& entry : stats.distribution) {
    const double deviation = (entry.time - stats.median).count();
    sum += deviation * static_cast<double>(entry.calls);
    sum_of_squares += deviation * deviation * static_cast<double>(entry.calls);
  }
  return std::max(sum_of_squares - sum * sum / call_count, 0.0) / (call_count - 1);
}

/// The GPU times or the host times of one region.
struct region_times {
  region_times(const comparison_item& item, time_source source)
      : region{*item.region},
        stats{*get_statistics(region, source)},
        on_gpu{source == time_source::gpu},
        call_count{static_cast<double>(std::max<std::uint64_t>(
            on_gpu ? model::get_timed_call_count(region) : region.calls, 1))},
        rank_count{get_rank_count(region)} {
    if (!on_gpu) return;
    const std::optional<duration> busy_time = model::get_busy_time(region);
    has_busy_time = busy_time.has_value();
    // The host stages a pageable copy, so its duration depends on the host.
    confirmed_total =
        detail::clamp_to_zero(busy_time.value_or(stats.at_least) - item.pageable_copy_time);
    operation_drift = single_call_drift *
                      std::max(item.rare_operation_time, item.pageable_copy_time) / call_count;
    const double idle_weight = std::min(10 * static_cast<double>(region.dry) / call_count, 1.0);
    const duration host_time = region.host ? region.host->median : duration{};
    operation_drift +=
        idle_weight * compute_idle_stream_drift(std::min(stats.median, host_time), call_count);
  }

  /// @return Whether a statistic whose flag in `stats.upper_bound` is `is_upper_bound` can include
  ///     time that depends on the host.
  [[nodiscard]] bool depends_on_host(bool is_upper_bound) const {
    return !on_gpu || has_busy_time || is_upper_bound;
  }

  [[nodiscard]] bool has_repeated_calls() const { return call_count > rank_count; }

  /// @return A lower bound on the GPU work in `stats.mean`, which excludes each rank's first call.
  [[nodiscard]] duration compute_confirmed_mean() const {
    if (!depends_on_host(stats.upper_bound.mean)) return stats.mean;
    const double first_call_count = stats.first && has_repeated_calls() ? rank_count : 0;
    const duration total = confirmed_total - first_call_count * stats.first.value_or(duration{});
    return std::min(detail::clamp_to_zero(total / (call_count - first_call_count)), stats.mean);
  }

  [[nodiscard]] duration compute_interquartile_range() const {
    return interpolate_quantile(stats, 0.75) - interpolate_quantile(stats, 0.25);
  }

  /// @return The stall time to allow for in a statistic that includes the first call.
  [[nodiscard]] duration get_first_call_stall_time() const {
    return max_stall_time +
           (region.cuda_started != cuda_startup::nothing ? max_startup_drift : duration{});
  }

  /// @return The margin of a `mean` that is entirely GPU work.
  [[nodiscard]] duration compute_gpu_mean_margin(duration mean,
                                                 const comparison_item* baseline) const {
    std::optional<double> baseline_variance;
    if (baseline != nullptr) {
      baseline_variance =
          compute_call_variance(on_gpu ? *baseline->region->gpu : *baseline->region->host);
    }
    return combine_margins(
        compute_gpu_drift(mean, compute_interquartile_range(), call_count) + operation_drift,
        compute_mean_sampling_margin(
            {mean, stats.max, compute_call_variance(stats), call_count, rank_count},
            baseline_variance));
  }

  const gputime::region& region;
  const statistics& stats;
  bool on_gpu;
  double call_count;
  double rank_count;
  bool has_busy_time = false;
  duration confirmed_total{};  ///< The part of `stats.total` that does not depend on the host.
  duration operation_drift{};  ///< Per call, from rare operations, copies and an idle stream.
};

/// Estimates the quantile at `fraction`, adding `extra_drift` to the model's drift.
time_estimate estimate_from_sample(const region_times& times, double fraction,
                                   const quantile_sample& sample, duration extra_drift) {
  const duration host_drift = times.call_count < min_calls_for_variance
                                  ? compute_single_host_call_drift(
                                        sample.unconfirmed_time, times.get_first_call_stall_time())
                                  : compute_host_quantile_drift(sample, times.on_gpu);
  const duration gpu_drift =
      compute_gpu_drift(sample.time, sample.spread, times.call_count) + times.operation_drift;
  const duration drift =
      std::max(gpu_drift, compute_min_drift(sample.time) + host_drift) + extra_drift;

  // The margins use only differences between quantiles, so they stay valid for a `median` that was
  // edited in a saved profile.
  const duration quantile = interpolate_quantile(times.stats, fraction);
  const double offset = compute_quantile_sampling_margin(fraction, times.call_count);
  return {.value = sample.time,
          .lower_margin = combine_margins(
              drift, interpolate_quantile(times.stats, fraction - offset) - quantile),
          .upper_margin = combine_margins(
              drift, interpolate_quantile(times.stats, fraction + offset) - quantile),
          .upper_bound =
              times.stats.upper_bound.median || (fraction > 0.5 && times.stats.upper_bound.p95),
          .unconfirmed_time = sample.unconfirmed_time};
}

}  // namespace

duration get_total_time(const region& region, time_source source) {
  const auto& estimated = source == time_source::gpu ? region.estimated_gpu : region.estimated_host;
  if (estimated) return estimated->total;
  const std::optional<statistics>& stats = get_statistics(region, source);
  return stats ? stats->total : duration{};
}

time_estimate estimate_median(const comparison_item& item, time_source source) {
  const region_times times{item, source};
  const duration median = times.stats.median;
  const duration unconfirmed_time =
      times.depends_on_host(times.stats.upper_bound.median)
          ? detail::clamp_to_zero(median - times.confirmed_total / times.call_count)
          : duration{};
  const duration host_time = times.region.host ? times.region.host->median : unconfirmed_time;
  return estimate_from_sample(
      times, 0.5, {median, times.compute_interquartile_range(), unconfirmed_time, host_time}, {});
}

std::optional<time_estimate> estimate_quantile(const comparison_item& item, time_source source,
                                               double fraction) {
  const region_times times{item, source};
  const statistics& stats = times.stats;
  const double tail_fraction = std::min(fraction, 1 - fraction);
  if (stats.distribution.empty() || tail_fraction * times.call_count < min_calls_for_variance) {
    return std::nullopt;
  }
  const duration time = interpolate_quantile(stats, fraction);
  // All the unconfirmed time may be in the calls beyond this quantile.
  const duration unconfirmed_time =
      std::min(time, (stats.mean - times.compute_confirmed_mean()) / tail_fraction);
  if (fraction > 0.75 && unconfirmed_time > 0.25 * time) return std::nullopt;

  // The interquartile range of calls of mixed sizes is the difference between the sizes, so use the
  // spread of a fifth as many calls around this quantile, scaled to match.
  const double offset = std::min(0.05, tail_fraction / 2);
  const duration spread = 5 * (interpolate_quantile(stats, fraction + offset) -
                               interpolate_quantile(stats, fraction - offset));
  const duration stall_time = std::min(unconfirmed_time, max_stall_time / 2 / times.call_count);
  return estimate_from_sample(times, fraction, {time, spread, unconfirmed_time, unconfirmed_time},
                              stall_time);
}

time_estimate estimate_mean(const comparison_item& item, time_source source,
                            const comparison_item* baseline) {
  const region_times times{item, source};
  const duration mean = times.stats.mean;
  const duration unconfirmed_time = mean - times.compute_confirmed_mean();
  const duration stall_time =
      times.has_repeated_calls() ? max_stall_time : times.get_first_call_stall_time();
  const duration margin = combine_margins(
      times.compute_gpu_mean_margin(mean, baseline),
      compute_host_mean_drift(unconfirmed_time, stall_time * times.rank_count / times.call_count));
  return {mean, margin, margin, times.stats.upper_bound.mean, unconfirmed_time};
}

time_estimate estimate_gpu_work(const comparison_item& item, bool confirmed_only,
                                const comparison_item* baseline) {
  const region_times times{item, time_source::gpu};
  const duration mean = confirmed_only ? times.compute_confirmed_mean() : times.stats.mean;
  const duration margin = times.compute_gpu_mean_margin(mean, baseline);
  return {mean, margin, margin, !confirmed_only && times.stats.upper_bound.mean};
}

std::optional<time_estimate> estimate_first_call(const comparison_item& item, time_source source) {
  const region_times times{item, source};
  if (!times.stats.first || !times.has_repeated_calls()) return std::nullopt;
  // A first call loads modules and initializes libraries, so much of it may depend on the host.
  const duration time = *times.stats.first;
  duration drift = compute_host_mean_drift(time, times.get_first_call_stall_time());
  const std::optional<statistics>& host = times.region.host;
  if (times.on_gpu && !times.stats.upper_bound.first && host && host->first) {
    drift = std::min(drift, compute_first_gpu_call_drift(time, *host->first));
  }
  const duration margin = compute_min_drift(time) + drift;
  return time_estimate{time, margin, margin, times.stats.upper_bound.first};
}

std::optional<time_estimate> estimate_slowest_rank(const comparison_item& item,
                                                   time_source source) {
  const region_times times{item, source};
  if (!times.region.ranks) return std::nullopt;
  const auto& spread = times.on_gpu ? times.region.ranks->gpu : times.region.ranks->host;
  if (!spread || spread->ranks < 2) return std::nullopt;

  const double calls_per_rank =
      std::max(static_cast<double>(times.region.calls) / times.rank_count, 1.0);
  const duration time = spread->max.total / calls_per_rank;
  duration unconfirmed_time{};
  if (times.depends_on_host(spread->upper_bound)) {
    // The slowest rank has its share of the unconfirmed time, and its excess over the mean may be
    // unconfirmed too.
    const duration total = detail::clamp_to_zero(times.stats.total - times.confirmed_total);
    const duration excess = detail::clamp_to_zero(spread->max.total - spread->mean);
    unconfirmed_time =
        std::min(time, std::min(total, total / times.rank_count + excess) / calls_per_rank);
  }
  // A rank's total includes its first call, which is compared separately.
  const duration first_call_time =
      times.has_repeated_calls() ? times.stats.first.value_or(duration{}) : duration{};
  // The extreme of many GPUs drifts more than one GPU does.
  const duration gpu_drift = compute_gpu_drift(time, {}, calls_per_rank) + 0.02 * time;
  const duration margin =
      gpu_drift + times.operation_drift + first_call_time / calls_per_rank +
      compute_host_mean_drift(unconfirmed_time, times.get_first_call_stall_time() / calls_per_rank);
  return time_estimate{time, margin, margin, spread->upper_bound, unconfirmed_time};
}

time_estimate estimate_kernel_mean(const operation& kernel, const operation* baseline) {
  const duration mean = kernel.mean();
  const auto call_count = static_cast<double>(kernel.calls);
  // A short kernel's time is mostly the latency of its first loads.
  const duration latency_drift = std::min(0.3 * mean, duration{1'700});
  const duration drift =
      call_count < min_calls_for_variance
          ? 3 * compute_min_drift(mean) + single_call_drift * mean
          : compute_min_drift(mean) + latency_drift + single_call_drift * mean / call_count;
  const auto compute_variance = [](const operation& launches) {
    return compute_max_variance(launches.min, launches.mean(), launches.max);
  };
  std::optional<double> baseline_variance;
  if (baseline != nullptr) baseline_variance = compute_variance(*baseline);
  const duration margin = combine_margins(
      drift, compute_mean_sampling_margin({mean, kernel.max, compute_variance(kernel), call_count},
                                          baseline_variance));
  return {mean, margin, margin};
}

}  // namespace gputime::analysis
