// Converts a raw event measurement into a GPU time. docs/accuracy.md derives the formulas.
#pragma once

#include <gputime/calibration.hpp>
#include <gputime/detail/event_timing/raw_event_measurement.hpp>
#include <gputime/detail/time_sample.hpp>
#include <gputime/duration.hpp>

#include <algorithm>

namespace gputime::detail {

/// An error below this fraction of a call's time is within the resolution of the statistics.
inline constexpr double negligible_fraction = 0.005;

/// A segment shorter than the result cannot contain even an empty kernel.
inline duration get_min_work_duration(const calibration& costs) noexcept {
  return costs.shallow_bias + costs.uncertainty / 3;
}

/// The start of a launch call overlaps the preceding event's latency, and so adds no delay.
inline duration get_launch_overlap(const calibration& costs) noexcept {
  return costs.launch - (costs.idle_bias - costs.shallow_bias);
}

/// Counts the segments that were read before calibration as work, or else removes them.
inline raw_event_measurement resolve_short_segments(raw_event_measurement raw,
                                                    const calibration& costs) noexcept {
  if (raw.short_segment_time < raw.short_segments * get_min_work_duration(costs)) {
    raw.elapsed -= raw.short_segment_time;
  } else {
    raw.shallow_queue_segments += raw.short_segments;
  }
  raw.short_segments = 0;
  raw.short_segment_time = {};
  return raw;
}

/// Returns `raw.elapsed` without the cost of each segment's events. After each segment that ends
/// with a kernel it leaves one `calibration::uncertainty`: the gap that would follow without them.
inline duration subtract_segment_costs(raw_event_measurement raw,
                                       const calibration& costs) noexcept {
  raw = resolve_short_segments(raw, costs);
  return raw.elapsed - raw.deep_queue_segments * (costs.busy_bias - costs.uncertainty) -
         (raw.shallow_queue_segments + raw.idle_segments) *
             (costs.shallow_bias - costs.uncertainty) -
         raw.copy_segments * costs.empty_pair;
}

/// Returns the GPU time of segments in which no operation was observed, so that only the host time
/// shows whether the stream waited.
inline time_sample subtract_event_overhead(raw_event_measurement raw,
                                           const calibration& costs) noexcept {
  raw = resolve_short_segments(raw, costs);
  if (!raw.has_work()) return {};
  const duration kernel_gap = costs.uncertainty;
  const duration without_overhead = subtract_segment_costs(raw, costs) - kernel_gap;
  const duration launch_overlap = get_launch_overlap(costs);
  const duration max_wait = clamp_to_zero(raw.max_host_wait - raw.idle_segments * launch_overlap);

  // The calibration launches through the driver API, and a runtime API launch is slower.
  constexpr double runtime_launch_factor = 1.15;
  const duration host_interval = raw.max_host_wait + raw.overlapped_host_time;
  if (host_interval <= 1.75 * costs.launch) {  // Too short for a second launch.
    // Time beyond the usual was spent before the launch returned, which delayed the kernel, or
    // after.
    const duration excess =
        std::min(clamp_to_zero(host_interval - runtime_launch_factor * costs.launch), max_wait);
    const duration lower_bound = clamp_to_zero(without_overhead - max_wait);
    if (excess <= std::max(kernel_gap, 2 * negligible_fraction * lower_bound)) {
      return time_sample::make_exact(clamp_to_zero(without_overhead - max_wait + excess / 2));
    }
    return {clamp_to_zero(without_overhead - max_wait + excess) + kernel_gap / 2, lower_bound,
            true};
  }
  if (max_wait <= std::max(negligible_fraction * raw.elapsed, kernel_gap / 2)) {
    const duration first_launch_delay =
        clamp_to_zero(costs.launch - launch_overlap - raw.overlapped_host_time);
    return time_sample::make_exact(
        clamp_to_zero(without_overhead - std::min(max_wait, first_launch_delay)));
  }
  // An event's cost can overlap a wait, so it is certain only for the last idle segment.
  const duration upper_bound =
      clamp_to_zero(without_overhead + kernel_gap +
                    std::max(raw.idle_segments - 1, 0.0) * (costs.shallow_bias - kernel_gap));
  return {upper_bound, std::min(upper_bound, clamp_to_zero(without_overhead - raw.max_host_wait)),
          true};
}

/// Likewise, but slow events make the result an upper bound, as their cost varies too much to
/// subtract. So does a null `costs`, which means that the context is not calibrated.
inline time_sample compute_corrected_time(const raw_event_measurement& raw,
                                          const calibration* costs) noexcept {
  if (costs == nullptr) return {raw.elapsed, duration::zero(), true};
  const time_sample time = subtract_event_overhead(raw, *costs);
  if (time.value == duration::zero() ||
      raw.excess_event_overhead <= negligible_fraction * raw.elapsed) {
    return time;
  }
  return {time.value, clamp_to_zero(time.lower_bound - raw.excess_event_overhead), true};
}

}  // namespace gputime::detail
