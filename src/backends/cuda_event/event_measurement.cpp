#include "backends/cuda_event/event_measurement.hpp"

#include <gputime/detail/cuda/event_query.hpp>
#include <gputime/detail/cuda/stream_capture.hpp>
#include <gputime/detail/error/advice.hpp>
#include <gputime/detail/event_timing/event_correction.hpp>

#include <algorithm>

#include "backends/cuda_event/device_calibration.hpp"

namespace gputime::backends::cuda_event {
namespace {

bool has_work(const stream_interval& interval) {
  return interval.end && (interval.has_operations || interval.get_totals().has_work());
}

/// Where one interval's work lies, relative to the end event of another.
struct interval_extent {
  const stream_interval* interval = nullptr;
  duration start_event{};
  duration latest_start{};
  duration earliest_start{};
  duration end_event{};
  duration latest_end{};
  duration earliest_end{};
  duration undisturbed_end{};  ///< `latest_end` without the cost of the interval's events.
};

interval_extent locate_interval(const stream_interval& interval, duration end_event) {
  edge_delays start;
  edge_delays end;
  interval.add_start_delays(start);
  interval.add_end_delays(end);
  if (!interval.has_operations) start.max_wait = end.max_wait = interval.get_totals().max_host_wait;
  const duration start_event =
      end_event - (interval.end->position.stream_time - interval.start->position.stream_time);
  const duration earliest_start = start_event + start.launch_wait + start.known_delay;
  const duration latest_end = end_event - end.known_delay;
  const detail::raw_event_measurement totals = interval.get_totals();
  const calibration* const costs = find_calibration(interval.stream->get_context().get_device());
  const duration event_cost = costs != nullptr
                                  ? totals.elapsed - detail::subtract_segment_costs(totals, *costs)
                                  : duration{};
  return {&interval, start_event, earliest_start + start.max_wait, earliest_start,
          end_event, latest_end,  latest_end - end.max_wait,       latest_end - event_cost};
}

raw_span measure_interval(const stream_interval& interval) {
  raw_span span{
      .totals = interval.get_totals(), .edges = {}, .is_anchored = interval.has_operations};
  interval.add_start_delays(span.edges);
  interval.add_end_delays(span.edges);
  return span;
}

/// From the start of `earliest` to the end of `latest`. The work of all intervals
/// certainly covers the time from `certain_start` to `certain_end`.
raw_span join_intervals(const interval_extent& earliest, const interval_extent& latest,
                        duration certain_start, duration certain_end) {
  raw_span span{.totals = latest.interval->get_totals(), .edges = {}, .is_anchored = true};
  span.totals.elapsed += latest.start_event - earliest.start_event;
  span.totals.excess_event_overhead = std::max(
      span.totals.excess_event_overhead, earliest.interval->get_totals().excess_event_overhead);
  earliest.interval->add_start_delays(span.edges);
  latest.interval->add_end_delays(span.edges);
  span.edges.known_delay +=
      detail::clamp_to_zero(latest.interval->stall_at_first - earliest.interval->stall_at_first);
  span.edges.max_wait = certain_start - earliest.earliest_start +
                        detail::clamp_to_zero(latest.latest_end - certain_end);
  return span;
}

}  // namespace

stream_interval& event_measurement::add_interval(stream_state& stream, bool is_named) {
  stream_interval& added = intervals.emplace_back(stream, is_named);
  added.is_first_call = history.is_empty();
  ++stream.interval_count;
  ++stream.open_interval_count;
  if (is_named) ++stream.open_named_count;
  return added;
}

stream_interval* event_measurement::find_interval(const stream_state& stream) noexcept {
  const auto found = std::ranges::find(intervals, &stream, &stream_interval::stream);
  return found != intervals.end() ? &*found : nullptr;
}

event_point* event_measurement::find_pending_event() noexcept {
  for (stream_interval& interval : intervals) {
    if (is_restricted && !interval.is_named) interval.end = {};
    if (!interval.end) continue;
    for (event_point* point : {&*interval.start, &*interval.end}) {
      if (point->status != CUDA_SUCCESS) {
        invalidate_measurement(to_untimed_cause(point->status), true);
      }
    }
    if (untimed_reason) break;
    if (!interval.end->is_resolved) return &*interval.end;
  }
  return nullptr;
}

std::optional<raw_span> event_measurement::compute_span() noexcept {
  if (!is_restricted && !untimed_reason) {
    if (has_missed_stream) untimed_reason = untimed_cause::too_deep;
    // Then all its operations were on other devices, whose events cannot be compared with these.
    if (operation_count > 0 && std::ranges::none_of(intervals, &stream_interval::has_operations)) {
      untimed_reason = untimed_cause::moved;
    }
  }
  const stream_interval* reference = nullptr;
  interval_extent earliest;
  interval_extent latest;
  duration certain_start = duration::max();
  duration certain_end = duration::min();
  std::uint32_t serialized_count = 0;
  int work_count = 0;
  for (const stream_interval& interval : intervals) {
    if (untimed_reason) break;
    if (!interval.end) continue;
    if (interval.start->position.unknown_segment_count !=
        interval.end->position.unknown_segment_count) {
      invalidate_measurement(untimed_cause::unreadable, true);
      break;
    }
    serialized_count += interval.serialized_count;
    if (intervals.size() == 1) {
      earliest.interval = latest.interval = &interval;
      break;
    }
    if (!has_work(interval)) continue;

    ++work_count;
    duration end_event{};
    if (reference == nullptr) {
      reference = &interval;
    } else {
      const detail::relaxed_capture_scope relaxed_capture;
      const CUresult status =
          interval.stream->get_context().is_alive()
              ? detail::query_elapsed_time(reference->end->event, interval.end->event, end_event)
              : CUDA_ERROR_CONTEXT_IS_DESTROYED;
      if (status != CUDA_SUCCESS) invalidate_measurement(to_untimed_cause(status), true);
    }
    const interval_extent extent = locate_interval(interval, end_event);
    if (reference == &interval || extent.earliest_start < earliest.earliest_start)
      earliest = extent;
    if (reference == &interval || extent.undisturbed_end > latest.undisturbed_end) latest = extent;
    certain_start = std::min(certain_start, extent.latest_start);
    certain_end = std::max(certain_end, extent.earliest_end);
  }
  if (untimed_reason) return std::nullopt;
  if (latest.interval == nullptr) return raw_span{};

  raw_span span = work_count < 2 ? measure_interval(*latest.interval)
                                 : join_intervals(earliest, latest, certain_start, certain_end);
  const stream_interval& last = *latest.interval;
  span.is_small_download = operation_count == 1 && last.has_operations && last.first.is_observed &&
                           last.last.is_observed && last.last.operation.is_small_download();
  // Each serialized kernel may have lost an overlap as long as a kernel.
  span.edges.variable_delay +=
      span.totals.elapsed * std::min(1.0, serialized_count / std::max(1.0, 1.0 * operation_count));
  return span;
}

core::trace_log::entry event_measurement::make_trace_entry(
    const detail::time_sample& time) const noexcept {
  const core::invocation_metadata& metadata = invocation.metadata;
  const stream_interval* last = nullptr;
  for (const stream_interval& interval : intervals) {
    if (!interval.end || !has_work(interval)) continue;
    if (last == nullptr ||
        interval.end->position.work_end_time > last->end->position.work_end_time) {
      last = &interval;
    }
  }
  detail::host_time bar_start = metadata.start_time;
  duration length = time.value;
  if (last != nullptr) {
    const detail::host_time end_time = last->end->position.work_end_time;
    bar_start = std::max(end_time - time.value, metadata.start_time);
    // `time` excludes the cost of its children's events, but its bar must cover the children.
    if (metadata.nested_count > 0) {
      bar_start =
          std::min(bar_start, std::max(last->start->position.work_end_time, metadata.start_time));
      length = std::max(length, end_time - bar_start);
    }
  }
  const stream_interval& first = intervals.front();
  const stream_interval& track = last == nullptr || (first.end && has_work(first)) ? first : *last;
  return {invocation.name, invocation.record->device, track.stream->id, bar_start, length,
          metadata.tag,    time.is_upper_bound};
}

untimed_cause to_untimed_cause(CUresult status) noexcept {
  if (detail::is_kernel_fault(status)) return untimed_cause::fault;
  const bool is_context_lost =
      status == CUDA_ERROR_DEINITIALIZED || status == CUDA_ERROR_CONTEXT_IS_DESTROYED;
  return is_context_lost ? untimed_cause::lost : untimed_cause::unreadable;
}

}  // namespace gputime::backends::cuda_event
