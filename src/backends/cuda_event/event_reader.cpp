#include "backends/cuda_event/event_reader.hpp"

#include <gputime/detail/cuda/stream_capture.hpp>

#include <algorithm>
#include <utility>
#include <vector>

#include "backends/cuda_event/device_calibration.hpp"
#include "support/reconstruct_object.hpp"

namespace gputime::backends::cuda_event {

event_measurement& event_reader::create_measurement() {
  event_measurement& measurement = measurements_.acquire();
  std::vector<stream_interval> intervals = std::move(measurement.intervals);  // For its capacity.
  support::reconstruct_object(measurement);
  measurement.intervals = std::move(intervals);
  return measurement;
}

void event_reader::release_measurement(event_measurement& measurement) noexcept {
  for (const stream_interval& interval : measurement.intervals) --interval.stream->interval_count;
  constexpr std::size_t max_retained_capacity = 64;
  measurement.intervals.clear();
  if (measurement.intervals.capacity() > max_retained_capacity)
    measurement.intervals.shrink_to_fit();
  measurements_.release(measurement);
}

void event_reader::report_when_complete(event_measurement& measurement) {
  if (event_point* pending = measurement.find_pending_event()) {
    measurement.next_waiter = std::exchange(pending->first_waiter, &measurement);
    return;
  }
  report_measurement(measurement);
  release_measurement(measurement);
}

void event_reader::report_measurement(event_measurement& measurement) {
  core::pending_invocation& invocation = measurement.invocation;
  core::region_accumulator* const accumulator = sink_.complete_invocation(invocation);
  if (accumulator == nullptr) return;
  const std::optional<raw_span> span = measurement.compute_span();
  region_metrics& metrics = accumulator->metrics;
  for (const stream_interval& interval : measurement.intervals) {
    if (!interval.is_named) continue;
    metrics.legacy_stream |= interval.stream->handle == cudaStreamLegacy;
    metrics.blocking_stream |= interval.stream->is_blocking;
  }
  metrics.near_fault |= measurement.is_near_fault;

  core::region_record& record = *invocation.record;
  const calibration* const calibrated = find_calibration(record.device);
  if (!span) {
    accumulator->count_untimed(*measurement.untimed_reason);
    return corrector.add_unused_events(record, measurement.event_count, calibrated);
  }
  if (span->is_anchored) ++metrics.anchored;
  if (invocation.metadata.is_first) {
    metrics.first_submission = measurement.leading_host_time;
  } else {
    metrics.max_host_work = std::max(metrics.max_host_work, measurement.host_gap_time);
  }
  const bool is_adjacent_launch =
      measurement.is_adjacent && measurement.operation_count <= 1 && span->edges.blocking_ends == 0;
  corrector.add_result(
      record, {*span, invocation.metadata, invocation.has_pending_error, is_adjacent_launch},
      measurement.event_count, calibrated);
  if (sink_.trace.is_enabled()) {
    sink_.trace.add(measurement.make_trace_entry(compute_span_time(*span, calibrated)));
  }
}

void event_reader::enqueue_event(stream_event_queue& queue, const point_reference& point) {
  queue.push(point);
  ++unread_count_;
}

void event_reader::read_events(stream_event_queue& queue, detail::host_time now,
                               bool is_context_alive) {
  if (queue.size() == 0) return;
  const detail::relaxed_capture_scope relaxed_capture;
  while (const point_reference point = queue.try_pop(now, is_context_alive)) {
    --unread_count_;
    while (event_measurement* waiter = point->first_waiter) {
      point->first_waiter = waiter->next_waiter;
      report_when_complete(*waiter);
    }
  }
}

}  // namespace gputime::backends::cuda_event
