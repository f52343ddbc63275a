#pragma once

#include <gputime/calibration.hpp>
#include <gputime/detail/event_timing/raw_event_measurement.hpp>
#include <gputime/detail/time_sample.hpp>

namespace gputime::backends::cuda_event {

/// The time between an invocation's events that lies before its first operation or after its last.
/// Counts are `double` so that similar invocations can be averaged.
struct edge_delays {
  duration launch_wait{};     ///< The stream was idle until a launch call returned.
  duration known_delay{};     ///< Any other time that is certainly not the invocation's.
  duration variable_delay{};  ///< A further delay is between zero and this, and half on average.
  duration max_wait{};        ///< Up to this much more may have been a wait.
  duration assumed_delay{};   ///< The part of the known delays that a bound must not subtract.
  double engine_switches = 0;
  double copy_ends = 0;      ///< The last operation does not run as a kernel.
  double blocking_ends = 0;  ///< The call that submitted it waited for it.

  /// Adds `weight` times each member of `other`.
  void add(const edge_delays& other, double weight) noexcept {
    launch_wait += other.launch_wait * weight;
    known_delay += other.known_delay * weight;
    variable_delay += other.variable_delay * weight;
    max_wait += other.max_wait * weight;
    assumed_delay += other.assumed_delay * weight;
    engine_switches += other.engine_switches * weight;
    copy_ends += other.copy_ends * weight;
    blocking_ends += other.blocking_ends * weight;
  }
};

/// An invocation as its events and the observer measured it.
struct raw_span {
  detail::raw_event_measurement totals;
  edge_delays edges;
  /// `edges` has all waits that are not part of the span. Otherwise no operation was observed.
  bool is_anchored = false;
  bool is_small_download = false;  ///< That is its only operation.
};

/// Returns the GPU time of `span`; docs/accuracy.md derives it. `costs` is null if the device is
/// not calibrated.
detail::time_sample compute_span_time(const raw_span& span, const calibration* costs) noexcept;

}  // namespace gputime::backends::cuda_event
