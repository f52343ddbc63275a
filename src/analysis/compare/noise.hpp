// The model of run-to-run noise: how much a time can change when the same program runs again.
// docs/compare.md describes it.
#pragma once

#include <gputime/duration.hpp>

#include <optional>

namespace gputime::analysis {

/// With fewer calls than this, one run does not show how much a call varies.
inline constexpr unsigned min_calls_for_variance = 5;

/// The time that one run may lose to host stalls, such as a descheduled thread.
inline constexpr duration max_stall_time = std::chrono::milliseconds{20};

/// The time by which initializing CUDA and creating a context may differ between runs.
inline constexpr duration max_startup_drift = std::chrono::milliseconds{500};

/// The drift of one call or operation that did not repeat, as a fraction of its time.
inline constexpr double single_call_drift = 0.15;

/// What one run shows about the calls near a quantile.
struct quantile_sample {
  duration time{};
  duration spread{};            ///< The interquartile range, or its local equivalent.
  duration unconfirmed_time{};  ///< The part of `time` that may depend on the host.
  duration host_time{};         ///< The host time of such a call.
};

/// What one run shows about the calls in a mean.
struct mean_sample {
  duration mean{};
  duration max{};
  double variance = 0;  ///< Of one call, in ns².
  double call_count = 1;
  double rank_count = 1;
};

/// @return The drift that applies to every call of a rerun, which no number of calls averages out.
///     It comes from the GPU's clock frequency, memory placement and the timer's calibration.
duration compute_min_drift(duration time);

/// @return The drift of a GPU time of `time` per call, over `call_count` calls whose interquartile
///     range is `spread`.
duration compute_gpu_drift(duration time, duration spread, double call_count);

/// @param time The smaller of a call's GPU time and its host time.
/// @return The drift of a GPU time whose stream is often idle, over `call_count` calls.
duration compute_idle_stream_drift(duration time, double call_count);

/// @return The drift of the host-dependent part of a quantile of GPU times if `on_gpu`, otherwise
///     of host times. The quantile must come from at least `min_calls_for_variance` calls.
duration compute_host_quantile_drift(const quantile_sample& sample, bool on_gpu);

/// @return The drift of a host-dependent `time` that is known from fewer than
///     `min_calls_for_variance` calls, of which `stall_time` may be a stall.
duration compute_single_host_call_drift(duration time, duration stall_time);

/// @return The drift of a host-dependent mean of `time` per call, which includes stalls of up to
///     `stall_time` per call.
duration compute_host_mean_drift(duration time, duration stall_time);

/// @return The drift of a total host-dependent `time` that consists of `interval_count` intervals.
duration compute_host_total_drift(duration time, double interval_count);

/// @return The drift of a first call's GPU `time`, if the call's host time was `host_time`.
duration compute_first_gpu_call_drift(duration time, duration host_time);

/// Slow calls must not count as their own noise, so a variance above `baseline_variance` counts
/// only as far as a few stalls can explain it.
///
/// @param baseline_variance The old run's variance in ns², if `sample` is from the new run.
/// @return The sampling error of `sample.mean`.
duration compute_mean_sampling_margin(const mean_sample& sample,
                                      std::optional<double> baseline_variance);

/// @return The sampling error of the quantile at `fraction` of `call_count` calls, as a fraction of
///     the calls.
double compute_quantile_sampling_margin(double fraction, double call_count);

}  // namespace gputime::analysis
