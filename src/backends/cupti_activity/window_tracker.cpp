#include "backends/cupti_activity/window_tracker.hpp"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <utility>

#include "backends/cupti_activity/invocation_replayer.hpp"

namespace gputime::backends::cupti_activity {

// The branches of a graph run on internal streams, so one activity decides for its whole launch.
bool window_tracker::window::contains_launch(std::int64_t number,
                                             std::span<const activity> activities) const {
  if (number == last_added_number) return true;
  return std::ranges::any_of(streams, [&](const named_stream& stream) {
    return number > stream.begin_number &&
           std::ranges::any_of(activities, [&](const activity& executed) {
             return executed.stream_id == stream.stream_id && executed.device == stream.device;
           });
  });
}

void window_tracker::window::add_launch(std::int64_t number, std::span<const activity> activities) {
  // Buffers complete nearly in order, and a stream's operations seldom overlap.
  constexpr duration max_reordering = std::chrono::milliseconds{100};
  last_added_number = number;
  if (invocation && invocation->record == nullptr) return;
  for (const activity& executed : activities) {
    if (executed.name == nullptr) continue;
    if (!executed.has_timestamps) {
      untimed_reason = untimed_reason.value_or(executed.missing_timestamp_cause);
      continue;
    }
    start_time = std::min(start_time, executed.start_time);
    end_time = std::max(end_time, executed.end_time);
    busy_intervals.add_interval(executed.start_time, executed.end_time,
                                executed.start_time - max_reordering);
  }
}

/// With the sink's lock.
void window_tracker::window::report_invocation() {
  core::region_accumulator* const accumulator =
      invocation->record != nullptr ? sink->complete_invocation(*invocation) : nullptr;
  if (accumulator == nullptr) return;
  if (end.conditional_count != begin.conditional_count) untimed_reason = untimed_cause::conditional;
  if (untimed_reason) {
    accumulator->metrics.near_fault |= untimed_reason == untimed_cause::fault;
    return accumulator->count_untimed(*untimed_reason);
  }
  const bool has_activities = start_time <= end_time;
  const duration length = has_activities ? end_time - start_time : duration{};
  add_span(*accumulator, invocation->metadata, length, busy_intervals.compute_length(),
           invocation->has_pending_error);
  if (!has_activities) return;
  sink->trace.add({invocation->name, streams.front().device, streams.front().stream_id, start_time,
                   length, invocation->metadata.tag});
}

void window_tracker::apply_entry(const window_entry& entry, core::measurement_sink& sink) {
  if (const auto* added = std::get_if<window_stream_entry>(&entry.event)) {
    const std::int64_t begin_number = added->position.last_number;
    if (!open_windows_.contains(entry.handle)) {
      const auto position = windows_.emplace(begin_number, window{});
      position->second.sink = &sink;
      position->second.record = added->record;
      position->second.begin = added->position;
      open_windows_.emplace(entry.handle, position);
    }
    open_windows_.at(entry.handle)
        ->second.streams.push_back({added->device, added->stream_id, begin_number});
    return;
  }
  window& open = open_windows_.at(entry.handle)->second;
  if (const auto* ended = std::get_if<window_end_entry>(&entry.event)) {
    open.end = ended->position;
  } else if (const auto* closed = std::get_if<window_close_entry>(&entry.event)) {
    open.invocation = closed->invocation;
    open_windows_.erase(entry.handle);
  } else {
    open.is_restricted = true;
  }
}

void window_tracker::apply_log(const window_log& log, core::measurement_sink& sink) {
  for (const window_entry& entry : log) apply_entry(entry, sink);
}

// One sweep over the launches and the windows, which are both in the order of launch numbers.
void window_tracker::add_activities(std::span<activity> delivered) {
  if (windows_.empty()) return;
  const auto get_number = [this](const activity& executed) {
    return sequence_.get_number(executed.correlation_id);
  };
  std::ranges::stable_sort(delivered, {}, get_number);
  std::vector<window*> begun_windows;
  auto next_window = windows_.begin();
  for (auto first = delivered.begin(); first != delivered.end();) {
    const auto last = std::find_if(first, delivered.end(), [first](const activity& executed) {
      return executed.correlation_id != first->correlation_id;
    });
    const std::span launch{std::exchange(first, last), last};
    const std::int64_t number = get_number(launch.front());
    for (; next_window != windows_.end() && next_window->first < number; ++next_window) {
      begun_windows.push_back(&next_window->second);
    }
    std::erase_if(begun_windows,
                  [number](const window* begun) { return begun->end.last_number < number; });

    const window* newest = nullptr;
    for (window* begun : begun_windows) {
      if (!begun->contains_launch(number, launch)) continue;
      begun->add_launch(number, launch);
      newest = begun;
    }
    if (newest == nullptr || !newest->is_restricted || number <= last_launch_at_reset_) continue;
    const std::lock_guard guard{newest->sink->lock};
    for (activity& executed : launch) {
      if (executed.name == nullptr || !executed.has_timestamps) continue;
      executed.add_to(newest->record->accumulator, newest->sink->trace);
      executed.is_listed = true;
    }
  }
}

void window_tracker::report_windows(std::uint64_t completed_buffer_count) {
  for (auto position = windows_.begin(); position != windows_.end();) {
    window& pending = position->second;
    const bool has_records = pending.end.last_number == pending.begin.last_number ||
                             pending.end.acquired_buffer_count <= completed_buffer_count;
    if (!pending.invocation || !has_records) {
      ++position;
      continue;
    }
    const std::lock_guard guard{pending.sink->lock};
    pending.report_invocation();
    --pending.record->reference_count;
    position = windows_.erase(position);
  }
}

void window_tracker::invalidate_windows(untimed_cause cause) {
  for (auto& [begin_number, pending] : windows_) {
    if (pending.end.last_number != begin_number && !pending.untimed_reason) {
      pending.untimed_reason = cause;
    }
  }
}

}  // namespace gputime::backends::cupti_activity
