#include "backends/cuda_event/raw_span.hpp"

#include <gputime/detail/event_timing/event_correction.hpp>

#include <algorithm>

namespace gputime::backends::cuda_event {
namespace {

using detail::clamp_to_zero;
using detail::time_sample;

/// The time between the first and the last operation, unless an uncertain delay occurred.
duration subtract_known_delays(const raw_span& span, const calibration& costs) {
  const edge_delays& edges = span.edges;
  return detail::subtract_segment_costs(span.totals, costs) - edges.known_delay -
         clamp_to_zero(edges.launch_wait - detail::get_launch_overlap(costs)) -
         (1 - edges.copy_ends) * costs.uncertainty - edges.blocking_ends * costs.blocking_copy;
}

}  // namespace

time_sample compute_span_time(const raw_span& span, const calibration* costs) noexcept {
  // A delay that varies from call to call is estimated if its error is within this fraction.
  constexpr double tolerated_fraction = 0.03;
  const edge_delays& edges = span.edges;
  if (costs == nullptr) {
    return {clamp_to_zero(span.totals.elapsed - edges.known_delay), duration::zero(), true};
  }

  // No operation is quicker than a fraction of a kernel, whatever the jitter of its events.
  const duration min_time = span.is_anchored ? costs->uncertainty / 4 : duration{};
  time_sample time = span.is_anchored ? time_sample::make_exact(subtract_known_delays(span, *costs))
                                      : detail::compute_corrected_time(span.totals, costs);
  if (!span.is_anchored && time.value == duration::zero()) return time;

  // Switching between engines takes up to two round trips.
  const duration variable_delay =
      edges.variable_delay + edges.engine_switches * 2 * costs->round_trip;
  const duration max_wait =
      edges.max_wait + (span.is_anchored ? span.totals.excess_event_overhead : duration{});
  // Events cannot separate so short a copy from its latencies, which vary by more than it does.
  if (span.is_small_download && max_wait < costs->round_trip &&
      time.value < costs->small_download + variable_delay + costs->round_trip) {
    return time_sample::make_exact(costs->small_download);
  }

  const duration tolerated_wait =
      std::max(detail::negligible_fraction * time.value, costs->uncertainty / 2);
  const duration tolerated_variation = std::max(tolerated_fraction * time.value, tolerated_wait);
  if (!time.is_upper_bound && max_wait <= tolerated_wait &&
      variable_delay / 2 <= tolerated_variation) {
    time = time_sample::make_exact(std::max(time.value - variable_delay / 2, min_time));
  } else {
    // A bound subtracts no more than the events certainly cost.
    const duration margin =
        span.is_anchored ? costs->uncertainty / 2 + std::max(span.totals.idle_segments - 1, 0.0) *
                                                        (costs->shallow_bias - costs->uncertainty)
                         : duration{};
    const duration min_work_time = std::min(clamp_to_zero(time.lower_bound), costs->uncertainty);
    time = {std::max(time.value + margin + edges.assumed_delay, min_time),
            std::max(time.lower_bound - max_wait - variable_delay, min_work_time / 2), true};
  }
  if (span.is_anchored) {
    time.max_idle_time = std::min(time.value, clamp_to_zero(span.totals.max_host_wait -
                                                            edges.launch_wait - edges.known_delay));
  }
  return time;
}

}  // namespace gputime::backends::cuda_event
