#include "backends/cupti_activity/invocation_replayer.hpp"

#include <algorithm>
#include <chrono>
#include <ranges>
#include <utility>

#include "model/aggregation.hpp"

namespace gputime::backends::cupti_activity {

void add_span(core::region_accumulator& accumulator, core::invocation_metadata metadata,
              duration span, duration busy_duration, bool has_pending_error) {
  metadata.busy_duration = busy_duration;
  accumulator.add_gpu_time(backend_kind::cupti_activity, detail::time_sample::make_exact(span),
                           metadata, has_pending_error);
}

void invocation_replayer::open_invocation::extend_span(const activity& executed,
                                                       detail::host_time watermark) {
  auto span = std::ranges::find(spans, executed.device, &device_span::device);
  if (span == spans.end()) {
    span = spans.insert(
        span, {executed.device, executed.stream_id, executed.start_time, executed.end_time, {}});
  }
  span->start_time = std::min(span->start_time, executed.start_time);
  span->end_time = std::max(span->end_time, executed.end_time);
  span->busy_intervals.add_interval(executed.start_time, executed.end_time, watermark);
}

core::region_record& invocation_replayer::open_invocation::get_record(int device) const {
  const bool is_primary = begin.is_host_region || begin.record->device == device;
  return is_primary ? *begin.record : begin.node->get_secondary_record(device);
}

auto invocation_replayer::find_invocation(core::measurement_handle handle)
    -> std::vector<open_invocation>::iterator {
  const auto has_handle = [handle](const open_invocation& open) {
    return open.begin.handle == handle;
  };
  return std::prev(
      std::ranges::find_if(open_invocations_ | std::views::reverse, has_handle).base());
}

/// Whether a kernel started as soon as it was launched, after the GPU had been idle for longer than
/// the kernel ran.
bool invocation_replayer::is_starved(const launch_entry& launch, const activity& executed) const {
  constexpr duration max_launch_latency = std::chrono::microseconds{15};
  return launch.is_kernel && launch.is_adjacent &&
         executed.start_time - launch.return_time < max_launch_latency &&
         executed.start_time - last_end_time_ > executed.get_duration();
}

void invocation_replayer::invalidate_open_invocations(untimed_cause cause) {
  for (open_invocation& open : open_invocations_) {
    if (!open.is_stopped && !open.untimed_reason) open.untimed_reason = cause;
  }
}

void invocation_replayer::open_invocation::add_launch(const launch_entry& launch,
                                                      std::span<const activity> activities) {
  // Nothing starts before its launch, but CUPTI's conversion to the host's clock is approximate.
  constexpr duration max_conversion_error = std::chrono::milliseconds{1};
  if (launch.relation == core::operation_relation::concurrent) {
    for (const activity& executed : activities) {
      if (executed.name != nullptr && executed.has_timestamps && !executed.is_listed)
        concurrent_time += executed.get_duration();
    }
    return;
  }
  if (launch.is_conditional_graph && !untimed_reason) untimed_reason = untimed_cause::conditional;
  has_captured_kernel |= launch.is_kernel && activities.empty();
  for (const activity& executed : activities) {
    if (executed.name == nullptr) continue;
    if (executed.has_timestamps) {
      extend_span(executed, launch.entry_time - max_conversion_error);
    } else if (!untimed_reason) {
      untimed_reason = executed.missing_timestamp_cause;
    }
  }
}

void invocation_replayer::list_activities(const launch_entry& launch,
                                          std::span<activity> activities,
                                          const open_invocation& innermost) {
  for (activity& executed : activities) {
    const bool was_listed = std::exchange(executed.is_listed, true);
    if (executed.name == nullptr || !executed.has_timestamps || launch.epoch != sink_.get_epoch())
      continue;
    if (!was_listed) {
      core::region_accumulator& accumulator = innermost.get_record(executed.device).accumulator;
      executed.add_to(accumulator, sink_.trace);
      if (is_starved(launch, executed)) ++accumulator.metrics.starved;
    }
    last_end_time_ = std::max(last_end_time_, executed.end_time);
  }
}

void invocation_replayer::replay_launch(const launch_entry& launch,
                                        std::span<activity> activities) {
  const open_invocation* innermost = nullptr;
  for (open_invocation& open : open_invocations_) {
    if (open.is_stopped) continue;
    open.add_launch(launch, activities);
    innermost = &open;
    if (open.begin.handle == launch.innermost) break;
  }
  if (innermost != nullptr && launch.relation == core::operation_relation::direct) {
    list_activities(launch, activities, *innermost);
  }
}

void invocation_replayer::replay_close(const close_entry& entry) {
  const auto position = find_invocation(entry.handle);
  open_invocation closed = std::move(*position);
  open_invocations_.erase(position);
  --closed.begin.record->reference_count;
  core::pending_invocation invocation = entry.invocation;
  core::region_accumulator* const primary =
      invocation.record != nullptr ? sink_.complete_invocation(invocation) : nullptr;
  if (primary == nullptr) return;

  if (closed.spans.empty() && closed.has_captured_kernel && !closed.untimed_reason) {
    closed.untimed_reason = untimed_cause::captured;
  }
  if (closed.untimed_reason) {
    primary->metrics.near_fault |= closed.untimed_reason == untimed_cause::fault;
    return primary->count_untimed(*closed.untimed_reason);
  }

  primary->metrics.concurrent += closed.concurrent_time;
  bool has_primary_span = false;
  for (device_span& span : closed.spans) {
    core::region_accumulator& accumulator = closed.get_record(span.device).accumulator;
    core::invocation_metadata metadata = invocation.metadata;
    if (&accumulator == primary) {
      has_primary_span = true;
    } else {
      metadata.bytes = metadata.flops = 0;  // They count once, on the primary device.
      model::merge_kind(accumulator.metrics.kind, region_kind::gpu);
      accumulator.count_invocation(metadata);
      accumulator.add_host_time(metadata);
    }
    const duration length = span.end_time - span.start_time;
    add_span(accumulator, metadata, length, span.busy_intervals.compute_length(),
             invocation.has_pending_error);
    sink_.trace.add({invocation.name, span.device, span.first_stream_id, span.start_time, length,
                     metadata.tag});
  }
  if (!has_primary_span) {
    add_span(*primary, invocation.metadata, {}, {},
             invocation.has_pending_error && closed.spans.empty());
  }
}

}  // namespace gputime::backends::cupti_activity
