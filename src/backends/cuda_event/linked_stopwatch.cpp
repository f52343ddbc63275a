#include "backends/cuda_event/linked_stopwatch.hpp"

#include <gputime/detail/cuda/stream_capture.hpp>
#include <gputime/detail/event_timing/context_calibration.hpp>

#include <string>

namespace gputime::backends::cuda_event {
namespace {

std::string describe_failure(const event_measurement& measurement) {
  for (const stream_interval& interval : measurement.intervals) {
    for (const point_reference* point : {&interval.start, &interval.end}) {
      if (*point && (*point)->status != CUDA_SUCCESS &&
          measurement.untimed_reason != untimed_cause::lost) {
        return detail::describe_driver_failure((*point)->status);
      }
    }
  }
  switch (*measurement.untimed_reason) {
    case untimed_cause::captured:
      return detail::stream_captured_reason;
    case untimed_cause::lost:
      return detail::context_destroyed_reason;
    case untimed_cause::moved:
      return "its default stream is another stream to the thread or device that stopped it";
    default:
      return detail::negative_time_reason;
  }
}

}  // namespace

linked_stopwatch::~linked_stopwatch() {
  const locked_scope scope = backend_.lock_from_any_thread();
  backend_.discard_measurement(&measurement_);
}

/// Reads what has completed. The result stays valid, because the measurement owns it.
CUevent linked_stopwatch::find_pending_event() {
  const locked_scope scope = backend_.lock_from_any_thread();
  if (const event_point* pending = measurement_.find_pending_event()) {
    backend_.recorder.reader.read_events(*pending->queue, scope.clock.now(), context_.is_alive());
  }
  const event_point* const pending = measurement_.find_pending_event();
  return pending != nullptr ? pending->event : nullptr;
}

detail::stopwatch_result linked_stopwatch::wait_for_result() {
  CUevent end_event = nullptr;
  {
    const locked_scope scope = backend_.lock_from_any_thread();
    if (const event_point* pending = measurement_.find_pending_event()) end_event = pending->event;
  }
  // Reading only afterwards lets the clock synchronization event complete first.
  if (end_event != nullptr && context_.is_alive()) {
    const detail::relaxed_capture_scope relaxed_capture;
    detail::get_driver().synchronize_event(end_event);  // Reading it gives any error.
  }
  if (!measurement_.untimed_reason) detail::calibrate_if_idle(context_);
  while (find_pending_event() != nullptr) {
  }
  const locked_scope scope = backend_.lock_from_any_thread();
  const std::optional<raw_span> span = measurement_.compute_span();
  if (!span) return {std::nullopt, describe_failure(measurement_)};
  return {compute_span_time(*span, context_.get_calibration()), {}};
}

}  // namespace gputime::backends::cuda_event
