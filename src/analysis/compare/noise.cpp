#include "analysis/compare/noise.hpp"

#include <gputime/detail/time_sample.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "analysis/margin.hpp"

namespace gputime::analysis {
namespace {

constexpr double standard_errors_per_margin = 3;

/// The host's speed can differ by two thirds between runs, which two such margins cover.
constexpr double max_host_drift = 0.4;

/// The largest drifts are those of intervals of microseconds, such as launches and wake-ups.
constexpr double max_long_interval_drift = 0.3;

/// A run may have this many stalled calls although another has none.
constexpr double max_stalled_call_count = 5;

/// The time that one call may lose on the GPU, for example to another context's time slices.
constexpr duration max_gpu_stall_time = std::chrono::milliseconds{10};

}  // namespace

duration compute_min_drift(duration time) { return 0.01 * time + duration{300}; }

duration compute_gpu_drift(duration time, duration spread, double call_count) {
  using namespace std::chrono_literals;
  // A source of variation among the calls of one run, such as a shared bus, also shifts whole runs.
  const duration drift = combine_margins(compute_min_drift(time), std::min(spread, 0.12 * time));
  if (call_count >= min_calls_for_variance) return drift;
  // Cold caches and clock ramping affect the start of a call, so their cost is limited.
  return drift + std::min<duration>(single_call_drift * time, 100us);
}

// The latency of a launch or a copy on an idle stream differs by microseconds between processes,
// and a call that does not repeat is often a pageable copy.
duration compute_idle_stream_drift(duration time, double call_count) {
  using namespace std::chrono_literals;
  const duration drift = 3us + std::min<duration>(0.5 * time, 6us + 0.02 * time);
  if (call_count >= min_calls_for_variance) return drift;
  return drift + std::min<duration>(max_long_interval_drift * time, 1ms);
}

// Host time drifts far more than GPU time, depending on the thread's core and the machine's load.
// A call that waits for the GPU or sleeps has little variance and also drifts little.
duration compute_host_quantile_drift(const quantile_sample& sample, bool on_gpu) {
  using namespace std::chrono_literals;
  const auto& [time, spread, unconfirmed_time, host_time] = sample;
  const duration max_drift = max_host_drift * unconfirmed_time;
  if (!on_gpu) return std::min<duration>(8 * spread + 3us, max_drift);

  // A blocking copy can take several microseconds longer in every call of one run than of another.
  const duration blocking_call_drift = std::min<duration>({10us, unconfirmed_time, host_time});
  // A short call whose spread exceeds 5% is host-bound. The spread of a long call more likely
  // comes from its kernels.
  const double spread_factor = std::max(spread / (0.05 * time + 1ns), 1.0);
  const duration host_bound_drift =
      std::min<duration>(2 * spread_factor * spread, 2 * spread + 20us);
  return std::max(blocking_call_drift, std::min<duration>(host_bound_drift + 3us, max_drift));
}

duration compute_single_host_call_drift(duration time, duration stall_time) {
  return std::min(single_call_drift * time + stall_time, time);
}

duration compute_host_mean_drift(duration time, duration stall_time) {
  return std::min(max_host_drift * time + stall_time, time);
}

duration compute_host_total_drift(duration time, double interval_count) {
  using namespace std::chrono_literals;
  return max_stall_time + std::min<duration>(max_host_drift * time, max_long_interval_drift * time +
                                                                        interval_count * 10us);
}

// The GPU can have waited for the host only while the host was in the call.
duration compute_first_gpu_call_drift(duration time, duration host_time) {
  return host_time + single_call_drift * time + max_gpu_stall_time;
}

duration compute_mean_sampling_margin(const mean_sample& sample,
                                      std::optional<double> baseline_variance) {
  const auto compute_error = [&](double variance) {
    return duration{standard_errors_per_margin * std::sqrt(variance / sample.call_count)};
  };
  const double stalled_fraction = max_stalled_call_count / sample.call_count;
  const duration margin =
      std::min(compute_error(sample.variance),
               std::max(0.25 * sample.mean, stalled_fraction * max_gpu_stall_time));
  if (!baseline_variance) return margin;
  const duration stall_time = detail::clamp_to_zero(sample.max - sample.mean);
  return std::min(margin, compute_error(*baseline_variance) +
                              sample.rank_count * stalled_fraction * stall_time);
}

double compute_quantile_sampling_margin(double fraction, double call_count) {
  return standard_errors_per_margin * std::sqrt(fraction * (1 - fraction) / call_count);
}

}  // namespace gputime::analysis
